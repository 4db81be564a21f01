#include "tuner/inspect/file/call_graph.hpp"

#include <algorithm>

#include "tuner/inspect/file/cubin.hpp"

namespace gemmtune {
namespace {

template <class Predicate>
std::vector<CodePoint> those(const std::vector<CodePoint>& calls, Predicate wanted) {
  std::vector<CodePoint> chosen;
  std::ranges::copy_if(calls, std::back_inserter(chosen), wanted);
  return chosen;
}

/// A pointer whose type no function has was cast, and may lead to any.
bool may_call(const CodePoint& call, const PtxFunction& function, const std::vector<const PtxFunction*>& all) {
  const std::string_view callee = call.instruction->callee();
  if (!callee.starts_with('%')) return callee == function.symbol;
  const std::vector<std::string>& types = call.function->prototypes;
  return types.empty() || std::ranges::any_of(types, [&](const std::string& type) {
           return type == function.signature || std::ranges::count(all, type, &PtxFunction::signature) == 0;
         });
}

/// `start`, and all that `add_callees` adds for the calls of what is there already.
template <class AddCallees>
std::set<std::string_view> reached_from(std::string_view start, const std::vector<CodePoint>& calls,
                                        AddCallees add_callees) {
  std::set<std::string_view> reached{start};
  for (std::size_t known = 0; known < reached.size();) {
    known = reached.size();
    for (const CodePoint& call : calls) {
      if (reached.contains(call.function->symbol)) add_callees(call, reached);
    }
  }
  return reached;
}

}  // namespace

CallGraph::CallGraph(const KernelResources& kernel, const std::vector<PtxFunction>& ptx)
    : kernel_symbol_(kernel.symbol) {
  for (const PtxFunction& function : ptx) {
    if (std::ranges::count(kernel.functions, function.symbol, &FunctionResources::symbol) == 0) continue;
    functions_.push_back(&function);
    for (const auto& [line, instruction] : function.instructions) {
      if (instruction.is("call")) calls_.push_back({&function, &instruction});
    }
  }
}

const PtxFunction* CallGraph::function_at(int ptx_line) const {
  const auto next = std::ranges::upper_bound(functions_, ptx_line, {}, &PtxFunction::first_line);
  return next == functions_.begin() ? nullptr : *std::prev(next);
}

std::vector<CodePoint> CallGraph::calls_to(const PtxFunction& function) const {
  return those(calls_, [&](const CodePoint& call) { return call.instruction->callee() == function.symbol; });
}

std::vector<CodePoint> CallGraph::indirect_calls_to(const PtxFunction& function) const {
  if (leads_to(kernel_symbol_, function.symbol)) return {};
  return those(calls_, [](const CodePoint& call) { return call.instruction->callee().starts_with('%'); });
}

std::vector<CodePoint> CallGraph::recursive_calls(const PtxFunction& function) const {
  return those(calls_, [&](const CodePoint& call) {
    return call.function == &function && leads_to(call.instruction->callee(), function.symbol);
  });
}

bool CallGraph::leads_to(std::string_view from, std::string_view to) const {
  const auto add_named = [](const CodePoint& call, auto& reached) { reached.insert(call.instruction->callee()); };
  return reached_from(from, calls_, add_named).contains(to);
}

std::set<std::string_view> CallGraph::reachable() const {
  std::vector<const PtxFunction*> callees = functions_;
  std::erase_if(callees, [this](const PtxFunction* one) { return one->symbol == kernel_symbol_; });
  return reached_from(kernel_symbol_, calls_, [&](const CodePoint& call, auto& reached) {
    for (const PtxFunction* function : callees) {
      if (may_call(call, *function, callees)) reached.insert(function->symbol);
    }
  });
}

std::vector<KernelResources> with_reachable_functions(const Compiled& compiled, const std::vector<PtxFunction>& ptx) {
  std::vector<KernelResources> kernels = read_resources(compiled.log);
  std::vector<FunctionResources> separate;
  if (has_separate_functions(compiled.image)) separate = read_frames(compiled.log);
  std::erase_if(separate, [&](const FunctionResources& one) {
    return std::ranges::count(kernels, one.symbol, &KernelResources::symbol) > 0;
  });
  for (KernelResources& kernel : kernels) {
    if (!separate.empty()) {
      kernel.functions.resize(1);
      kernel.functions.insert(kernel.functions.end(), separate.begin(), separate.end());
    }
    if (std::ranges::count(ptx, kernel.symbol, &PtxFunction::symbol) == 0) continue;
    const CallGraph graph(kernel, ptx);
    const std::set<std::string_view> reachable = graph.reachable();
    std::erase_if(kernel.functions, [&](const FunctionResources& function) {
      return std::ranges::count(ptx, function.symbol, &PtxFunction::symbol) > 0 && !reachable.contains(function.symbol);
    });
  }
  return kernels;
}

}  // namespace gemmtune

// The functions that one kernel runs, and the calls between them that were not inlined.
#pragma once

#include <set>

#include "runtime/compile/job.hpp"
#include "runtime/compile/resources.hpp"
#include "tuner/inspect/file/ptx.hpp"

namespace gemmtune {

struct CodePoint {
  const PtxFunction* function;
  const PtxInstruction* instruction;
};

class CallGraph {
 public:
  /// The report says which functions belong, since it knows those that are called through a pointer too.
  CallGraph(const KernelResources& kernel, const std::vector<PtxFunction>& ptx);

  [[nodiscard]] const std::vector<const PtxFunction*>& functions() const { return functions_; }

  /// Null for a line before all of them.
  [[nodiscard]] const PtxFunction* function_at(int ptx_line) const;

  /// Those that name it.
  [[nodiscard]] std::vector<CodePoint> calls_to(const PtxFunction& function) const;

  /// The calls through pointers, if nothing else explains why the function is there.
  [[nodiscard]] std::vector<CodePoint> indirect_calls_to(const PtxFunction& function) const;

  /// Those of its calls that lead back to it.
  [[nodiscard]] std::vector<CodePoint> recursive_calls(const PtxFunction& function) const;

  /// By direct calls.
  [[nodiscard]] bool leads_to(std::string_view from, std::string_view to) const;

  /// By direct calls from the kernel, and through pointers of their type.
  [[nodiscard]] std::set<std::string_view> reachable() const;

 private:
  std::string kernel_symbol_;
  std::vector<const PtxFunction*> functions_;
  std::vector<CodePoint> calls_;
};

/// The kernels of a report, each with only the functions that it can reach. ptxas lists under a kernel that calls
/// through a pointer all whose address is taken; and under -rdc, it lists each function once, wherever it comes.
std::vector<KernelResources> with_reachable_functions(const Compiled& compiled, const std::vector<PtxFunction>& ptx);

}  // namespace gemmtune

#include "tuner/inspect/file/diagnosis.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "tuner/inspect/file/call_graph.hpp"
#include "tuner/inspect/file/origins.hpp"

namespace gemmtune {
namespace {

/// A frame is padded to the alignment of what it holds, and the widest spill has 16 bytes.
constexpr int kFrameAlignment = 16;

/// A slot may be stored many times, so spills can hide an array from this test, but never fake one.
bool frame_outgrows_spills(const KernelResources& kernel) {
  int frames = 0;
  int spills = 0;
  for (const FunctionResources& function : kernel.functions) {
    frames += function.stack_bytes;
    spills += (function.spill_store_bytes + kFrameAlignment - 1) / kFrameAlignment * kFrameAlignment;
  }
  return frames > spills;
}

/// Unrolling is no use against an index that has some other origin too, so that one is named alone.
std::vector<Cause> causes_of_index(const std::set<Origin>& origins) {
  if (origins.contains(Origin::memory)) return {Cause::data_index};
  if (origins.contains(Origin::thread)) return {Cause::thread_index};
  std::vector<Cause> causes;
  if (origins.contains(Origin::counter)) causes.push_back(Cause::loop_index);
  if (origins.contains(Origin::toggle)) causes.push_back(Cause::alternating_index);
  if (causes.empty() && origins.contains(Origin::frame) && origins.contains(Origin::parameter))
    causes.push_back(Cause::argument_index);
  if (causes.empty() && origins.contains(Origin::choice)) causes.push_back(Cause::branch_index);
  if (causes.empty() && origins.contains(Origin::special)) causes.push_back(Cause::other_index);
  return causes;
}

bool moves_data(const PtxInstruction& instruction) { return instruction.is("ld") || instruction.is("st"); }

bool names_no_space(const PtxInstruction& instruction) {
  return std::ranges::none_of(std::array{".local", ".global", ".shared", ".param", ".const"},
                              [&](const char* space) { return instruction.has_suffix(space); });
}

/// Known by the load from the table, since the taking of its address may be lifted out of a loop and off its line.
bool reduces_angle(const PtxInstruction& instruction, OriginTracer& tracer) {
  return instruction.is("ld.global.nc") &&
         tracer.origins_of(instruction.address(), instruction).contains(Origin::pi_table);
}

class Detective {
 public:
  Detective(const KernelResources& kernel, const std::vector<PtxFunction>& ptx, const SourceBook& sources)
      : kernel_(kernel), calls_(kernel, ptx), sources_(sources) {
    for (const PtxFunction* function : calls_.functions()) {
      OriginTracer& tracer = tracers_.try_emplace(function, *function).first->second;
      for (const auto& [line, instruction] : function->instructions) {
        if (reduces_angle(instruction, tracer) && !instruction.places.empty()) angle_places_.insert(instruction.places);
      }
    }
  }

  Diagnosis solve(const std::vector<LocalAccess>& accesses) && {
    std::vector<Clue> clues;
    for (const LocalAccess& access : accesses) {
      const PtxFunction* function = calls_.function_at(access.ptx_line);
      const PtxInstruction* instruction = function ? function->at(access.ptx_line) : nullptr;
      if (function && !instruction) instruction = &function->instructions.begin()->second;  // in the prologue
      if (function) clues.push_back({{function, instruction}, access});
    }
    // A spill that happens to follow an access to an array borrows its line, but is given away by its slot.
    std::set<std::pair<const PtxFunction*, std::optional<int>>> spill_slots;
    for (const Clue& clue : clues) {
      if (is_surely_spill(clue)) spill_slots.emplace(clue.where.function, clue.access.slot);
    }
    bool has_variables = frame_outgrows_spills(kernel_);
    for (const Clue& clue : clues) {
      if (spill_slots.contains({clue.where.function, clue.access.slot})) {
        blame_spill(clue);
      } else {
        blame_variable(clue);
        has_variables = true;
      }
    }
    if (has_variables) blame_escapes();
    acquit_branches_of_loops();
    account_for_the_rest(has_variables);
    return std::move(diagnosis_);
  }

 private:
  struct Clue {
    CodePoint where;
    LocalAccess access;

    [[nodiscard]] bool is_in_ptx() const {
      const PtxInstruction& instruction = *where.instruction;
      return instruction.is(access.store ? "st" : "ld") &&
             (instruction.has_suffix(".local") || names_no_space(instruction));
    }
  };

  [[nodiscard]] bool is_surely_spill(const Clue& clue) const {
    const auto report = std::ranges::find(kernel_.functions, clue.where.function->symbol, &FunctionResources::symbol);
    return report->spill_store_bytes > 0 && clue.access.slot && !clue.is_in_ptx();
  }

  /// ptxas also counts as spills the registers that a function saves for its caller.
  void blame_spill(const Clue& clue) {
    const PtxFunction& function = *clue.where.function;
    const std::vector<CodePoint> recursive = calls_.recursive_calls(function);
    const std::vector<CodePoint> indirect = calls_.indirect_calls_to(function);
    if (recursive.empty() && indirect.empty()) return note(diagnosis_.causes[Cause::spill], clue.where, &clue.access);
    const Cause cause = recursive.empty() ? Cause::other_call : Cause::recursion;
    for (const CodePoint& call : recursive.empty() ? indirect : recursive) note(diagnosis_.causes[cause], call);
    note(diagnosis_.bystanders, clue.where, &clue.access);
  }

  void blame_variable(const Clue& clue) {
    std::vector<Cause> causes = causes_of(clue);
    if (causes == std::vector{Cause::loop_index} && fills_with_constant(clue)) {
      note(fillers_ ? *fillers_ : fillers_.emplace(), clue.where, &clue.access);
      causes.clear();
    }
    for (const Cause cause : causes) note(diagnosis_.causes[cause], clue.where, &clue.access);
    if (causes.empty()) note(diagnosis_.bystanders, clue.where, &clue.access);
    if (std::ranges::count(causes, Cause::alternating_index) == 0) return;
    const auto [function, access] = clue.where;
    for (const PtxInstruction* flip : tracers_.at(function).flips_of(access->address(), *access))
      note(diagnosis_.flips, {function, flip});
  }

  std::vector<Cause> causes_of(const Clue& clue) {
    const auto [function, instruction] = clue.where;
    if (function->symbol.starts_with("__internal_trig") || angle_places_.contains(instruction->places))
      return {Cause::math};
    if (instruction->is("call") || instruction->is("st.param")) return {Cause::other_call};
    if (clue.access.slot || !clue.is_in_ptx()) return {};
    return causes_of_index(tracers_.at(function).origins_of(instruction->address(), *instruction));
  }

  /// The compiler fills an array with a loop of its own, once something else has put the array into memory.
  bool fills_with_constant(const Clue& clue) {
    const PtxInstruction& store = *clue.where.instruction;
    return clue.access.store && std::ranges::all_of(store.operands.back(), [&](std::string_view value) {
             return tracers_.at(clue.where.function).origins_of(value, store).empty();
           });
  }

  /// A variable also has to be in memory if its address is put to any use but a local load or store.
  void blame_escapes() {
    for (const PtxFunction* function : calls_.functions()) {
      bool passes_address = false;
      for (const auto& numbered : function->instructions) {
        const PtxInstruction& instruction = numbered.second;
        const auto is_local = [&](std::string_view name) {
          return tracers_.at(function).origins_of(name, instruction).contains(Origin::frame);
        };
        if (instruction.is("alloca")) note(diagnosis_.causes[Cause::alloca], {function, &instruction});
        if (instruction.is("st.param") && is_local(instruction.operands.back().front())) passes_address = true;
        if (moves_data(instruction) && names_no_space(instruction) && is_local(instruction.address()))
          note(diagnosis_.causes[Cause::pointer], {function, &instruction});
        if (instruction.is("call") && std::exchange(passes_address, false))
          note(diagnosis_.causes[cause_of_passing(instruction.callee())], {function, &instruction});
      }
    }
  }

  /// The compiler makes branches of its own around a loop, so on a loop's line a branch is no second cause.
  void acquit_branches_of_loops() {
    auto& causes = diagnosis_.causes;
    if (!causes.contains(Cause::branch_index) || !causes.contains(Cause::loop_index)) return;
    LineUses& branches = causes[Cause::branch_index];
    for (auto& [place, use] : causes[Cause::loop_index]) {
      const auto same = branches.extract(place);
      if (same.empty()) continue;
      use.loads += same.mapped().loads;
      use.stores += same.mapped().stores;
    }
    if (branches.empty()) causes.erase(Cause::branch_index);
  }

  static Cause cause_of_passing(std::string_view callee) {
    if (callee == "vprintf") return Cause::printf;
    return callee.starts_with("__internal_trig") ? Cause::math : Cause::address_passed;
  }

  /// What the report shows is named even where no line can be found for it.
  void account_for_the_rest(bool has_variables) {
    auto& causes = diagnosis_.causes;
    const bool saves_registers = causes.contains(Cause::recursion) || causes.contains(Cause::other_call);
    if (kernel_.largest().spill_store_bytes > 0 && !saves_registers) causes.try_emplace(Cause::spill);
    const auto is_explained = [&] { return causes.size() > causes.count(Cause::spill); };
    if (!is_explained() && fillers_) causes[Cause::loop_index] = *fillers_;
    if (!is_explained() && (has_variables || causes.empty()))
      causes[Cause::unknown] = std::exchange(diagnosis_.bystanders, {});
    std::erase_if(diagnosis_.bystanders, [&](const auto& bystander) {
      return std::ranges::any_of(causes, [&](const auto& cause) {
        return cause.first != Cause::spill && cause.second.contains(bystander.first);
      });
    });
  }

  [[nodiscard]] bool has_users_lines(const PtxFunction& function) const {
    return std::ranges::any_of(function.instructions, [&](const auto& numbered) {
      return std::ranges::any_of(numbered.second.places,
                                 [&](const SourcePlace& place) { return sources_.is_users(place); });
    });
  }

  /// On the innermost line that is the user's. A function that has none counts for the lines that call it.
  void note(LineUses& uses, const CodePoint& where, const LocalAccess* access = nullptr, bool outwards = true) {
    std::vector<SourcePlace> places = where.instruction->places;
    if (places.empty() && has_users_lines(*where.function)) return;
    std::erase_if(places, [&](const SourcePlace& place) { return !sources_.is_users(place); });
    if (places.empty()) {
      if (!outwards) return;
      for (const CodePoint& call : calls_.calls_to(*where.function)) note(uses, call, access, false);
      return;
    }
    LineUse& use = uses[places.front()];
    if (access) ++(access->store ? use.stores : use.loads);
    use.called_from.insert(places.begin() + 1, places.end());
    use.called_from.erase(places.front());
  }

  const KernelResources& kernel_;
  CallGraph calls_;
  const SourceBook& sources_;
  std::map<const PtxFunction*, OriginTracer> tracers_;
  std::set<std::vector<SourcePlace>> angle_places_;
  std::optional<LineUses> fillers_;  ///< empty if the loops that fill an array have no line
  Diagnosis diagnosis_;
};

}  // namespace

Diagnosis diagnose(const KernelResources& kernel, const std::vector<LocalAccess>& accesses,
                   const std::vector<PtxFunction>& ptx, const SourceBook& sources) {
  return kernel.uses_local_memory() || !accesses.empty() ? Detective(kernel, ptx, sources).solve(accesses)
                                                         : Diagnosis();
}

}  // namespace gemmtune

#include "tuner/inspect/file/cures.hpp"

#include <algorithm>
#include <ranges>

#include "tuner/inspect/file/names.hpp"
#include "tuner/template/outline.hpp"
#include "tuner/template/template_file.hpp"

namespace gemmtune {
namespace {

/// Each costs a compile or two, to see whether the cure can do without it.
constexpr std::size_t kMostPruned = 16;

bool is_register_flag(const std::string& flag) { return flag.starts_with("--maxrregcount"); }

/// The file's own lines that touch local memory, or call what does.
std::set<int> lines_involved(const std::vector<ExaminedKernel>& versions, const UserFile& file,
                             const SourceBook& sources) {
  std::set<int> lines;
  const auto add = [&](const LineUses& uses) {
    for (const auto& [place, use] : uses) {
      if (sources.file_of(place) == file.name) lines.insert(place.line);
      for (const SourcePlace& caller : use.called_from) {
        if (sources.file_of(caller) == file.name) lines.insert(caller.line);
      }
    }
  };
  for (const ExaminedKernel& kernel : versions) {
    std::ranges::for_each(kernel.diagnosis.causes | std::views::values, add);
    add(kernel.diagnosis.bystanders);
  }
  return lines;
}

/// Asks for one block on an SM in place of several, and drops `__maxnreg__`. The bound on threads stays, since launches
/// depend on it.
Change lifting_of_caps(const UserFile& file, const std::string& symbol) {
  const std::vector<Token> code = code_of(tokenize(file.text));
  const std::vector<Declaration> declarations = outline(code);
  const std::string kernel(bare_kernel_name(kernel_name_of(symbol)));
  Change change{.lifts_register_flag = std::ranges::any_of(file.flags, is_register_flag)};
  for (std::size_t i = 0; i + 1 < code.size(); ++i) {
    if ((code[i] != "__launch_bounds__" && code[i] != "__maxnreg__") || code[i + 1] != "(") continue;
    const Declaration* owner = declaration_at(declarations, code[i].offset);
    const std::size_t close = closing_bracket(code, i + 1);
    if (close + 1 >= code.size() || (owner != nullptr && owner->name != kernel)) continue;
    if (code[i] == "__maxnreg__") change.edits.insert({code[i].offset, code[close].end() - code[i].offset, ""});
    std::vector<std::size_t> ends;  // of its arguments
    for (std::size_t at = i + 2; at <= close; ++at) {
      if (code[at] == "," || at == close) ends.push_back(at);
      if (code[at] == "(") at = closing_bracket(code, at);
    }
    if (ends.size() < 2 || (ends[1] == ends[0] + 2 && code[ends[0] + 1] == "1")) continue;
    change.edits.insert({code[ends[0]].end(), code[ends[1]].offset - code[ends[0]].end(), " 1"});
  }
  return change;
}

/// Ever larger sets of the loops around those lines, from the innermost outwards: an outer loop may be long, and
/// unrolling it for nothing could take minutes.
std::vector<std::set<Edit>> unrollings(const std::vector<Statement>& statements, const std::set<int>& lines) {
  std::map<int, std::set<Edit>> by_height;
  for (const Statement& loop : statements) {
    const auto line = lines.lower_bound(loop.first_line);
    if (loop.unrolling && line != lines.end() && loop.holds(*line)) by_height[loop.height].insert(*loop.unrolling);
  }
  std::vector<std::set<Edit>> growing;
  for (std::set<Edit> all; const std::set<Edit>& more : by_height | std::views::values) {
    all.insert(more.begin(), more.end());
    growing.push_back(all);
  }
  return growing;
}

/// Takes back each part in turn that the cure can do without.
void prune(Cure& cure, const UserFile& file, const CureTrial& trial) {
  const auto keep_if_it_works = [&](const Change& less) {
    if (less.edits.empty() && !less.lifts_register_flag) return;
    if (auto after = trial(less.applied_to(file)); !after.empty()) cure = {.change = less, .after = std::move(after)};
  };
  if (cure.change.lifts_register_flag) keep_if_it_works({cure.change.edits});
  const std::set<Edit> edits = cure.change.edits;
  for (const Edit& edit : edits | std::views::take(kMostPruned)) {
    Change less = cure.change;
    less.edits.erase(edit);
    keep_if_it_works(less);
  }
}

/// Unrolling has cured it, so the loops were the cause of all that the compiler's output left open.
void blame_loops(Diagnosis& diagnosis, bool of_spills_too) {
  if (diagnosis.causes.empty()) return;
  LineUses& lines = diagnosis.causes[Cause::loop_index];
  if (auto unknown = diagnosis.causes.extract(Cause::unknown)) lines.merge(unknown.mapped());
  if (auto spills = of_spills_too ? diagnosis.causes.extract(Cause::spill) : decltype(diagnosis.causes)::node_type();
      spills && lines.empty())
    lines = std::move(spills.mapped());
}

/// Whether the innermost statement around a line that flips an index is a branch.
bool flips_in_a_branch(const Diagnosis& diagnosis, const std::vector<Statement>& statements, const UserFile& file,
                       const SourceBook& sources) {
  return std::ranges::any_of(diagnosis.flips | std::views::keys, [&](const SourcePlace& place) {
    const auto around = std::ranges::find_if(statements | std::views::reverse,
                                             [&](const Statement& one) { return one.holds(place.line); });
    return sources.file_of(place) == file.name && around != statements.rend() && !around->is_loop;
  });
}

/// Tells a flip under a branch from one on every pass. Returns the causes under any compiler.
std::set<Cause> settle_flips(std::vector<ExaminedKernel>& versions, const std::vector<Statement>& statements,
                             const UserFile& file, const SourceBook& sources) {
  std::set<Cause> causes;
  for (ExaminedKernel& kernel : versions) {
    auto& own = kernel.diagnosis.causes;
    if (own.contains(Cause::alternating_index) && flips_in_a_branch(kernel.diagnosis, statements, file, sources))
      own[Cause::guarded_flip] = std::move(own.extract(Cause::alternating_index).mapped());
    for (const Cause cause : own | std::views::keys) causes.insert(cause);
  }
  return causes;
}

}  // namespace

UserFile Change::applied_to(UserFile file) const {
  file.text = edited(std::move(file.text), edits);
  if (lifts_register_flag) std::erase_if(file.flags, is_register_flag);
  return file;
}

std::optional<Cure> find_cure(std::vector<ExaminedKernel>& versions, const UserFile& file, const SourceBook& sources,
                              const CureTrial& trial) {
  const std::vector<Statement> statements = statements_of(file.text);
  const std::set<Cause> causes = settle_flips(versions, statements, file, sources);
  // No other cause can yield to these cures, and then their failure would show nothing.
  const std::set curable{Cause::loop_index, Cause::spill, Cause::unknown};
  if (causes.empty() || !std::ranges::includes(curable, causes)) return std::nullopt;

  const Change lifting =
      causes.contains(Cause::spill) ? lifting_of_caps(file, versions.front().resources.symbol) : Change();
  std::vector<Change> changes;
  if (lifting.lifts_register_flag || !lifting.edits.empty()) changes.push_back(lifting);
  const bool may_be_loops = causes != std::set{Cause::spill};
  const auto loops = unrollings(statements, may_be_loops ? lines_involved(versions, file, sources) : std::set<int>());
  for (const std::set<Edit>& edits : loops) changes.emplace_back(lifting).edits.insert(edits.begin(), edits.end());

  for (const Change& change : changes) {
    Cure cure{.change = change, .after = trial(change.applied_to(file))};
    if (cure.after.empty()) continue;
    prune(cure, file, trial);
    const auto lifted =
        std::ranges::count_if(lifting.edits, [&](const Edit& edit) { return cure.change.edits.contains(edit); });
    cure.unrolls = std::ssize(cure.change.edits) > lifted;
    for (ExaminedKernel& kernel : versions) {
      if (cure.unrolls) blame_loops(kernel.diagnosis, lifted == 0 && !cure.change.lifts_register_flag);
      kernel.diagnosis.is_cured = true;
    }
    return cure;
  }
  for (ExaminedKernel& kernel : versions) {
    if (!loops.empty()) kernel.diagnosis.tried_in_vain.insert(Cause::loop_index);
    if (!changes.empty()) kernel.diagnosis.tried_in_vain.insert(Cause::spill);
  }
  return std::nullopt;
}

}  // namespace gemmtune

#include "tuner/template/template_search.hpp"

#include <algorithm>
#include <deque>

#include <fmt/core.h>
#include <utility>
#include "support/text.hpp"
#include "tuner/template/diagnosis.hpp"
#include "tuner/template/launch_check.hpp"

namespace gemmtune {
namespace {

/// One compile of a config serves this many problems, of which all but the first find it in the cache.
constexpr std::size_t kProblemsAtOnce = 64;
constexpr std::size_t kTemplateWave = 16;

using Configs = std::vector<std::vector<Setting>>;

class TemplateCandidates final : public CandidateSource {
 public:
  /// The problem is the one at `place` in its `group`.
  TemplateCandidates(const SearchContext& context, const UserTemplate& source, const Configs& configs,
                     std::span<const Problem> group, std::size_t place)
      : context_(context), source_(source), configs_(configs), group_(group), place_(place) {}

  [[nodiscard]] const Census& census() const override { return census_; }
  [[nodiscard]] std::size_t most() const override { return configs_.size(); }
  [[nodiscard]] bool wants_more(const Progress& progress) const override { return progress.ordered < most(); }

  std::size_t order_wave(std::size_t count, const Progress& progress) override {
    count = std::min({count, kTemplateWave, most() - progress.ordered});
    std::vector<TemplateBuild>& wave = waves_.emplace_back();
    for (const std::vector<Setting>& settings : std::span(configs_).subspan(progress.ordered, count))
      wave.emplace_back(source_, settings, context_.gpu.arch, group_, context_.builder);
    return count;
  }

  /// Only the compiler can tell which configs the file or the hardware rules out.
  std::vector<CompiledCandidate> take_wave() override {
    std::vector<CompiledCandidate> wave;
    for (const TemplateBuild& build : waves_.front()) {
      auto checked = build.check_launch(place_, context_.task_of({}).shared_limit);
      ++census_.enumerated;
      if (const auto* pruned = std::get_if<Pruned>(&checked)) {
        ++census_.pruned[pruned->reason];
      } else {
        wave.push_back(std::get<CompiledCandidate>(std::move(checked)));
      }
    }
    waves_.pop_front();
    return wave;
  }

  void on_rejected(CompiledCandidate& built) override {
    Trial& trial = built.trial;
    if (trial.driver == 0) return;
    trial.reason = diagnose({trial.status, trial.reason}, source_, trial.config, built.kernel, group_[place_],
                            *context_.supervisor, !std::exchange(has_tried_layouts_, true));
  }

  std::vector<CompiledCandidate> rank(std::vector<CompiledCandidate> field, bool /*at_power_limit*/) override {
    std::erase_if(field, std::mem_fn(&CompiledCandidate::has_failed));
    std::ranges::stable_sort(field, {}, &CompiledCandidate::microseconds);
    return field;
  }

 private:
  const SearchContext& context_;
  const UserTemplate& source_;
  const Configs& configs_;
  std::span<const Problem> group_;
  std::size_t place_;
  Census census_;
  bool has_tried_layouts_ = false;
  std::deque<std::vector<TemplateBuild>> waves_;
};

}  // namespace

void vet_template_workload(const Workload& workload) {
  for (const WorkloadEntry& entry : workload) {
    const Problem& problem = entry.problem;
    if (entry.is_range())
      throw InputError(fmt::format("a template is tuned for single shapes; name values of M for {}", to_string(entry)));
    if (problem.epilogue != Epilogue::none || problem.is_batched() || problem.is_grouped())
      throw InputError(fmt::format("a template's kernel is a plain product, so it can't run {}", to_string(problem)));
    if (problem.a().ld != problem.a().width || problem.b().ld != problem.b().width || problem.ldc != problem.n)
      throw InputError(fmt::format("a template is tuned on dense matrices, so it can't run {}", to_string(problem)));
  }
}

std::vector<Outcome> search_template(const UserTemplate& source, const Workload& workload, const SearchOptions& options,
                                     const Device& device, Builder& builder, Database& database,
                                     const SearchEvents& events) {
  const Configs configs = combinations(source.knobs());
  std::vector<Problem> problems;
  std::ranges::transform(workload, std::back_inserter(problems), &WorkloadEntry::problem);
  const auto candidates_for = [&](const SearchContext& context, const Problem& problem) {
    const auto index = static_cast<std::size_t>(std::ranges::find(problems, problem) - problems.begin());
    const std::size_t place = index % kProblemsAtOnce;
    const auto rest = std::span(problems).subspan(index - place);
    return std::make_unique<TemplateCandidates>(context, source, configs,
                                                rest.first(std::min(rest.size(), kProblemsAtOnce)), place);
  };
  const auto assignment = [](const Knob& knob) { return fmt::format("{}={}", knob.name, join(knob.values, ",")); };
  const TemplateToTune own{
      source.name(),
      fmt::format("{} {}", join(source.knobs(), " ", assignment), source.job({}, device.gpu.arch, {}).hash()),
      candidates_for};
  return search(workload, options, device, builder, database, events, &own);
}

}  // namespace gemmtune

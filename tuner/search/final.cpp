#include "tuner/search/final.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "db/succession.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/measure/power_limit.hpp"
#include "tuner/process/interrupt.hpp"
#include "tuner/search/ranking.hpp"

namespace gemmtune {
namespace {

double predicted_us(const Config& config, const Task& task) {
  const auto candidate = find_candidate(config);
  return candidate ? candidate->predicted_us(task) : std::numeric_limits<double>::infinity();
}

/// False if another process has stored a different winner meanwhile.
bool store_winner(const SearchContext& context, const Winner& winner, const Kernel& kernel,
                  const std::optional<Winner>& holder) {
  const InterruptsHeld held;
  return context.database.store_winner(winner, kernel, holder ? holder->kernel_hash : "");
}

/// Whether its kernel is whole, and is what its config says.
bool is_intact(const SearchContext& context, const Winner& winner) try {
  const Kernel kernel = runnable_kernel(context.database, winner, context.driver);
  return !winner.key.source_template.empty() || recipe_when_rebuilt(winner, kernel.recipe).has_value();
} catch (const InputError&) {
  return false;
}

class Final {
 public:
  Final(const SearchContext& context, const Problem& problem, Funnel& funnel)
      : context_(context),
        problem_(problem),
        funnel_(funnel),
        holder_(context.database.winner(context.key_of(problem))) {}

  /// Empty if another process has stored a winner meanwhile.
  std::optional<Decision> run(std::vector<CompiledCandidate> field, const RaceRules& rules) {
    const auto holds = [this](const CompiledCandidate& built) { return holds_title(built); };
    const bool outsider = holder_ && std::ranges::none_of(field, holds);
    if (auto built = outsider ? defender(*holder_) : std::nullopt) field.push_back(std::move(*built));

    const std::optional<Timing> cublas = context_.race(problem_, field, rules);
    std::vector<Trial> results;
    std::ranges::transform(field, std::back_inserter(results), &CompiledCandidate::trial);
    context_.record(problem_, results);
    if (const auto raced = std::ranges::find_if(field, holds); raced != field.end()) require_forfeit(raced->trial);

    field = in_order(std::move(field));
    const auto first = std::ranges::find_if(field, [this](CompiledCandidate& built) { return is_fit_to_win(built); });
    if (first == field.end()) return Decision{};
    auto ratio = cublas ? std::optional(cublas->microseconds / first->microseconds()) : std::nullopt;
    if (!ratio && holder_ && holds_title(*first) && !holder_->was_disturbed() &&
        holder_->trial.was_sustained() == first->trial.was_sustained())
      ratio = holder_->cublas_ratio;
    // A wrong result has withdrawn the holder, and a former winner may have taken its place.
    if (const auto now = context_.database.winner(context_.key_of(problem_)); now != holder_) {
      if (now) return std::nullopt;
      holder_.reset();
    }
    const Winner winner{context_.key_of(problem_), first->trial, ratio};
    const bool disturbed = winner.was_disturbed();
    if (disturbed && holder_ && holder_is_usable_ && !holder_->was_disturbed())
      return Decision{true, "the stored winner stays, since it was measured on an idle GPU", true};
    if (!store_winner(context_, winner, first->kernel, holder_)) return std::nullopt;
    if (!outsider || !holds_title(*first) || first + 1 == field.end()) return Decision{true, "", disturbed};
    return Decision{true,
                    fmt::format("the stored winner stays: {:.2f} us, against {:.2f} us for this search's best, {}",
                                first->microseconds(), first[1].microseconds(), to_string(first[1].trial.config)),
                    disturbed};
  }

 private:
  [[nodiscard]] bool holds_title(const CompiledCandidate& built) const {
    return holder_ && built.kernel.hash() == holder_->kernel_hash;
  }

  /// The stored winner as a candidate; empty if it forfeits.
  [[nodiscard]] std::optional<CompiledCandidate> defender(const Winner& holder) {
    holder_is_usable_ = !context_.options.retune || is_intact(context_, holder);
    if (!holder_is_usable_) return std::nullopt;
    CompiledCandidate built{holder.trial, runnable_kernel(context_.database, holder, context_.driver)};
    if (context_.passes(built, checks_to_enter(problem_, built.kernel))) return built;
    context_.record(problem_, {built.trial});
    require_forfeit(built.trial);
    return std::nullopt;
  }

  /// A wrong result costs the stored winner its place. A fault or a timeout may be a busy GPU's doing, so it doesn't.
  void require_forfeit(const Trial& holder) const {
    if (holder.status == Status::ok || holder.status == Status::wrong_result || context_.options.retune) return;
    throw NoWinner(
        fmt::format("the stored winner couldn't be raced ({}), so it stays; --retune replaces it", holder.reason));
  }

  /// Those that have a time, from the first place on.
  [[nodiscard]] std::vector<CompiledCandidate> in_order(std::vector<CompiledCandidate> field) const {
    std::erase_if(field, [](const CompiledCandidate& built) { return !built.trial.timing; });
    std::vector<Finalist> finalists;
    for (const CompiledCandidate& built : field) {
      const Trial& trial = built.trial;
      // The stored winner's config, built by today's tools, shares the title, and comes before it in the field.
      finalists.push_back({built.microseconds(), built.outpaced, holder_ && trial.config == holder_->trial.config,
                           predicted_us(trial.config, context_.task_of(problem_)), trial.config});
    }
    std::vector<CompiledCandidate> placed;
    for (const std::size_t i : final_order(finalists)) placed.push_back(std::move(field[i]));
    return placed;
  }

  bool is_fit_to_win(CompiledCandidate& built) {
    if (context_.passes(built, checks_to_win(problem_, built.kernel))) return true;
    ++funnel_.rejected[built.trial.status];
    context_.record(problem_, {built.trial});
    if (holds_title(built)) require_forfeit(built.trial);
    return false;
  }

  const SearchContext& context_;
  const Problem& problem_;
  Funnel& funnel_;
  std::optional<Winner> holder_;
  bool holder_is_usable_ = true;
};

}  // namespace

Kernel runnable_kernel(const Database& database, const Winner& winner, int driver) try {
  Kernel kernel = database.kernel(winner.kernel_hash);
  const auto recipe = read_recipe(kernel.recipe);
  if (!recipe || recipe->version > kRecipeVersion || (driver != 0 && kernel.oldest_driver > driver)) {
    throw InputError("it needs a newer driver or a newer gemmtune");
  }
  return kernel;
} catch (const InputError& error) {
  throw InputError(fmt::format("--retune would replace the stored winner for {}, which can't be used: {}",
                               to_string(winner.key.problem), error.what()));
}

FinalFormat final_format(bool at_power_limit, double effort) {
  const auto scaled = [effort](int usual, int least) { return std::max(least, static_cast<int>(effort * usual)); };
  if (at_power_limit) return {sustained(kFinal, scaled(4, 2)), static_cast<std::size_t>(scaled(4, 2))};
  RaceRules rules = kFinal;
  rules.rounds = scaled(kFinal.rounds, 4);
  return {rules, kLeaders};
}

Decision run_final(const SearchContext& context, const Problem& problem, const std::vector<CompiledCandidate>& leaders,
                   const FinalFormat& format, Funnel& funnel) {
  for (std::span waiting(leaders); !waiting.empty();) {
    const std::span field = waiting.first(std::min(format.finalists, waiting.size()));
    const std::optional<Decision> decision =
        Final(context, problem, funnel).run({field.begin(), field.end()}, format.rules);
    if (!decision) continue;  // a winner that another process has stored meanwhile gets its race too
    if (decision->has_winner) return *decision;
    waiting = waiting.subspan(field.size());
  }
  return {};
}

Decision store_estimate(const SearchContext& context, const Problem& problem, const CompiledCandidate& best) {
  const Key key = context.key_of(problem);
  std::optional<Winner> holder;
  do {
    holder = context.database.winner(key);
    if (holder && is_intact(context, *holder) &&
        estimated_us(key, holder->trial.config) < estimated_us(key, best.trial.config)) {
      return {true, "the stored estimate stays: the cost model ranks it above this search's best, " +
                        to_string(best.trial.config)};
    }
  } while (!store_winner(context, {key, best.trial}, best.kernel, holder));
  return {true, ""};
}

}  // namespace gemmtune

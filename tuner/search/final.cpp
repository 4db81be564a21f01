#include "tuner/search/final.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "db/succession.hpp"
#include "tuner/measure/checks.hpp"
#include "tuner/process/interrupt.hpp"
#include "tuner/search/races.hpp"
#include "tuner/search/standings.hpp"

namespace gemmtune {
namespace {

double microseconds(const Entrant& entrant) { return entrant.trial.timing ? entrant.trial.timing->microseconds : 0; }

double predicted_us(const Config& config, const Task& task) {
  const auto candidate = find_candidate(config);
  return candidate ? candidate->predicted_us(task) : std::numeric_limits<double>::infinity();
}

/// False if another process has stored a different winner meanwhile.
bool crown(const Venue& venue, const Winner& winner, const Kernel& kernel, const std::optional<Winner>& holder) {
  const InterruptsHeld held;
  return venue.database.crown(winner, kernel, holder ? holder->kernel_hash : "");
}

/// Whether its kernel is whole, and is what its config says.
bool is_intact(const Venue& venue, const Winner& winner) try {
  const Kernel kernel = runnable_kernel(venue.database, winner, venue.driver);
  return !winner.key.source_template.empty() || fits_its_recipe(winner, kernel.recipe);
} catch (const InputError&) {
  return false;
}

class Final {
 public:
  Final(const Venue& venue, const Problem& problem, Funnel& funnel)
      : venue_(venue), problem_(problem), funnel_(funnel), holder_(venue.database.winner(venue.key_of(problem))) {}

  /// Empty if another process has stored a winner meanwhile.
  std::optional<Decision> run(std::vector<Entrant> field, const RaceRules& rules) {
    const auto holds = [this](const Entrant& entrant) { return holds_title(entrant); };
    const bool outsider = holder_ && std::ranges::none_of(field, holds);
    if (auto entrant = outsider ? defender(*holder_) : std::nullopt) field.push_back(std::move(*entrant));

    const std::optional<Timing> cublas = venue_.race(problem_, field, rules);
    std::vector<Trial> results;
    std::ranges::transform(field, std::back_inserter(results), &Entrant::trial);
    venue_.record(problem_, results);
    if (const auto raced = std::ranges::find_if(field, holds); raced != field.end()) require_forfeit(raced->trial);

    field = in_order(std::move(field));
    const auto first = std::ranges::find_if(field, [this](Entrant& entrant) { return is_fit_to_win(entrant); });
    if (first == field.end()) return Decision{};
    const auto ratio = cublas ? std::optional(cublas->microseconds / microseconds(*first)) : std::nullopt;
    // A wrong result has withdrawn the holder, and a former winner may have taken its place.
    if (const auto now = venue_.database.winner(venue_.key_of(problem_)); now != holder_) {
      if (now) return std::nullopt;
      holder_.reset();
    }
    const Winner winner{venue_.key_of(problem_), first->trial, ratio};
    const bool disturbed = winner.was_disturbed();
    if (disturbed && holder_ && holder_is_usable_ && !holder_->was_disturbed())
      return Decision{true, "the stored winner stays, since it was measured on an idle GPU", true};
    if (!crown(venue_, winner, first->kernel, holder_)) return std::nullopt;
    if (!outsider || !holds_title(*first) || first + 1 == field.end()) return Decision{true, "", disturbed};
    return Decision{true,
                    fmt::format("the stored winner stays: {:.2f} us, against {:.2f} us for this search's best, {}",
                                microseconds(*first), microseconds(first[1]), to_string(first[1].trial.config)),
                    disturbed};
  }

 private:
  [[nodiscard]] bool holds_title(const Entrant& entrant) const {
    return holder_ && entrant.kernel.hash() == holder_->kernel_hash;
  }

  /// The stored winner as an entrant; empty if it forfeits.
  [[nodiscard]] std::optional<Entrant> defender(const Winner& holder) {
    holder_is_usable_ = !venue_.options.retune || is_intact(venue_, holder);
    if (!holder_is_usable_) return std::nullopt;
    Entrant entrant{holder.trial, runnable_kernel(venue_.database, holder, venue_.driver)};
    if (venue_.passes(entrant, checks_to_enter(problem_, venue_.source_template))) return entrant;
    venue_.record(problem_, {entrant.trial});
    require_forfeit(entrant.trial);
    return std::nullopt;
  }

  /// A wrong result costs the stored winner its place. A fault or a timeout may be a busy GPU's doing, so it doesn't.
  void require_forfeit(const Trial& holder) const {
    if (holder.status == Status::ok || holder.status == Status::wrong_result || venue_.options.retune) return;
    throw NoContest(
        fmt::format("the stored winner couldn't be raced ({}), so it stays; --retune replaces it", holder.reason));
  }

  /// Those that have a time, from the first place on.
  [[nodiscard]] std::vector<Entrant> in_order(std::vector<Entrant> field) const {
    std::erase_if(field, [](const Entrant& entrant) { return !entrant.trial.timing; });
    std::vector<Finalist> finalists;
    for (const Entrant& entrant : field) {
      const Trial& trial = entrant.trial;
      // The stored winner's config, built by today's tools, shares the title, and comes before it in the field.
      finalists.push_back({microseconds(entrant), entrant.outpaced, holder_ && trial.config == holder_->trial.config,
                           predicted_us(trial.config, venue_.task_of(problem_)), trial.config});
    }
    std::vector<Entrant> placed;
    for (const std::size_t i : final_order(finalists)) placed.push_back(std::move(field[i]));
    return placed;
  }

  bool is_fit_to_win(Entrant& entrant) {
    if (venue_.passes(entrant, checks_to_win(problem_, venue_.source_template))) return true;
    ++funnel_.rejected[entrant.trial.status];
    venue_.record(problem_, {entrant.trial});
    if (holds_title(entrant)) require_forfeit(entrant.trial);
    return false;
  }

  const Venue& venue_;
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

Decision run_final(const Venue& venue, const Problem& problem, const std::vector<Entrant>& leaders, int rounds,
                   Funnel& funnel) {
  RaceRules rules = kFinal;
  rules.rounds = rounds;
  // A winner that another process stores meanwhile gets its race too.
  while (true) {
    if (auto decision = Final(venue, problem, funnel).run(leaders, rules)) return *decision;
  }
}

Decision crown_estimate(const Venue& venue, const Problem& problem, const Entrant& best) {
  const Key key = venue.key_of(problem);
  std::optional<Winner> holder;
  do {
    holder = venue.database.winner(key);
    if (holder && is_intact(venue, *holder) &&
        estimated_us(key, holder->trial.config) < estimated_us(key, best.trial.config)) {
      return {true, "the stored estimate stays: the cost model ranks it above this search's best, " +
                        to_string(best.trial.config)};
    }
  } while (!crown(venue, {key, best.trial}, best.kernel, holder));
  return {true, ""};
}

}  // namespace gemmtune

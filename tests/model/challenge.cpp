// challenge_winners RECORDING DATABASE...: races each stored winner of a recorded shape against the best that a far
// larger search finds, which is the fastest of the recording's trials and of all the winner's neighbours.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tests/model/harness.hpp"
#include "tests/model/scores.hpp"

namespace gemmtune::study {
namespace {

struct Challenge {
  const RecordedShape* shape;
  Candidate winner;
  std::vector<Candidate> rivals;
};

Challenge challenge_for(const RecordedShape& shape, const Candidate& winner, const Gpu& gpu) {
  constexpr std::size_t kRecordedRivals = 16;
  std::vector<Candidate> rivals = Space(*winner.family, make_task(shape.problem, gpu)).neighbours(winner);
  std::ranges::copy(fastest(shape.times, kRecordedRivals), std::back_inserter(rivals));
  std::erase(rivals, winner);
  return {&shape, winner, std::move(rivals)};
}

/// The best rival's time over the winner's. They get a race of their own, since the one that picked the rival
/// flatters it.
double running(Harness& harness, const Challenge& challenge) {
  const Problem& problem = challenge.shape->problem;
  const auto few = fastest(harness.race(challenge.rivals, problem, {.rounds = 4, .turn_ms = 0.5}), 6);
  const Candidate rival = fastest(harness.race(few, problem, {.rounds = 12, .turn_ms = 2}), 1).at(0);
  const Times times = harness.race({challenge.winner, rival}, problem, {.rounds = 32, .turn_ms = 2});
  const double ratio = times.at(rival).value_or(NAN) / times.at(challenge.winner).value_or(NAN);
  fmt::print("{} {:.3f} after {} recorded trials\n  winner {}\n  rival  {}\n", to_string(problem), ratio,
             challenge.shape->times.size(), to_string(challenge.winner.config()), to_string(rival.config()));
  return ratio;
}

void run(const Recording& recording, std::span<char*> databases) {
  Harness harness;
  std::vector<Challenge> challenges;
  for (const char* path : databases) {
    for (const Winner& stored : Database::open_to_read(path).winners()) {
      const auto shape = std::ranges::find(recording.shapes, stored.key.problem, &RecordedShape::problem);
      const auto winner = find_candidate(stored.trial.config);
      if (shape == recording.shapes.end() || !winner) continue;
      challenges.push_back(challenge_for(*shape, *winner, harness.gpu()));
      harness.order(challenges.back().rivals, shape->problem);
      harness.order({*winner}, shape->problem);
    }
  }
  if (challenges.empty()) throw Error("no winner is stored for a recorded shape");
  std::vector<double> ratios(challenges.size());
  std::ranges::transform(challenges, ratios.begin(), [&](const Challenge& one) { return running(harness, one); });
  fmt::print("{} winners: {:.3f} of their best rivals in geometric mean, at worst {:.3f}\n", ratios.size(),
             geometric_mean(ratios), std::ranges::min(ratios));
}

}  // namespace
}  // namespace gemmtune::study

int main(int argc, char** argv) try {
  if (argc < 3) throw gemmtune::Error("usage: challenge_winners RECORDING DATABASE...");
  gemmtune::study::run(gemmtune::study::read_recording(argv[1]), {argv + 2, argv + argc});
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

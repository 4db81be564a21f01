// Winners as a search on the mock GPU would have stored them.
#pragma once

#include "runtime/compile/job.hpp"
#include "tests/library/mocked.hpp"

namespace gemmtune::test {

class Measured : public Mocked {
 protected:
  /// It takes 100 us. `change` has the last word.
  void store_ratio(
      const Problem& problem, double ratio, const std::function<void(Winner&)>& change = [](Winner&) {}) const {
    const Stored stored{to_string(problem)};
    const Kernel kernel = stored.kernel(problem, 86);
    Winner winner = winner_with(kernel, {kThisGpu, problem, ""});
    winner.trial.config = stored.candidate.config();
    winner.trial.source_hash = cubin_job(stored.candidate, problem.kind(), arch_of(86)).hash();
    winner.trial.timing = Timing{100, 0.01, 8, "separated"};
    winner.cublas_ratio = ratio;
    change(winner);
    Database database = Database::open_to_write(path);
    EXPECT_TRUE(database.store_winner(winner, kernel, database.winner(winner.key).value_or(Winner{}).kernel_hash));
  }

  static void ahead_of_lt(Winner& winner) { winner.trial.timing.value().method += kAheadOfLt; }
};

}  // namespace gemmtune::test

// A database of made-up results, and the program to export it with.
#pragma once

#include "kernel_templates/family.hpp"
#include "tests/db/samples.hpp"
#include "tests/program.hpp"

namespace gemmtune::test {

class Exporting : public ::testing::Test {
 protected:
  [[nodiscard]] Database database() const { return Database::open_to_write(folder / "results.db"); }

  void store(const Winner& winner, const Kernel& kernel = sample_kernel()) const {
    EXPECT_TRUE(database().store_winner(winner, kernel, ""));
  }

  /// With a real config, and unless the kernel is from a later version, that config's recipe.
  void store(const Key& key, Kernel kernel = sample_kernel()) const {
    const Candidate candidate = general_candidate(arch_of(86), {});
    if (read_recipe(kernel.recipe)->version == kRecipeVersion)
      kernel.recipe = write_recipe(candidate.recipe(make_task(key.problem, arch_of(key.target.arch).typical_gpu())));
    Winner winner = winner_with(kernel, key);
    winner.trial.config = candidate.config();
    store(winner, kernel);
  }

  [[nodiscard]] Ran run_export(const std::string& arguments) const {
    return run_in(folder, "'" GEMMTUNE_PROGRAM "' export " + arguments);
  }

  /// What an export that must succeed prints.
  std::string exported(const std::string& arguments) const {  // NOLINT(*-nodiscard)
    const Ran ran = run_export(arguments);
    EXPECT_EQ(ran.exit_code, 0) << ran.err;
    return ran.out;
  }

  ScratchFolder folder;
};

}  // namespace gemmtune::test

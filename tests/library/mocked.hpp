// A test with a fresh mock driver, and a database to fill with kernels whose cubins are only their names.
#pragma once

#include <gemmtune/gemmtune.hpp>

#include "kernel_templates/family.hpp"
#include "tests/db/samples.hpp"
#include "tests/library/mock/driver.hpp"
#include "tests/library/support.hpp"

namespace gemmtune::test {

using testing::HasSubstr;

inline const Target kThisGpu{86, "Mock GPU", 82};
inline const Target kEstimate{86, "", 0};

/// Matches a function that fails with this status, and a message that has each of the parts.
inline testing::Matcher<Action> gives_status(gemmtune_status status, const std::vector<std::string>& parts) {
  std::vector<testing::Matcher<const Failure&>> all{testing::Property(&Failure::status, status)};
  for (const std::string& part : parts) all.emplace_back(testing::Property(&Failure::what, HasSubstr(part)));
  return testing::Throws<Failure>(testing::AllOfArray(all));
}

/// A kernel to store.
struct Stored {
  std::string name;
  int splits = 1;
  int oldest_driver = 12040;
  int recipe_version = kRecipeVersion;
  Candidate candidate = general_candidate(arch_of(86), {});

  [[nodiscard]] Kernel kernel(const Problem& problem, int arch) const {
    Recipe recipe = candidate.recipe(make_task(problem, arch_of(arch).typical_gpu()));
    recipe.splits = splits;
    recipe.version = recipe_version;
    return {name, write_recipe(recipe), oldest_driver};
  }
};

class Mocked : public WithDatabasePath {
 protected:
  Mocked() {
    driver = {{mock::Device{}}};
    mock::contexts_of_thread() = {context = driver.new_context()};
    stream = driver.new_stream(context);
  }

  ~Mocked() override {
    for (mock::Graph& graph : driver.graphs) graph.destroy();
  }

  void store(const Problem& problem, const Stored& stored, const Target& target = kThisGpu) const {
    const Kernel kernel = stored.kernel(problem, target.arch);
    Winner winner = winner_with(kernel, {target, problem, ""});
    winner.trial.config = stored.candidate.config();
    Database database = Database::open_to_write(path);
    EXPECT_TRUE(database.store_winner(winner, kernel, database.winner(winner.key).value_or(Winner{}).kernel_hash));
  }

  void store_general(const Stored& stored = {"general"}, Layout layout = {}, int arch = 86) const {
    Database::open_to_write(path).store_general_kernel({arch, {layout}, stored.candidate.config(), "", 96},
                                                       stored.kernel(dense_problem(1, 1, 1, {layout}), arch));
  }

  [[nodiscard]] Handle open(Handle::Compile compile = Handle::Compile::never) const {
    return Handle(path.c_str(), compile);
  }

  /// All that the problem reads.
  [[nodiscard]] Operands operands(const Problem& problem, void* on_stream = nullptr) const {
    Operands all(on_stream, a + (problem.aligned ? 0 : 1), b, c, 1, problem.has(Epilogue::residual) ? 1 : 0);
    if (problem.has(Epilogue::bias)) all.bias = mock::nowhere(4);
    if (problem.has(Epilogue::gated)) all.up = mock::nowhere(5);
    if (problem.has(Epilogue::bias) && problem.has(Epilogue::gated)) all.bias_up = mock::nowhere(6);
    if (problem.has(Epilogue::residual)) all.residual = mock::nowhere(7);
    if (problem.is_grouped()) all.group_ends = reinterpret_cast<std::int32_t*>(mock::nowhere(8));
    if (problem.count_of_b() > 1) all.stride_b = problem.ldb * std::max(problem.n, problem.k);
    if (problem.count_of_c() > 1) all.stride_c = problem.ldc * problem.m;
    return all;
  }

  /// Runs the problem, and returns its last launch.
  mock::Launch run(const Handle& handle, const Problem& problem, void* on_stream = nullptr) {
    handle.gemm(described(problem), operands(problem, on_stream));
    return driver.launches.back();
  }

  std::string kernel_for(const Handle& handle, const Problem& problem) { return run(handle, problem).kernel->image; }

  const Problem tuned = dense_problem(64, 128, 4096);
  mock::State& driver = mock::state();
  mock::Context* context;
  mock::Stream* stream;
  Half* a = mock::nowhere(1);
  Half* b = mock::nowhere(2);
  Half* c = mock::nowhere(3);
  Variable default_database{"GEMMTUNE_DB", path};
  Variable cache{"GEMMTUNE_CACHE", folder / "cache"};
};

}  // namespace gemmtune::test

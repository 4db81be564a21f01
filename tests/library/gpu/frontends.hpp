// The two ways into a tuned database: the library, and a header exported with its kernels.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <gemmtune/gemmtune.hpp>

#include "tests/library/gpu/gemm.hpp"

namespace gemmtune::test {

/// Tuned without split-K, in every layout.
inline Problem square(Layout layout = {}) { return dense_problem(512, 512, 512, {layout}); }

/// Tuned with split-K, in every layout.
inline Problem deep(Layout layout = {}) { return dense_problem(64, 64, 4096, {layout}); }

/// Tuned with split-K, for which it needs 9 MiB of scratch.
inline Problem large() { return dense_problem(768, 768, 512); }

/// Fills the folder with the databases and headers that the tests use, unless it has them, and works there from now on.
void set_up_in(const std::filesystem::path& folder);

/// `tuned` has the problems above. In `too_new` no driver can load square()'s winner, nor any kernel for layout nt.
std::filesystem::path database(const std::string& name = "tuned");

/// Queues a call on a stream. Throws if it fails.
using Frontend = std::function<void(cuda::Handle stream, const BlasCall& call)>;

Frontend frontend_of(const std::shared_ptr<Handle>& handle);

/// A test that runs once with "library" and once with "header".
class EitherFrontend : public testing::TestWithParam<std::string> {
 protected:
  /// A new handle or `Gemm`. Neither compiles, so both run the database's kernels.
  static Frontend open(const std::string& database_name = "tuned");

  static void expect_right(const Frontend& frontend, const Spec& spec);

  /// In both orders.
  void expect_right(Spec spec) const;

  Frontend frontend_ = open();
  Owned stream_ = new_stream();
};

inline auto both_frontends() { return testing::Values("library", "header"); }
inline std::string frontend_name(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace gemmtune::test

// The configs that `verify --samples` draws, built by the real compiler.
#include "tuner/verify/verify.hpp"

#include <gtest/gtest.h>

#include "tests/scratch_folder.hpp"

namespace gemmtune::test {
namespace {

class SampledConfigs : public ::testing::Test {
 protected:
  SampledConfigs() { setenv("GEMMTUNE_CACHE", (folder_ / "cache").c_str(), 1); }

  void expect_one_that_compiles(unsigned seed, const std::vector<std::string>& sets) {
    const Nvrtc nvrtc;
    Builder builder(nvrtc, {GEMMTUNE_PROGRAM, "--worker", "compile", nvrtc.path()});
    const std::vector<Subject> subjects =
        sampled_subjects({.count = 1, .seed = seed, .arch = 90, .families = {"wgmma"}, .sets = sets},
                         Selection(Selection::Criteria{}), arch_of(90).typical_gpu(), builder);
    ASSERT_EQ(subjects.size(), 1);
    EXPECT_EQ(subjects[0].built.trial.status, Status::ok) << subjects[0].built.trial.reason;
  }

  ScratchFolder folder_;
};

// No kind with an fp32 C or a gate has such a config, and those are most.
TEST_F(SampledConfigs, AreFoundWhereFewKindsSuitWhatIsSet) {
  for (const unsigned seed : {1, 2, 3}) expect_one_that_compiles(seed, {"TM=40", "STORE=tma", "UNROLL=full"});
}

TEST_F(SampledConfigs, ThatStoreDirectlyCompileHoweverNarrow) {
  expect_one_that_compiles(1, {"TN=24", "STORE=direct", "UNROLL=full"});
}

}  // namespace
}  // namespace gemmtune::test

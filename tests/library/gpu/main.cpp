// Tunes once for all the tests, ends a test that hangs, and goes on after one that faults.
// $GEMMTUNE_TEST_FOLDER names a folder that keeps the databases and headers from run to run.
#include <unistd.h>

#include <iostream>

#include "db/database.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "tests/library/gpu/frontends.hpp"
#include "tests/scratch_folder.hpp"

namespace gemmtune::test {
namespace {

constexpr int kSkipped = 77;
constexpr unsigned kSecondsForATest = 30;

class Guardian : public testing::EmptyTestEventListener {
 public:
  explicit Guardian(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void OnTestStart(const testing::TestInfo& /*test*/) override {
    alarm(kSecondsForATest);
    use_first_gpu();
  }

  /// A fault lasts as long as the process, so a new one takes over.
  void OnTestEnd(const testing::TestInfo& test) override {
    done_ += concat(':', test.test_suite_name(), '.', test.name());
    const bool faulted = attempt("cuCtxSynchronize") != 0;
    alarm(0);
    if (!faulted) return;
    std::cout << "The GPU faulted in " << test.name() << "; the other tests run in a new process.\n" << std::flush;
    const std::string filter = GTEST_FLAG_GET(filter);
    const std::string rest = concat("--gtest_filter=", filter, filter.find('-') == std::string::npos ? "-" : "", done_);
    setenv("GEMMTUNE_TEST_FOLDER", folder_.c_str(), 1);
    execl("/proc/self/exe", "library_gpu_test", rest.c_str(), "after-a-fault", nullptr);
  }

 private:
  std::filesystem::path folder_;
  std::string done_;
};

int run(bool after_a_fault) {
  try {
    use_first_gpu();
  } catch (const cuda::DriverError& error) {
    std::cout << "Skipped: " << error.what() << '\n';
    return after_a_fault ? 1 : kSkipped;
  }
  const ScratchFolder scratch;
  const std::filesystem::path folder = environment_variable("GEMMTUNE_TEST_FOLDER").value_or(scratch.path());
  set_up_in(std::filesystem::absolute(folder));
  testing::UnitTest::GetInstance()->listeners().Append(new Guardian(folder));
  if (RUN_ALL_TESTS() == 0 && !after_a_fault) return 0;

  std::cout << "FAILED, with these winners:\n";
  for (const Winner& winner : Database::open_to_read(database()).winners()) {
    std::cout << to_string(winner.key.problem) << ' ' << to_string(winner.trial.config) << '\n';
  }
  return 1;
}

}  // namespace
}  // namespace gemmtune::test

int main(int argc, char** argv) try {
  testing::InitGoogleTest(&argc, argv);
  return GTEST_FLAG_GET(list_tests) ? RUN_ALL_TESTS() : gemmtune::test::run(argc > 1);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

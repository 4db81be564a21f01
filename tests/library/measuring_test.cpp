// The tuner's own use of the driver, on cards that are small, virtual or shared out.
#include <algorithm>

#include "tests/library/mocked.hpp"
#include "tuner/measure/fixture.hpp"

namespace gemmtune::test {
namespace {

using Measuring = Mocked;

TEST_F(Measuring, NeverAsksForMoreThanIsFreeThoughTheDriverWouldGiveIt) {
  driver.devices.front().memory_mib = 8 << 10;
  const auto held = allocate<char>(5L << 30);
  EXPECT_THROW(allocate<char>(4L << 30), OutOfGpuMemory);
  EXPECT_EQ(driver.memory.size(), 1);
  EXPECT_NE(allocate<char>(2L << 30), nullptr);
}

// The mock has no virtual memory management, and refuses its functions.
TEST_F(Measuring, AVgpuChecksAUsersKernelOnOperandsThatAreFilledAnew) {
  CudaDevice device(0);
  device.load_probes(mock::kProbes);
  const Check check{.problem = tuned, .guarded = true};
  Fixture fixture(device, check);
  driver.probes.clear();
  EXPECT_TRUE(fixture.check(device.load(Stored{"user's"}.kernel(tuned, 86)), check).ok());
  EXPECT_EQ(driver.launches.size(), 1);
  EXPECT_EQ(std::ranges::count(driver.probes, "fill_operand"), 2);
}

TEST_F(Measuring, AReferenceTooLongForAWatchdogTakesManyLaunches) {
  CudaDevice device(0);
  device.load_probes(mock::kProbes);
  const Problem head = dense_problem(4096, 128'256, 4096, {Layout::nt});
  const Fixture fixture(device, {.problem = head});
  const double seconds_at_one_64th = head.flops() / (4e6 * device.gpu().sm_count * device.gpu().clock_mhz);
  EXPECT_LT(seconds_at_one_64th / static_cast<double>(std::ranges::count(driver.probes, "reference")), 0.2);
}

TEST_F(Measuring, WorksInTheShareOfSmsThatTheDriverSetsApart) {
  const Variable sms("GEMMTUNE_SMS", "30");
  const CudaDevice device(0);
  EXPECT_EQ(device.gpu().sm_count, 32);
  EXPECT_EQ(driver.streams.back().context->green_sms, 32);
}

TEST_F(Measuring, NamesAShareOfSmsThatCantBeHad) {
  for (const char* count : {"0", "83", "half"}) {
    const Variable sms("GEMMTUNE_SMS", count);
    EXPECT_THAT([] { CudaDevice device(0); }, testing::ThrowsMessage<InputError>(HasSubstr("of its 82 SMs")));
  }
}

}  // namespace
}  // namespace gemmtune::test

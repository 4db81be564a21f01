// Small kernels with one mistake each. The other tests mean something only as long as the emulator catches these.
#include <gmock/gmock.h>

#include "kernel_templates/device/ptx.cuh"
#include "kernel_templates/device/ptx_hopper.cuh"
#include "kernel_templates/device/ptx_wgmma.cuh"
#include "tests/kernels/emulator/launch.hpp"
#include "tests/kernels/emulator/tma.hpp"
#include "tests/kernels/host_kernel.hpp"

namespace gemmtune::kernel_tests {
namespace {

using testing::HasSubstr;

class Emulator : public testing::Test {
 protected:
  static constexpr int kBytes = 4096;

  /// Runs a cluster of two blocks of two warps.
  std::string fault_of(const std::function<void()>& kernel) {
    try {
      emulator::run({kernel, 1, 2, 2 * kWarpSize, kBytes, {}, {&buffer}}, random);
    } catch (const emulator::Fault& fault) {
      return fault.what();
    }
    return "none";
  }

  [[nodiscard]] Half* global() const { return reinterpret_cast<Half*>(buffer.data()); }
  [[nodiscard]] TensorMap map() const { return emulator::encode_tensor_map(global(), {8, 64, 64}, {}, {64, 8}); }
  static u32 own_chunk() { return shared_base() + threadIdx.x * kChunkBytes; }

  emulator::GlobalBuffer buffer{kBytes, kChunkBytes};
  std::mt19937 random;
};

TEST(Halves, SurviveTheWayToFloatAndBack) {
  for (int bits = 0; bits <= 0x7c00; ++bits) ASSERT_EQ(to_half(to_float(bits)), bits);
  EXPECT_EQ(to_float(0xc100), -2.5F);
  EXPECT_EQ(to_float(1), 0x1p-24F);
}

TEST(Halves, RoundTiesToEven) {
  EXPECT_EQ(to_float(to_half(2049)), 2048);
  EXPECT_EQ(to_float(to_half(-2051)), -2052);
  EXPECT_EQ(to_half(65520), 0x7c00);
}

TEST_F(Emulator, CatchesSharedAccessesOutOfBoundsOrMisaligned) {
  EXPECT_THAT(fault_of([] { store_shared(shared_base() + kBytes, 1.0F); }), HasSubstr("out of bounds"));
  EXPECT_THAT(fault_of([] { load_shared<Words<4>>(shared_base() + 8); }), HasSubstr("misaligned"));
  EXPECT_EQ(fault_of([] { load_shared<Words<4>>(shared_base() + kBytes - kChunkBytes); }), "none");
}

TEST_F(Emulator, CatchesAGlobalAccessBeforeStreamOrderOrPastTheEnd) {
  EXPECT_THAT(fault_of([&] { *global() = 1; }), HasSubstr("before await_stream_order"));
  const auto write_past_the_end = [&] {
    await_stream_order();
    global()[kBytes / kHalfBytes] = 1;
  };
  EXPECT_THAT(fault_of(write_past_the_end), HasSubstr("outside every buffer"));
}

TEST_F(Emulator, CatchesAMisalignedGlobalAccessInCompiledCode) {
  const HostModule module(R"(
    #include "kernel_templates/device/arguments.hpp"
    #include "kernel_templates/device/ptx.cuh"
    using namespace gemmtune;
    extern "C" __global__ void copy(const Arguments args) {
      await_stream_order();
      store_shared(shared_base(), Words<4>(*reinterpret_cast<const Words<4>*>(args.a)));
    })",
                          80);
  Arguments args{};
  args.a = global() + 4;
  EXPECT_THAT(fault_of([&] { module.entry("copy")(args); }), HasSubstr("misaligned"));
}

TEST_F(Emulator, CatchesAReadOfACopyThatWasNotAwaited) {
  const auto kernel = [&] {
    await_stream_order();
    copy_async(own_chunk(), global(), true, false);
    commit_copies();
    await_copies<1>();
    load_shared<u32>(own_chunk());
  };
  EXPECT_THAT(fault_of(kernel), HasSubstr("a copy into it is under way"));
}

TEST_F(Emulator, ShowsAMissingBarrierAsAStaleValue) {
  const auto stale_reads = [&](bool synchronised) {
    int stale = 0;
    const auto kernel = [&] {
      store_shared(own_chunk(), 7);
      if (synchronised) sync_block();
      if (load_shared<int>(own_chunk() ^ kWarpSize * kChunkBytes) != 7) ++stale;
    };
    EXPECT_EQ(fault_of(kernel), "none");
    return stale;
  };
  EXPECT_GT(stale_reads(false), 0);
  EXPECT_EQ(stale_reads(true), 0);
}

TEST_F(Emulator, SaysWhoWaitsForWhatInADeadlock) {
  const auto expect_too_many_bytes = [&] {
    if (threadIdx.x != 3) return;
    await_stream_order();
    const u32 barrier = shared_base() + 2048;
    barrier_init(barrier, 1);
    publish_barriers();
    barrier_arrive_expecting(barrier, 1024 + kChunkBytes);
    tma_load(shared_base(), map(), BoxCorner<false>{}, barrier, false);
    barrier_wait(barrier, 0);
  };
  EXPECT_THAT(fault_of(expect_too_many_bytes), HasSubstr("block 1 from thread 3 waits for an mbarrier"));
}

TEST_F(Emulator, CatchesAnAccessToABlockThatHasExited) {
  const auto kernel = [] {
    cluster_arrive();
    cluster_wait();
    if (blockIdx.x == 0) return;
    await_stream_order();
    load_from_cluster<1>(address_in_block(shared_base(), 0));
  };
  EXPECT_THAT(fault_of(kernel), HasSubstr("after it has exited"));
}

TEST_F(Emulator, CatchesARemoteReadOfAWriteThatWasNotReleased) {
  const auto kernel = [] {
    store_shared(own_chunk(), 1.0F);
    cluster_arrive_relaxed();
    cluster_wait();
    load_from_cluster<1>(address_in_block(own_chunk(), 1 - blockIdx.x));
  };
  EXPECT_THAT(fault_of(kernel), HasSubstr("before its writer has released it"));
}

TEST_F(Emulator, CatchesATmaStoreWithoutItsFenceOrItsWait) {
  const auto store = [&](bool fenced) {
    await_stream_order();
    store_shared(own_chunk(), 1.0F);
    if (fenced) publish_to_tma();
    sync_block();
    if (threadIdx.x == 0) tma_store(map(), BoxCorner<false>{}, shared_base());
  };
  EXPECT_THAT(fault_of([&] { store(false); }), HasSubstr("proxy fence"));
  EXPECT_THAT(fault_of([&] { store(true); }), HasSubstr("exits while its shared memory is in use"));
}

TEST_F(Emulator, CatchesAWriteUnderAWgmmaInFlight) {
  const auto kernel = [] {
    const u64 descriptor = shared_base() % (1 << 18) / 16;
    float sums[4];
    if (threadIdx.x >= kWarpSize) return;
    wgmma_fence();
    wgmma_64xNx16<false, 8, true, true>(sums, descriptor, descriptor, false);
    commit_wgmmas();
    await_wgmmas<1>();
    store_shared(shared_base(), 0);
  };
  EXPECT_THAT(fault_of(kernel), HasSubstr("may still read it"));
}

}  // namespace
}  // namespace gemmtune::kernel_tests

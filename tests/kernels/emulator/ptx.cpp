// The instructions that all families use, as the PTX manual defines them.
#include "kernel_templates/device/ptx.cuh"

#include <cstring>

#include <bit>
#include <cmath>
#include <utility>
#include "tests/kernels/emulator/banks.hpp"
#include "tests/kernels/emulator/machine.hpp"

namespace gemmtune {

using namespace emulator;

// Ordering

void sync_block() { arrive_at_named(0, self().block->threads, true); }

void await_stream_order() {
  Cluster& cluster = *self().block->cluster;
  if (!cluster.stream_is_clear) cluster.stream_cleared.wait("the kernel before it");
  self().follows_stream = true;
}

// No thread can be two phases ahead of another, so the votes of two phases are enough to keep.
bool any_at_barrier(int id, int threads, bool vote) {
  NamedBarrier& barrier = self().block->named_barriers.at(id);
  const int phase = barrier.phase;
  if (vote) barrier.last_true_vote.at(phase % 2) = phase;
  arrive_at_named(id, threads, true);
  return barrier.last_true_vote.at(phase % 2) == phase;
}

u64 load_acquiring(const u64* word) {
  require_stream_order("ld.acquire");
  return *word;
}

u64 compare_and_swap(u64* word, u64 expected, u64 wanted) {
  require_stream_order("atom");
  return std::exchange(*word, *word == expected ? wanted : *word);
}

u32 shuffle(u32 value, int lane) {
  struct Shuffle {
    u32 offered;
    int from;
    u32 received;
  } own{value, lane, 0};
  collectively("shfl", own, [](const Lanes<Shuffle*>& lanes) {
    for (Shuffle* each : lanes) each->received = lanes[each->from % kWarpSize]->offered;
  });
  return own.received;
}

float shuffle_xor(float value, int lane_mask) {
  return std::bit_cast<float>(
      shuffle(std::bit_cast<u32>(value), static_cast<int>(threadIdx.x % kWarpSize) ^ lane_mask));
}

float two_to_the(float value) { return std::exp2(value); }

// Shared memory

u32 shared_base() { return self().block->rank * kRankStride + kFirstSharedAddress; }

const void* emulator::shared_to_read(u32 address, u32 bytes) {
  BankWatch::note("ld.shared", address, bytes);
  return own_shared(address).read(address, bytes);
}

void* emulator::shared_to_write(u32 address, u32 bytes) {
  BankWatch::note("st.shared", address, bytes);
  return own_shared(address).write(address, bytes, self().writer);
}

void copy_async(u32 address, const void* source, bool present, bool /*wide*/) {
  require_stream_order("cp.async");
  if (present && reinterpret_cast<u64>(source) % kChunkBytes != 0) fail("the source of cp.async is misaligned");
  BankWatch::note("cp.async", present ? BankWatch::kPastTheBanks : address, kChunkBytes);
  own_shared(address).start_write(address);
  self().copies.add({address, present ? source : nullptr});
}

void commit_copies() { self().copies.commit(); }

void emulator::await_copies(int pending) {
  self().copies.finish_all_but(pending, [](const AsyncCopy& copy) {
    static constexpr Words<4> kZeros{};
    std::memcpy(self().block->shared.finish_write(copy.address), copy.source != nullptr ? copy.source : &kZeros,
                kChunkBytes);
  });
}

// Tensor cores. Of an 8 x 8 matrix, a register of lane l holds columns 2 * (l % 4) and the next, in row l / 4.

Words<4> emulator::load_matrices(u32 address, bool transpose, int count) {
  struct Load {
    Vector<Half, 8> row;
    Words<4> matrices;
  } own{};
  if (std::cmp_less(self().lane(), 8 * count)) {
    BankWatch::note("ldmatrix", address, kChunkBytes);
    std::memcpy(&own.row, own_shared(address).read(address, kChunkBytes), kChunkBytes);
  }
  collectively(transpose ? "ldmatrix.trans" : "ldmatrix", own, [=](const Lanes<Load*>& lanes) {
    for (int matrix = 0; matrix < 4; ++matrix) {
      const auto element = [&](int row, int column) {
        return transpose ? lanes[8 * matrix + column]->row[row] : lanes[8 * matrix + row]->row[column];
      };
      for (int lane = 0; lane < kWarpSize; ++lane) {
        lanes[lane]->matrices[matrix] = pair_of(element(lane / 4, lane % 4 * 2), element(lane / 4, lane % 4 * 2 + 1));
      }
    }
  });
  return own.matrices;
}

/// A's registers are its quarters: top left, bottom left, top right, bottom right. B's are its two halves along K,
/// each transposed. The sums are the top half, then the bottom one.
void emulator::mma(Floats<4>& sums, const Words<4>& a, u32 b0, u32 b1, bool bf16) {
  struct Fragments {
    Words<4> a;
    Words<2> b;
    Floats<4>* sums;
  } own{a, {b0, b1}, &sums};
  collectively("mma", own, [bf16](const Lanes<Fragments*>& lanes) {
    std::array<std::array<float, 16>, 16> whole_a;
    std::array<std::array<float, 8>, 16> whole_b;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      for (int half = 0; half < 2; ++half) {
        const int k = lane % 4 * 2 + half;
        for (int i = 0; i < 4; ++i)
          whole_a[lane / 4 + i % 2 * 8][k + i / 2 * 8] = value_of(half_of(lanes[lane]->a[i], half), bf16);
        for (int i = 0; i < 2; ++i) whole_b[k + i * 8][lane / 4] = value_of(half_of(lanes[lane]->b[i], half), bf16);
      }
    }
    for (int row = 0; row < 16; ++row) {
      std::array<float, 8> products{};
      for (int k = 0; k < 16; ++k) {
        for (int column = 0; column < 8; ++column) products[column] += whole_a[row][k] * whole_b[k][column];
      }
      for (int column = 0; column < 8; ++column) {
        (*lanes[row % 8 * 4 + column / 2]->sums)[row / 8 * 2 + column % 2] += products[column];
      }
    }
  });
}

void emulator::mma(Words<2>& sums, const Words<4>& a, u32 b0, u32 b1, bool bf16) {
  Floats<4> wide;
  for (int i = 0; i < 4; ++i) wide[i] = to_float(half_of(sums[i / 2], i % 2));
  mma(wide, a, b0, b1, bf16);
  sums = {to_half_pair(wide[0], wide[1]), to_half_pair(wide[2], wide[3])};
}

}  // namespace gemmtune

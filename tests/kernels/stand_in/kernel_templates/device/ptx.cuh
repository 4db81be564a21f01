// Stands in for device/ptx.cuh on the host. What is only declared here is defined in emulator/ptx.cpp.
#pragma once

#include "kernel_templates/device/basics.hpp"
#include "tests/kernels/stand_in/builtins.hpp"

#pragma GCC visibility push(default)
namespace gemmtune {

namespace emulator {

extern const float* const kHalfValues;  // indexed by their bits

const void* shared_to_read(u32 address, u32 bytes);
void* shared_to_write(u32 address, u32 bytes);
void await_copies(int pending);
Words<4> load_matrices(u32 address, bool transpose, int count);
Half rounded(float value, bool bf16);
void mma(Floats<4>& sums, const Words<4>& a, u32 b0, u32 b1, bool bf16);
void mma(Words<2>& sums, const Words<4>& a, u32 b0, u32 b1, bool bf16);

inline float value_of(Half bits, bool bf16) {
  return bf16 ? __builtin_bit_cast(float, u32{bits} << 16) : kHalfValues[bits];
}

}  // namespace emulator

void sync_block();
void await_stream_order();
bool any_at_barrier(int id, int threads, bool vote);
u64 load_acquiring(const u64* word);
u64 compare_and_swap(u64* word, u64 expected, u64 wanted);
float shuffle_xor(float value, int lane_mask);
u32 shuffle(u32 value, int lane);
float two_to_the(float value);

u32 fma_half_pair(u32 a, u32 b, u32 sum);
u32 shared_base();
void copy_async(u32 address, const void* source, bool present, bool wide);
void commit_copies();

}  // namespace gemmtune
#pragma GCC visibility pop

namespace gemmtune {

#if defined(EMULATED_ARCH) && EMULATED_ARCH < 80
constexpr bool kHasAsyncCopy = false;
#else
constexpr bool kHasAsyncCopy = true;
#endif

inline u32 thread_afresh() { return threadIdx.x; }
inline bool equal_unseen(int a, int b) { return a == b; }

/// A prefetch may not stray either.
inline void prefetch_to_l2(const void* address) {
  [[maybe_unused]] const char byte = *static_cast<const volatile char*>(address);
}

inline float reciprocal(float value) { return 1 / value; }
inline float multiply_add(float a, float b, float c) { return static_cast<float>(double{a} * b + c); }
inline float positive_part(float value) { return value < 0 ? 0 : value; }
inline float smaller_magnitude(float value, float limit) { return smaller(limit, __builtin_fabsf(value)); }

inline u32 pair_of(Half low, Half high) { return low | u32{high} << 16; }
inline Half half_of(u32 pair, int index) { return static_cast<Half>(index == 0 ? pair : pair >> 16); }
inline u32 pick_halves(u32 a, int low, u32 b, int high) { return pair_of(half_of(a, low), half_of(b, high)); }

template <bool BF16 = false>
float to_float(Half value) {
  return emulator::value_of(value, BF16);
}

template <bool BF16 = false>
Half to_half(float value) {
  return emulator::rounded(value, BF16);
}

template <bool BF16 = false>
u32 to_half_pair(float low, float high) {
  return pair_of(to_half<BF16>(low), to_half<BF16>(high));
}

template <bool BF16, class Sums>
void mma_16x8x16(Sums& sums, const Words<4>& a, u32 b0, u32 b1) {
  emulator::mma(sums, a, b0, b1, BF16);
}

template <class T>
T load_shared(u32 address) {
  T value;
  __builtin_memcpy(&value, emulator::shared_to_read(address, sizeof(T)), sizeof(T));
  return value;
}

template <class T>
void store_shared(u32 address, const T& value) {
  __builtin_memcpy(emulator::shared_to_write(address, sizeof(T)), &value, sizeof(T));
}

template <int PENDING>
void await_copies() {
  emulator::await_copies(PENDING);
}

template <bool TRANSPOSE, int COUNT = 4>
Words<COUNT> load_matrices(u32 address) {
  static_assert(COUNT == 4 || (COUNT == 2 && TRANSPOSE));
  const Words<4> all = emulator::load_matrices(address, TRANSPOSE, COUNT);
  Words<COUNT> matrices{};
  for (int i = 0; i < COUNT; ++i) matrices[i] = all[i];
  return matrices;
}

}  // namespace gemmtune

// Types and arithmetic that host and device code share. It includes nothing, since NVRTC has no standard headers.
#pragma once

#ifdef __CUDACC__
#pragma nv_diag_suppress 20168  // the notice that `#pragma unroll 0` is ignored: see kUnrollAuto
#define GT_DEVICE __device__ __forceinline__
#define GT_CONSTEXPR __host__ __device__ __forceinline__ constexpr
#else
#define GT_DEVICE inline
#define GT_CONSTEXPR constexpr
#endif

namespace gemmtune {

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

/// The bits of an fp16 or a bf16 value.
using Half = unsigned short;

constexpr int kHalfBytes = 2;
constexpr int kWarpSize = 32;

/// Operands move in chunks of 16 bytes, the widest load that a thread has.
constexpr int kChunkBytes = 16;
constexpr int kChunk = kChunkBytes / kHalfBytes;

// Values of SMEM.
constexpr int kPlain = 0;
constexpr int kPad = 1;
constexpr int kSwizzle = 2;

// Values of UNROLL and UNROLL_K that aren't factors. Both go straight into `#pragma unroll`, where 0 counts as no
// pragma and the largest int as one with no factor. A merely large factor would take for ever to compile for sm_100.
constexpr int kUnrollAuto = 0;
constexpr int kUnrollFull = 0x7fffffff;

// Values of UNALIGNED.
constexpr int kRepack = 0;
constexpr int kLoadDirectly = 1;

template <class T>
GT_CONSTEXPR T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
GT_CONSTEXPR T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
GT_CONSTEXPR T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
GT_CONSTEXPR T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The largest power of two that divides `value`, up to `limit`.
GT_CONSTEXPR int power_of_two_in(int value, int limit) { return smaller(value & -value, limit); }

template <bool FIRST, class A, class B>
struct TypeIf {
  using Type = A;
};

template <class A, class B>
struct TypeIf<false, A, B> {
  using Type = B;
};

/// `std::conditional_t`
template <bool FIRST, class A, class B>
using Choose = typename TypeIf<FIRST, A, B>::Type;  // NOLINT(readability-redundant-typename): kernels are C++17

/// N values that move between registers and memory in one instruction.
template <class T, int N>
struct alignas(sizeof(T) * N) Vector {
  T values[N];
  GT_CONSTEXPR T& operator[](int i) { return values[i]; }
  GT_CONSTEXPR const T& operator[](int i) const { return values[i]; }
};

template <int N>
using Words = Vector<u32, N>;

template <int N>
using Floats = Vector<float, N>;

}  // namespace gemmtune

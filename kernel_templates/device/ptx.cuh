// One wrapper for each PTX instruction that all families use. Shared memory is addressed by 32-bit offsets.
#pragma once

#include "kernel_templates/device/basics.hpp"

namespace gemmtune {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr bool kHasAsyncCopy = false;
#else
constexpr bool kHasAsyncCopy = true;
#endif

// Ordering

GT_DEVICE void sync_block() { asm volatile("bar.sync 0;" ::: "memory"); }

/// Waits until the kernel before this one in the stream has finished, and lets the one after it start its own
/// set-up. Nothing may touch global memory before this.
GT_DEVICE void await_stream_order() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Waits at named barrier `id` for `threads` threads, and tells whether any of them brought a true `vote`.
GT_DEVICE bool any_at_barrier(int id, int threads, bool vote) {
  u32 any = vote;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; bar.red.or.pred p, %1, %2, p; selp.u32 %0, 1, 0, p; }"
               : "+r"(any)
               : "r"(id), "r"(threads)
               : "memory");
  return any;
}

/// What was written before the value that it reads, by any block, can be read after it.
GT_DEVICE u64 load_acquiring(const u64* word) {
  u64 value;
  asm volatile("ld.acquire.gpu.global.b64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}

/// Returns what the word held. It acquires likewise, and releases all that this thread has written or seen written.
GT_DEVICE u64 compare_and_swap(u64* word, u64 expected, u64 wanted) {
  u64 found;
  asm volatile("atom.acq_rel.gpu.global.cas.b64 %0, [%1], %2, %3;"
               : "=l"(found)
               : "l"(word), "l"(expected), "l"(wanted)
               : "memory");
  return found;
}

/// This thread's index. What follows from it is worked out after this point, rather than before an enclosing loop,
/// where it would take up registers throughout.
GT_DEVICE u32 thread_afresh() {
  u32 thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread % 1024;
}

GT_DEVICE float shuffle_xor(float value, int lane_mask) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(lane_mask));
  return value;
}

/// The `value` of another lane.
GT_DEVICE u32 shuffle(u32 value, int lane) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(lane));
  return value;
}

GT_DEVICE void prefetch_to_l2(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

/// a == b, hidden from the optimiser. Seeing `if (i == pass) use(array[i])`, it would index the array with `pass`,
/// and an array with a run-time index lives in local memory.
GT_DEVICE bool equal_unseen(int a, int b) {
  u32 equal;
  asm("set.eq.u32.s32 %0, %1, %2;" : "=r"(equal) : "r"(a), "r"(b));
  return equal != 0;
}

// fp32 arithmetic

/// These two are right to 22 bits, and take denormal numbers for 0.
GT_DEVICE float two_to_the(float value) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

GT_DEVICE float reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

/// a * b + c with one rounding. Given the choice, the compiler may fuse another product into the sum, and so give two
/// kernels different bits.
GT_DEVICE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }

/// max(value, 0), except that NaN stays NaN.
GT_DEVICE float positive_part(float value) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(value));
  return value;
#else
  return value < 0 ? 0 : value;
#endif
}

/// min(|value|, limit), which is the limit for NaN.
GT_DEVICE float smaller_magnitude(float value, float limit) { return fminf(fabsf(value), limit); }

// fp16 and bf16 values, alone and in pairs

template <bool BF16>
GT_DEVICE float to_float(Half value) {
  float result;
  if constexpr (BF16) {
    asm("mov.b32 %0, {0, %1};" : "=f"(result) : "h"(value));
  } else {
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value));
  }
  return result;
}

/// To the nearest, with ties to even.
template <bool BF16>
GT_DEVICE Half to_half(float value) {
  Half result;
  if constexpr (BF16) {
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result) : "f"(value));
#else
    const u32 bits = __float_as_uint(value);
    result = value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16) % 2) >> 16;
#endif
  } else {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(value));
  }
  return result;
}

GT_DEVICE u32 pair_of(Half low, Half high) {
  u32 pair;
  asm("mov.b32 %0, {%1, %2};" : "=r"(pair) : "h"(low), "h"(high));
  return pair;
}

GT_DEVICE Half half_of(u32 pair, int index) {
  Half low, high;
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(pair));
  return index == 0 ? low : high;
}

/// The pair of half `low` of `a` and half `high` of `b`.
GT_DEVICE u32 pick_halves(u32 a, int low, u32 b, int high) {
  u32 pair;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(pair) : "r"(a), "r"(b), "r"((low ? 0x32 : 0x10) | (high ? 0x7600 : 0x5400)));
  return pair;
}

template <bool BF16>
GT_DEVICE u32 to_half_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
  u32 pair;
  if constexpr (BF16) {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
  }
  return pair;
#else
  return pair_of(to_half<BF16>(low), to_half<BF16>(high));
#endif
}

GT_DEVICE u32 fma_half_pair(u32 a, u32 b, u32 sum) {
  asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

// Shared memory

/// The start of the block's dynamic shared memory. TMA's swizzle needs the alignment.
GT_DEVICE u32 shared_base() {
  extern __shared__ __align__(1024) char shared_memory[];
  return static_cast<u32>(__cvta_generic_to_shared(shared_memory));
}

template <class T>
GT_DEVICE T load_shared(u32 address) {
  return *static_cast<const T*>(__cvta_shared_to_generic(address));
}

template <class T>
GT_DEVICE void store_shared(u32 address, const T& value) {
  *static_cast<T*>(__cvta_shared_to_generic(address)) = value;
}

/// Starts copying an aligned chunk to shared memory. If it isn't `present`, nothing is read and zeros are written.
/// It takes no eviction hint: with one, ptxas 13.0 now and then emits an illegal instruction for sm_90.
/// On a miss, the L2 fetches the 256 bytes around it if `wide`, and 128 otherwise.
GT_DEVICE void copy_async(u32 address, const void* source, bool present, bool wide) {
  if (wide) {
    asm volatile(
        "{ .reg .pred absent; setp.eq.b32 absent, %2, 0; cp.async.cg.shared.global.L2::256B [%0], [%1], 16, absent; }"
        :
        : "r"(address), "l"(source), "r"(int{present})
        : "memory");
  } else {
    asm volatile(
        "{ .reg .pred absent; setp.eq.b32 absent, %2, 0; cp.async.cg.shared.global.L2::128B [%0], [%1], 16, absent; }"
        :
        : "r"(address), "l"(source), "r"(int{present})
        : "memory");
  }
}

GT_DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits until at most PENDING of this thread's committed groups of copies are unfinished.
template <int PENDING>
GT_DEVICE void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// Tensor cores

/// Loads four 8x8 matrices, or two transposed; lane l gives the address of row l % 8 of matrix l / 8.
template <bool TRANSPOSE, int COUNT = 4>
GT_DEVICE Words<COUNT> load_matrices(u32 address) {
  static_assert(COUNT == 4 || (COUNT == 2 && TRANSPOSE));
  Words<COUNT> m;
  if constexpr (COUNT == 2) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                 : "=r"(m[0]), "=r"(m[1])
                 : "r"(address)
                 : "memory");
  } else if constexpr (TRANSPOSE) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(address)
                 : "memory");
  }
  return m;
}

GT_DEVICE void mma_16x8x8(Floats<4>& sums, u32 a0, u32 a1, u32 b) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a0), "r"(a1), "r"(b));
}

GT_DEVICE void mma_16x8x8(Words<2>& sums, u32 a0, u32 a1, u32 b) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%0, %1};"
               : "+r"(sums[0]), "+r"(sums[1])
               : "r"(a0), "r"(a1), "r"(b));
}

/// sums += a * b, in fp32. sm_75 has only the instruction of half the depth, and that for fp16 alone.
template <bool BF16>
GT_DEVICE void mma_16x8x16(Floats<4>& sums, const Words<4>& a, u32 b0, u32 b1) {
#if __CUDA_ARCH__ >= 800
#define GT_MMA(TYPE)                                                                  \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE                 \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (BF16) {
    GT_MMA("bf16");
  } else {
    GT_MMA("f16");
  }
#else
  static_assert(!BF16, "sm_75 has no bf16 tensor cores");
  mma_16x8x8(sums, a[0], a[1], b0);
  mma_16x8x8(sums, a[2], a[3], b1);
#endif
}

/// The same in fp16.
template <bool BF16>
GT_DEVICE void mma_16x8x16(Words<2>& sums, const Words<4>& a, u32 b0, u32 b1) {
  static_assert(!BF16, "bf16 is summed in fp32");
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
               : "+r"(sums[0]), "+r"(sums[1])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
  mma_16x8x8(sums, a[0], a[1], b0);
  mma_16x8x8(sums, a[2], a[3], b1);
#endif
}

}  // namespace gemmtune

// The tuner's own instruments: test data, the reference product and the comparison. They share no arithmetic with
// the templates that they judge. The build puts inputs.hpp in front of this file.
namespace gemmtune {

// Conversions, worked out from a type's fields. The kernels use the hardware's, so a wrong rounding can't pass on both
// sides.

GT_DEVICE int bias_of(Format type) { return (1 << (type.exponent_bits - 1)) - 1; }
GT_DEVICE u32 sign_of(Format type) { return 1U << (type.exponent_bits + type.fraction_bits); }
GT_DEVICE u32 infinity_of(Format type) { return sign_of(type) - (1U << type.fraction_bits); }
GT_DEVICE u32 nan_of(Format type) { return sign_of(type) - 1; }

/// A NaN that no arithmetic produces.
GT_DEVICE u32 guard_of(Format type) { return infinity_of(type) | 1U << (type.fraction_bits - 2) | 0x5a; }

GT_DEVICE float decode(u32 bits, Format type) {
  const u32 magnitude = bits & nan_of(type);
  const u32 widened = magnitude << (23 - type.fraction_bits);
  const float rebias = __uint_as_float((254U - bias_of(type)) << 23);
  const float size =
      magnitude >= infinity_of(type) ? __uint_as_float(widened | 0x7f800000) : __uint_as_float(widened) * rebias;
  return bits == magnitude ? size : -size;
}

/// To the nearest, with ties to even.
GT_DEVICE u32 encode(float value, Format type) {
  if (value != value) return nan_of(type);
  const int exponent = larger<int>(__float_as_uint(fabsf(value)) >> 23, 128 - bias_of(type)) - 127;
  // The leading one of a normal number adds itself to the exponent's field, as does a carry.
  const u32 significand = rintf(ldexpf(fabsf(value), type.fraction_bits - exponent));
  const u32 magnitude = exponent > bias_of(type) ? infinity_of(type)
                                                 : ((exponent + bias_of(type) - 1) << type.fraction_bits) + significand;
  return (value < 0 ? sign_of(type) : 0) | magnitude;
}

GT_DEVICE u32 read_element(const void* matrix, i64 index, Format type) {
  return type.fraction_bits > 15 ? static_cast<const u32*>(matrix)[index] : static_cast<const Half*>(matrix)[index];
}

GT_DEVICE void write_element(void* matrix, i64 index, Format type, u32 bits) {
  if (type.fraction_bits > 15) {
    static_cast<u32*>(matrix)[index] = bits;
  } else {
    static_cast<Half*>(matrix)[index] = bits;
  }
}

GT_DEVICE i64 first_index() { return i64{blockIdx.x} * blockDim.x + threadIdx.x; }
GT_DEVICE i64 index_step() { return i64{gridDim.x} * blockDim.x; }

GT_DEVICE u64 scramble(u64 x) {
  for (int round = 0; round < 3; ++round) x = (x ^ x >> 32) * 0xd6e8feb86659fd93 + 1;
  return x ^ x >> 32;
}

GT_DEVICE float draw(Inputs inputs, u64 bits, bool is_a, i64 depth, i64 k) {
  const float uniform = (bits % (1 << 24) + 1) / float{1 << 24};
  const float another = (bits >> 40) / float{1 << 24};
  switch (inputs) {
    case Inputs::normal:
      return sqrtf(fmaxf(0, -2 * __logf(uniform))) * __sinf(6.2831853f * another);
    case Inputs::integers:
      return static_cast<int>(bits % 5) - 2;
    case Inputs::sparse:  // at most about 4096 products of a sum aren't 0, so it stays far below 2048
      return uniform > fminf(0.5f, 64 * rsqrtf(k)) ? 0 : another < 0.5f ? 1 : -1;
    case Inputs::cancelling:
      return is_a || depth < k / 2 ? 8 : depth < k - k % 2 ? -8 : 0;
    default:
      return __uint_as_float(0x7fffffff);
  }
}

/// Fills `count` elements of A, B or up, which are operands 0 to 2, with NaN in its padding.
extern "C" __global__ void fill_operand(Half* data, Format type, i64 count, i64 width, i64 ld, Inputs inputs,
                                        int operand, bool k_major, i64 k, float scale) {
  for (i64 i = first_index(); i < count; i += index_step()) {
    const float value = draw(inputs, scramble(4 * i + operand), operand == 0, k_major ? i % ld : i / ld % k, k);
    data[i] = i % ld < width ? encode(scale * value, type) : nan_of(type);
  }
}

GT_DEVICE float old_c(i64 index) { return static_cast<int>(scramble(~index) % 9) - 4; }

GT_DEVICE float bias_at(int product, i64 column) {
  return static_cast<int>(scramble(2 * column + product) % 17) / 4.0f - 2;
}

extern "C" __global__ void fill_bias(Half* bias, Format type, i64 n, int product) {
  for (i64 i = first_index(); i < n; i += index_step()) bias[i] = encode(bias_at(product, i), type);
}

/// By CUDA's own functions, which the kernels don't use; the ROUGH ones are its quickest.
template <bool ROUGH = false>
GT_DEVICE float activated(float x, Activation activation) {
  switch (activation) {
    case Activation::relu:
      return x < 0 ? 0 : x;
    case Activation::gelu:
      return x / 2 * (1 + erff(x * 0.70710678f));
    case Activation::gelu_tanh:
      return x / 2 * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x)));
    case Activation::silu:
      return ROUGH ? __fdividef(x, 1 + __expf(-x)) : x / (1 + expf(-x));
    default:
      return x;
  }
}

/// Which element of C, as row * n + column, lies at `offset` from its start; -1 for padding and guard bands.
GT_DEVICE i64 element_at(i64 offset, i64 m, i64 n, i64 ldc) {
  return offset >= 0 && offset / ldc < m && offset % ldc < n ? offset / ldc * n + offset % ldc : -1;
}

/// C gets NaN, so that an element which isn't written shows, or small integers if it is the residual.
extern "C" __global__ void fill_c(void* c, Format type, i64 m, i64 n, i64 ldc, Guards guards, bool poison) {
  for (i64 i = first_index() - guards.before; i < m * ldc + guards.after; i += index_step()) {
    const i64 element = element_at(i, m, n, ldc);
    write_element(c, i, type, element < 0 ? guard_of(type) : poison ? nan_of(type) : encode(old_c(element), type));
  }
}

/// product = op(A) * op(B) in fp64, for a span of its 64 x 64 tiles and of K. A block of 16 x 16 threads takes a tile
/// at a time. Between spans of K, the sums wait in `carried`. Tiles past the first product's are those of a batch.
extern "C" __global__ void reference(float* product, Format type, const Half* a, i64 a_row_step, i64 a_k_step,
                                     const Half* b, i64 b_column_step, i64 b_k_step, i64 m, i64 n, i64 k, Span tiles,
                                     Span depths, double* carried, i64 a_stride, i64 b_stride) {
  __shared__ double from_a[16][65], from_b[16][65];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  const i64 across = (n + 63) / 64, down = (m + 63) / 64;
  for (i64 tile = tiles.begin + blockIdx.x; tile < tiles.end; tile += gridDim.x) {
    const i64 item = tile / across / down, top = tile / across % down * 64, left = tile % across * 64;
    const i64 kept = ((tile - tiles.begin) * blockDim.x + threadIdx.x) * 16;
    double sums[4][4];
#pragma unroll
    for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] = depths.begin > 0 ? carried[kept + i] : 0;
    for (i64 depth = depths.begin; depth < depths.end; depth += 16) {
      __syncthreads();
      for (int i = y; i < 64; i += 16) {
        const bool inside = depth + x < k;
        from_a[x][i] = inside && top + i < m
                           ? decode(a[item * a_stride + (top + i) * a_row_step + (depth + x) * a_k_step], type)
                           : 0;
        from_b[x][i] = inside && left + i < n
                           ? decode(b[item * b_stride + (left + i) * b_column_step + (depth + x) * b_k_step], type)
                           : 0;
      }
      __syncthreads();
      for (int d = 0; d < 16; ++d) {
#pragma unroll
        for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += from_a[d][y + i / 4 * 16] * from_b[d][x + i % 4 * 16];
      }
    }
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      const i64 row = top + y + i / 4 * 16, column = left + x + i % 4 * 16;
      if (depths.end < k) carried[kept + i] = sums[i / 4][i % 4];
      if (row < m && column < n) product[(item * m + row) * n + column] = sums[i / 4][i % 4];
    }
  }
}

GT_DEVICE void add_findings(Findings& all, const Findings& some) {
  if (some.checksum != 0) atomicAdd(&all.checksum, some.checksum);
  if (some.stray > 0) atomicAdd(&all.stray, some.stray), atomicMin(&all.first_stray, some.first_stray);
  if (some.wrong == 0) return;
  atomicAdd(&all.wrong, some.wrong), atomicAdd(&all.not_numbers, some.not_numbers);
  atomicMin(&all.first_wrong, some.first_wrong), atomicMax(&all.last_wrong, some.last_wrong);
  atomicMin(&all.first_column, some.first_column), atomicMax(&all.last_column, some.last_column);
  // Positive floats are in the order of their bits.
  atomicMax(reinterpret_cast<int*>(&all.largest_error), __float_as_int(some.largest_error));
}

/// What an element of C should be, and the least and the most that it may be.
struct Expectation {
  float value;
  float least;
  float most;
};

/// `products` has the first product's m * n sums, and then any second's. Each item has a bias of its own.
GT_DEVICE Expectation expect(const float* products, i64 element, i64 item, i64 m, i64 n, const Formula& formula,
                             Tolerance tolerance, Format type) {
  const auto linear = [&](int product) {
    return (formula.alpha == 0 ? 0 : formula.alpha * products[product * m * n + element]) +
           (formula.biased ? bias_at(product, item * n + element % n) : 0);
  };
  const float gate = activated(linear(0), formula.activation);
  const float up = formula.gated ? linear(1) : 1;
  const float exact = gate * up + (formula.beta == 0 ? 0 : formula.beta * old_c(element));
  // Smooth activations are approximated, here too, and a gate's product is rounded in fp32.
  const bool is_inexact = formula.gated || formula.activation > Activation::relu;
  const float slack = is_inexact ? 0x1p-18f * (1 + fabsf(gate)) * (1 + fabsf(up)) : 0;
  if (tolerance.relative == 0) {
    const auto rounded = [&](float value) { return decode(encode(value, type), type); };
    return {rounded(exact), rounded(exact - slack), rounded(exact + slack)};
  }
  const float steepest = formula.activation > Activation::relu ? 1.13f : 1;
  const float error = slack + tolerance.relative * fabsf(exact) +
                      tolerance.absolute * (steepest * fabsf(up) + (formula.gated ? fabsf(gate) : 0));
  return {exact, exact - error, exact + error};
}

/// A NaN is never right. `items` has the item of each row, or is null.
extern "C" __global__ void compare(Findings* findings, const void* c, Format type, const float* products, i64 m, i64 n,
                                   i64 ldc, Guards guards, Formula formula, Tolerance tolerance, const int* items,
                                   i64 explain) {
  Findings mine;
  for (i64 i = first_index() - guards.before; i < m * ldc + guards.after; i += index_step()) {
    const i64 element = element_at(i, m, n, ldc);
    const u32 bits = read_element(c, i, type);
    if (element < 0) {
      if (bits != guard_of(type)) ++mine.stray, mine.first_stray = smaller<u64>(mine.first_stray, i + guards.before);
      continue;
    }
    const auto [expected, least, most] =
        expect(products, element, items ? items[element / n] : 0, m, n, formula, tolerance, type);
    const float got = decode(bits, type);
    if (!(got >= least && got <= most)) {
      ++mine.wrong;
      mine.not_numbers += got != got;
      mine.first_wrong = smaller<u64>(mine.first_wrong, element);
      mine.last_wrong = element;
      mine.first_column = smaller<u64>(mine.first_column, element % n);
      mine.last_column = larger<u64>(mine.last_column, element % n);
      mine.largest_error = fmaxf(mine.largest_error, fabsf(got - expected));
    }
    if (element == explain) findings->got = got, findings->expected = expected;
    mine.checksum += scramble(scramble(element) + bits);
  }
  add_findings(*findings, mine);
}

/// Stands for whatever a program does between two GEMMs.
extern "C" __global__ void separator() {}

/// Watches the GPU's wall clock for a while. A jump means that it ran another process's work meanwhile.
extern "C" __global__ void watch_clock(u64* longest_jump_ns, u64 duration_ns) {
  const auto now = [] {
    u64 nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
  };
  u64 longest = 0;
  for (u64 start = now(), last = start; last - start < duration_ns;) {
    const u64 time = now();
    longest = larger(longest, time - last);
    last = time;
  }
  *longest_jump_ns = longest;
}

/// Each SM counts its own cycles, so this is launched on all of them, for the first to answer.
extern "C" __global__ void count_cycles(u64* cycles) {
  u32 sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  if (sm == 0 && threadIdx.x == 0) *cycles = clock64();
}

/// Each warp does eight multiplies of 16 x 8 x 16 in a round, which wait for no other.
extern "C" __global__ void multiply_flat_out(float* never_written, int rounds) {
  float sums[8][4];
#pragma unroll
  for (int i = 0; i < 32; ++i)
    sums[i / 4][i % 4] = static_cast<float>(threadIdx.x >> (16 + i / 4));  // zeros, but no two alike to the compiler
  const u32 operand = threadIdx.x >> 16;
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (auto& sum : sums) {
#if __CUDA_ARCH__ >= 800
      asm volatile(
          "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};"
          : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
          : "r"(operand));
#else
      for (int half = 0; half < 2; ++half) {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
                     : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                     : "r"(operand));
      }
#endif
    }
  }
  float total = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) total += sums[i][0] * (i + 1);
  if (total != 0) *never_written = total;
}

/// Reads zeros from the L2, or through it.
extern "C" __global__ void read_flat_out(Words<4>* zeros, i64 count, int passes) {
  u32 seen = 0;
  for (int pass = 0; pass < passes; ++pass) {
#pragma unroll 4
    for (i64 i = first_index(); i < count; i += index_step()) {
      u32 words[4];
      asm volatile("ld.global.cg.v4.u32 {%0,%1,%2,%3}, [%4];"
                   : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                   : "l"(zeros + i));
      seen |= words[0] | words[1] | words[2] | words[3];
    }
  }
  if (seen != 0) zeros[0][0] = 0;
}

/// Pushes everything else out of the L2 by reading zeros. Writing would leave lines for the next kernel to write back.
extern "C" __global__ void evict_l2(Words<4>* zeros, i64 count) {
  for (i64 i = first_index(); i < count; i += index_step()) {
    if (zeros[i][0] != 0) zeros[i][0] = 0;
  }
}

}  // namespace gemmtune

// An epilogue as a kernel of its own, which follows cuBLAS's product where cuBLASLt can't fuse it. It is timed and
// never checked, so it is written for speed, as a framework's would be. The build puts probes.cu in front of this file.
namespace gemmtune {

template <bool BF16>
GT_DEVICE float widen(float value) {
  return value;
}

template <bool BF16>
GT_DEVICE float widen(Half value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value));
  return BF16 ? __uint_as_float(u32{value} << 16) : result;
}

template <bool BF16>
GT_DEVICE void narrow(float& to, float value) {
  to = value;
}

template <bool BF16>
GT_DEVICE void narrow(Half& to, float value) {
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to) : "f"(value));
  if (BF16) to = (__float_as_uint(value) + 0x8000) >> 16;
}

template <int N>
GT_DEVICE void activate_all(float (&values)[N], Activation activation) {
#pragma unroll
  for (int number = 1; number <= static_cast<int>(Activation::silu); ++number) {
    const auto each = static_cast<Activation>(number);
    if (each != activation) continue;
    for (float& value : values) value = activated<true>(value, each);
  }
}

template <class Element, int N, bool BF16>
GT_DEVICE void finish_run(const Unfused& job, i64 row, int column) {
  using Run = Vector<Element, N>;
  const Formula& formula = job.formula;
  const Element* products = static_cast<const Element*>(job.products) + row * job.products_ld + column;
  const i64 at = row * job.ldc + column;
  Run sums[2];
  Run c;
  sums[0] = *reinterpret_cast<const Run*>(products);
  if (formula.gated) sums[1] = *reinterpret_cast<const Run*>(products + job.n);
  if (formula.beta != 0) c = *reinterpret_cast<const Run*>(static_cast<const Element*>(job.residual) + at);

  const auto linear = [&](int product, float(&values)[N]) {
    for (int i = 0; i < N; ++i) values[i] = widen<BF16>(sums[product][i]);
    if (!formula.biased) return;
    const auto bias = *reinterpret_cast<const Vector<Half, N>*>(job.bias + product * job.n + column);
    for (int i = 0; i < N; ++i) values[i] += widen<BF16>(bias[i]);
  };
  float values[N];
  linear(0, values);
  activate_all(values, formula.activation);
  if (formula.gated) {
    float up[N];
    linear(1, up);
    for (int i = 0; i < N; ++i) values[i] *= up[i];
  }
  if (formula.beta != 0) {
    for (int i = 0; i < N; ++i) values[i] += formula.beta * widen<BF16>(c[i]);
  }
  for (int i = 0; i < N; ++i) narrow<BF16>(c[i], values[i]);
  *reinterpret_cast<Run*>(static_cast<Element*>(job.c) + at) = c;
}

/// A thread strides through C without dividing.
template <class Element, int N, bool BF16 = false>
GT_DEVICE void finish_runs(const Unfused& job) {
  const u32 runs = job.n / N, first = first_index(), stride = index_step();
  const u32 down = stride / runs, across = stride % runs;
  for (u32 row = first / runs, run = first % runs; row < job.m;) {
    finish_run<Element, N, BF16>(job, row, run * N);
    run += across;
    row += down + (run >= runs);
    if (run >= runs) run -= runs;
  }
}

/// Off the usual path, bf16 passes for fp16, which takes as long.
extern "C" __global__ void __launch_bounds__(256, 4) finish(const Unfused job) {
  if (job.f32) return job.aligned ? finish_runs<float, 4>(job) : finish_runs<float, 1>(job);
  if (!job.aligned) return finish_runs<Half, 1>(job);
  job.bf16 ? finish_runs<Half, kChunk, true>(job) : finish_runs<Half, kChunk>(job);
}

}  // namespace gemmtune

// Stands in for cuBLAS's products. It takes a call that means what one of gemmtune's does, if gemmtune was measured to
// be faster, and passes on any other untouched: a wrong one too, for cuBLAS to refuse.
#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <utility>

#include "runtime/preload/host.hpp"
#include "runtime/preload/passing_on.hpp"

namespace gemmtune::cublas {
namespace {

/// A column-major call on its way to the library. Each step returns null, or why the call must be passed on.
class Offer {
 public:
  gemmtune_problem problem{
      .size = sizeof problem, .order = GEMMTUNE_COL_MAJOR, .invariant = drop_in::is_invariant() ? 1 : 0};
  gemmtune_arguments arguments{.size = sizeof arguments};
  double saved_us = 0;

  const char* read_types(int a, int b, int c, int compute) {
    constexpr int kFirstFastF32 = 74;  // these only allow fp32 operands to be narrowed
    constexpr int kLastFastF32 = 77;
    const bool sums_in_f32 = compute == kComputeF32 || (compute >= kFirstFastF32 && compute <= kLastFastF32);
    const bool sums_in_f16 = compute == kComputeF16 && a == kF16 && c == kF16;
    if ((a != kF16 && a != kBf16) || b != a || (c != a && c != kF32) || !(sums_in_f32 || sums_in_f16))
      return kOtherTypes;
    problem.dtype = a == kF16 ? GEMMTUNE_F16 : GEMMTUNE_BF16;
    problem.out_dtype = c == kF32 ? GEMMTUNE_F32 : problem.dtype;
    problem.accumulate = sums_in_f16 ? GEMMTUNE_ACCUMULATE_F16 : GEMMTUNE_ACCUMULATE_F32;
    return nullptr;
  }

  /// After the types, the sizes and the matrices. The scalars are on the host.
  const char* compare(int trans_a, int trans_b, const void* alpha, const void* beta, gemmtune_rival rival) {
    if (alpha == nullptr || beta == nullptr || std::min(trans_a, trans_b) < 0 || std::max(trans_a, trans_b) > 2 ||
        std::min({problem.m, problem.n, problem.k, problem.lda, problem.ldb, problem.ldc}) <= 0)
      return kNoProduct;
    problem.trans_a = trans_a == 0 ? GEMMTUNE_NO_TRANS : GEMMTUNE_TRANS;
    problem.trans_b = trans_b == 0 ? GEMMTUNE_NO_TRANS : GEMMTUNE_TRANS;
    arguments.alpha = scalar(alpha);
    arguments.beta = scalar(beta);
    if (arguments.alpha == 0) return kNoProduct;
    // cuBLASLt adds C before the activation, and gemmtune after.
    if (arguments.beta != 0 && (problem.epilogue & ~GEMMTUNE_BIAS) != 0) return kOtherOption;
    if (arguments.beta != 0) problem.epilogue |= GEMMTUNE_RESIDUAL;
    const auto bits = [](const void* data) { return reinterpret_cast<std::uintptr_t>(data); };
    if ((bits(arguments.a) | bits(arguments.b) | bits(arguments.c)) % 16 != 0) problem.alignment = 2;
    if (const char* why_not = look_at_strides()) return why_not;
    // No winner was timed on a call whose addends alone are unaligned.
    const std::uintptr_t addends = bits(arguments.bias) | (arguments.beta != 0 ? bits(arguments.residual) : 0);
    if (problem.alignment == 0 && addends % 16 != 0 && problem.invariant == 0) return kOtherOption;
    if (problem.invariant != 0) problem.accumulate = GEMMTUNE_ACCUMULATE_F32;
    return drop_in::compare(problem, rival, saved_us);
  }

  /// A caller who names an algorithm may have tuned it.
  [[nodiscard]] bool must_leave(int algorithm) const {
    constexpr int kDefaultWithTensorCores = 99;
    return algorithm != -1 && algorithm != kDefaultWithTensorCores && problem.invariant == 0;
  }

  /// False if there is no product in it.
  bool read_batch(int count, std::int64_t a, std::int64_t b, std::int64_t c) {
    problem.batch = count;
    if (count > 1) std::tie(arguments.stride_a, arguments.stride_b, arguments.stride_c) = std::tuple(a, b, c);
    return count > 0;
  }

 private:
  const char* look_at_strides() {
    if (problem.batch <= 1) return nullptr;
    for (const auto& [stride, ld] : {std::pair(arguments.stride_a, problem.lda),
                                     {arguments.stride_b, problem.ldb},
                                     {arguments.stride_c, problem.ldc}}) {
      if (stride < 0) return kOtherOption;
      if (stride == 0 && problem.invariant == 0) return kSharedMatrix;
      if (stride % 8 != 0 && ld % 8 == 0) problem.alignment = 2;
    }
    return nullptr;
  }

  /// Under fp16 sums the scalars are fp16 too.
  [[nodiscard]] float scalar(const void* value) const {
    if (problem.accumulate == GEMMTUNE_ACCUMULATE_F32) return *static_cast<const float*>(value);
    const std::uint32_t half = *static_cast<const std::uint16_t*>(value);
    const std::uint32_t bits = (half & 0x8000) << 16 | (half & 0x7fff) << 13;
    return (half & 0x7c00) == 0x7c00 ? std::bit_cast<float>(bits | 0x7f80'0000) : std::bit_cast<float>(bits) * 0x1p112F;
  }
};

const char* take_blas(Offer& offer, const Callee& callee, void* handle, int trans_a, int trans_b, const void* alpha,
                      const void* beta) {
  constexpr int kPedanticMath = 2;
  int pointer_mode = 0;
  int math_mode = 0;
  if (callee.get_pointer_mode(handle, &pointer_mode) != kSuccess ||
      callee.get_math_mode(handle, &math_mode) != kSuccess ||
      callee.get_stream(handle, &offer.arguments.stream) != kSuccess)
    return kNoProduct;
  if (pointer_mode != 0) return kScalarsOnDevice;
  if (math_mode % 4 == kPedanticMath) return kOtherOption;
  if (const char* why_not = offer.compare(trans_a, trans_b, alpha, beta, GEMMTUNE_CUBLAS)) return why_not;
  return drop_in::run(offer.problem, offer.arguments);
}

Offer blas_offer(int m, int n, int k, const void* a, int lda, const void* b, int ldb, void* c, int ldc) {
  Offer offer;
  std::tie(offer.problem.m, offer.problem.n, offer.problem.k) = std::tuple(m, n, k);
  std::tie(offer.problem.lda, offer.problem.ldb, offer.problem.ldc) = std::tuple(lda, ldb, ldc);
  std::tie(offer.arguments.a, offer.arguments.b, offer.arguments.c) = std::tuple(a, b, c);
  return offer;
}

/// A descriptor of cuBLASLt's. An attribute that can't be read is all ones, which no call that is taken has.
struct Descriptor {
  GetAttribute* get;
  void* handle;

  template <class T = std::int32_t>
  [[nodiscard]] T read(int attribute) const {
    T value{};
    std::size_t written = 0;
    return get(handle, attribute, &value, sizeof value, &written) == kSuccess ? value : static_cast<T>(-1);
  }
};

struct Layout : Descriptor {
  int type = read(0);
  std::int64_t rows = read<std::int64_t>(2);
  std::int64_t columns = read<std::int64_t>(3);
  std::int64_t ld = read<std::int64_t>(4);

  [[nodiscard]] int batch() const { return read(5); }
  [[nodiscard]] std::int64_t stride() const { return read<std::int64_t>(6); }

  /// Column-major, and so many matrices by strides rather than by pointers, which only a newer cuBLASLt has.
  [[nodiscard]] bool is_plain(int count) const {
    return read(1) == 0 && batch() == count && (count == 1 || read(8) <= 0);
  }
};

enum ProductAttribute : std::uint8_t {
  kCompute = 0,
  kScaleType = 1,
  kPointerMode = 2,
  kTransA = 3,
  kTransB = 4,
  kTransC = 5,
  kFill = 6,
  kEpilogue = 7,
  kBias = 8,
  kBiasStride = 10,
  kSmCount = 15,
  kFirstScale = 17,
  kAmax = 21,
  kBiasType = 26
};

const char* read_epilogue(const Descriptor& product, Offer& offer) {
  const int steps = product.read(kEpilogue);
  int known = steps == 1 ? 1 : 0;  // which stands for none
  for (const auto& [theirs, ours] :
       {std::pair<int, gemmtune_epilogue>(2, GEMMTUNE_RELU), {4, GEMMTUNE_BIAS}, {32, GEMMTUNE_GELU_TANH}}) {
    known |= steps & theirs;
    if ((steps & theirs) != 0) offer.problem.epilogue |= ours;
  }
  if (known != steps) return kOtherOption;
  if ((offer.problem.epilogue & GEMMTUNE_BIAS) == 0) return nullptr;
  offer.arguments.bias = std::bit_cast<const void*>(product.read<std::uintptr_t>(kBias));
  if (offer.problem.batch > 1) offer.arguments.stride_bias = product.read<std::int64_t>(kBiasStride);
  const int type = product.read(kBiasType);  // by default, that of D
  const bool has_type_of_a = type == -1 ? offer.problem.out_dtype == offer.problem.dtype
                                        : type == (offer.problem.dtype == GEMMTUNE_F16 ? kF16 : kBf16);
  return has_type_of_a ? nullptr : kOtherTypes;
}

bool has_other_options(const Descriptor& product) {
  constexpr int kFull = 2;
  bool any = product.read(kTransC) != 0 || product.read(kFill) != kFull || product.read(kSmCount) != 0;
  for (int pointer = kFirstScale; pointer <= kAmax; ++pointer) any = any || product.read<std::uintptr_t>(pointer) != 0;
  return any;
}

/// What few calls have is looked at last, since a call that is passed on should cost little.
const char* take_lt(Offer& offer, const Callee& callee, void* product_handle, const std::array<void*, 4>& layouts,
                    const void* alpha, const void* beta) {
  if (product_handle == nullptr || std::ranges::count(layouts, nullptr) > 0) return kNoProduct;
  const Descriptor product{callee.get_of_product, product_handle};
  const Layout a{{callee.get_of_layout, layouts[0]}};
  const Layout b{{callee.get_of_layout, layouts[1]}};
  const Layout d{{callee.get_of_layout, layouts[3]}};
  const int compute = product.read(kCompute);
  if (const char* why_not = offer.read_types(a.type, b.type, d.type, compute)) return why_not;
  if (product.read(kScaleType) != (compute == kComputeF16 ? kF16 : kF32)) return kOtherTypes;
  if (product.read(kPointerMode) != 0) return kScalarsOnDevice;
  const int batch = d.batch();
  if (!d.is_plain(batch)) return kOtherOption;
  if (batch != 1 && !offer.read_batch(batch, a.stride(), b.stride(), d.stride())) return kNoProduct;
  if (const char* why_not = read_epilogue(product, offer)) return why_not;

  const int trans_a = product.read(kTransA);
  const int trans_b = product.read(kTransB);
  const auto [m, k] = trans_a == 0 ? std::pair(a.rows, a.columns) : std::pair(a.columns, a.rows);
  const auto [depth, n] = trans_b == 0 ? std::pair(b.rows, b.columns) : std::pair(b.columns, b.rows);
  if (m != d.rows || n != d.columns || depth != k) return kNoProduct;
  gemmtune_problem& problem = offer.problem;
  std::tie(problem.m, problem.n, problem.k, problem.lda, problem.ldb, problem.ldc) =
      std::tuple(m, n, k, a.ld, b.ld, d.ld);
  if (const char* why_not = offer.compare(trans_a, trans_b, alpha, beta, drop_in::rival_of_lt_callers()))
    return why_not;

  const Layout c{{callee.get_of_layout, layouts[2]}};
  if (!a.is_plain(batch) || !b.is_plain(batch) || !c.is_plain(batch) || c.type != d.type || has_other_options(product))
    return kOtherOption;
  if (c.rows != m || c.columns != n || c.ld < m || (offer.arguments.beta != 0 && offer.arguments.residual == nullptr))
    return kNoProduct;
  offer.arguments.residual_ld = c.ld;
  if (batch > 1) offer.arguments.stride_residual = c.stride();
  if (offer.arguments.beta == 0)
    std::tie(offer.arguments.residual, offer.arguments.residual_ld) = std::tuple(nullptr, 0);
  return drop_in::run(problem, offer.arguments);
}

/// `take` tries the call, and returns null or why not.
template <class Function, class Take, class... Arguments>
Status take_or_pass_on(const Callee& callee, Offer offer, const Take& take, Arguments... arguments) {
  const bool is_offered = callee.function != nullptr && is_from_program(callee);
  const char* why_not = is_offered ? take(offer) : kNoProduct;
  if (why_not != nullptr) return pass_on<Function>(callee, why_not, arguments...);
  drop_in::note(nullptr, offer.saved_us);
  return kSuccess;
}

}  // namespace
}  // namespace gemmtune::cublas

using namespace gemmtune::cublas;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-identifier-naming, readability-function-size): the names and the parameters are cuBLAS's
Status cublasGemmEx(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha, const void* a,
                    int a_type, int lda, const void* b, int b_type, int ldb, const void* beta, void* c, int c_type,
                    int ldc, int compute, int algorithm) {
  const Callee callee = callee_of("cublasGemmEx", __builtin_return_address(0));
  const auto take = [&](Offer& offer) {
    if (const char* why_not = offer.read_types(a_type, b_type, c_type, compute)) return why_not;
    if (offer.must_leave(algorithm)) return kOtherOption;
    return take_blas(offer, callee, handle, trans_a, trans_b, alpha, beta);
  };
  return take_or_pass_on<GemmEx>(callee, blas_offer(m, n, k, a, lda, b, ldb, c, ldc), take, handle, trans_a, trans_b, m,
                                 n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, compute, algorithm);
}

Status cublasGemmStridedBatchedEx(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                                  const void* a, int a_type, int lda, std::int64_t a_stride, const void* b, int b_type,
                                  int ldb, std::int64_t b_stride, const void* beta, void* c, int c_type, int ldc,
                                  std::int64_t c_stride, int batch, int compute, int algorithm) {
  const Callee callee = callee_of("cublasGemmStridedBatchedEx", __builtin_return_address(0));
  const auto take = [&](Offer& offer) {
    if (const char* why_not = offer.read_types(a_type, b_type, c_type, compute)) return why_not;
    if (offer.must_leave(algorithm)) return kOtherOption;
    if (!offer.read_batch(batch, a_stride, b_stride, c_stride)) return kNoProduct;
    return take_blas(offer, callee, handle, trans_a, trans_b, alpha, beta);
  };
  return take_or_pass_on<BatchedGemmEx>(callee, blas_offer(m, n, k, a, lda, b, ldb, c, ldc), take, handle, trans_a,
                                        trans_b, m, n, k, alpha, a, a_type, lda, a_stride, b, b_type, ldb, b_stride,
                                        beta, c, c_type, ldc, c_stride, batch, compute, algorithm);
}

Status cublasHgemm(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha, const void* a,
                   int lda, const void* b, int ldb, const void* beta, void* c, int ldc) {
  const Callee callee = callee_of("cublasHgemm", __builtin_return_address(0));
  const auto take = [&](Offer& offer) {
    offer.read_types(kF16, kF16, kF16, kComputeF16);
    return take_blas(offer, callee, handle, trans_a, trans_b, alpha, beta);
  };
  return take_or_pass_on<Hgemm>(callee, blas_offer(m, n, k, a, lda, b, ldb, c, ldc), take, handle, trans_a, trans_b, m,
                                n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

Status cublasHgemmStridedBatched(void* handle, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                                 const void* a, int lda, std::int64_t a_stride, const void* b, int ldb,
                                 std::int64_t b_stride, const void* beta, void* c, int ldc, std::int64_t c_stride,
                                 int batch) {
  const Callee callee = callee_of("cublasHgemmStridedBatched", __builtin_return_address(0));
  const auto take = [&](Offer& offer) {
    offer.read_types(kF16, kF16, kF16, kComputeF16);
    if (!offer.read_batch(batch, a_stride, b_stride, c_stride)) return kNoProduct;
    return take_blas(offer, callee, handle, trans_a, trans_b, alpha, beta);
  };
  return take_or_pass_on<BatchedHgemm>(callee, blas_offer(m, n, k, a, lda, b, ldb, c, ldc), take, handle, trans_a,
                                       trans_b, m, n, k, alpha, a, lda, a_stride, b, ldb, b_stride, beta, c, ldc,
                                       c_stride, batch);
}

Status cublasLtMatmul(void* handle, void* product, const void* alpha, const void* a, void* a_layout, const void* b,
                      void* b_layout, const void* beta, const void* c, void* c_layout, void* d, void* d_layout,
                      const void* algorithm, void* workspace, std::size_t workspace_bytes, void* stream) {
  const Callee callee = callee_of("cublasLtMatmul", __builtin_return_address(0));
  const auto take = [&](Offer& offer) {
    offer.arguments.stream = stream;
    offer.arguments.residual = c;
    return take_lt(offer, callee, product, {a_layout, b_layout, c_layout, d_layout}, alpha, beta);
  };
  return take_or_pass_on<LtMatmul>(callee, blas_offer(0, 0, 0, a, 0, b, 0, d, 0), take, handle, product, alpha, a,
                                   a_layout, b, b_layout, beta, c, c_layout, d, d_layout, algorithm, workspace,
                                   workspace_bytes, stream);
}
// NOLINTEND(readability-identifier-naming, readability-function-size)

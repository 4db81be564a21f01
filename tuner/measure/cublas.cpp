#include "tuner/measure/cublas.hpp"

#include <dlfcn.h>

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include <cmath>
#include <map>
#include <utility>
#include "kernel_templates/device/schedule.hpp"
#include "kernel_templates/items.hpp"
#include "tuner/measure/power_limit.hpp"
#include "tuner/measure/statistics.hpp"
#include "tuner/measure/yardstick.hpp"

namespace gemmtune {
namespace {

// cuBLAS's headers needn't be installed, so its constants are repeated here. It is column-major, and so gets the
// transposed product: B first, then A.
constexpr int kFloat32 = 0;
constexpr int kFloat16 = 2;
constexpr int kBfloat16 = 14;
constexpr int kCompute16 = 64;
constexpr int kCompute32 = 68;
constexpr int kDefaultAlgorithm = -1;
constexpr int kTransposeFirst = 3;
constexpr int kTransposeSecond = 4;
constexpr int kBatchCount = 5;
constexpr int kBatchStride = 6;
constexpr int kEpilogue = 7;
constexpr int kBiasPointer = 8;
constexpr int kWorkspaceLimit = 1;
constexpr unsigned kRelu = 2;
constexpr unsigned kBias = 4;
constexpr unsigned kGelu = 32;

constexpr std::size_t kWorkspaceBytes = 32 << 20;  // what NVIDIA recommends for Hopper
constexpr int kMostSuggestions = 64;

struct Suggestion {
  std::array<std::uint64_t, 8> algorithm;
  std::array<std::uint64_t, 4> rest;
};

/// 1 and 0, in the type that the sums have.
struct Scaling {
  int compute;
  int type;
  std::uint32_t one;
  std::uint32_t zero = 0;

  [[nodiscard]] const std::uint32_t* beta(const Call& call) const { return call.beta != 0 ? &one : &zero; }
};

Scaling scaling_for(const Problem& problem) {
  return problem.accumulate == Accumulate::f16 ? Scaling{kCompute16, kFloat16, 0x3c00}
                                               : Scaling{kCompute32, kFloat32, 0x3f800000};
}

int data_type(Dtype dtype) { return std::array{kFloat16, kBfloat16, kFloat32}.at(static_cast<std::size_t>(dtype)); }

int operation(bool transposed) { return transposed ? 1 : 0; }

/// The part of a problem that cuBLAS itself runs. A gate's weights count as stacked into one matrix.
Problem own_part(Problem problem) {
  if (cublas_way(problem) != CublasWay::unfused) return problem;
  if (!problem.trans_b() && problem.ldb < problem.columns()) problem.ldb *= problem.products();
  problem.ldc *= problem.products();
  problem.n = problem.columns();
  return problem.with(Epilogue::none);
}

}  // namespace

template <class... Arguments>
int Cublas::attempt(const char* name, Arguments... arguments) const {
  void* function = dlsym(library_, name);
  if (function == nullptr) throw Error(fmt::format("cuBLAS has no {}", name));
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments>
void Cublas::call(const char* name, Arguments... arguments) const {
  if (const int status = attempt(name, arguments...))
    throw Error(fmt::format("{} failed with status {}", name, status));
}

std::unique_ptr<Cublas> Cublas::load(const std::filesystem::path& folder, const CudaDevice& device) {
  for (int major = cuda::Library::get().version() / 1000; major >= cuda::kOldestDriver / 1000; --major) {
    const std::filesystem::path name = fmt::format("libcublas.so.{}", major);
    for (const auto& path : {folder / name, name}) {
      if (void* library = dlopen(path.c_str(), RTLD_NOW)) return std::make_unique<Cublas>(library, device);
    }
  }
  return nullptr;
}

Cublas::Cublas(void* library, const CudaDevice& device)
    : library_(library), device_(device), workspace_(allocate<char>(kWorkspaceBytes)) {
  call("cublasCreate_v2", &handle_);
  call("cublasSetStream_v2", handle_, device.stream());
  call("cublasSetWorkspace_v2", handle_, workspace_.get(), kWorkspaceBytes);
  call("cublasLtCreate", &lt_handle_);
}

/// `multiply` takes calls of the problem's `own_part`.
Contender Cublas::finished(const Contender& multiply, const Timer& timer) const {
  if (cublas_way(timer.problem()) != CublasWay::unfused) return multiply;
  return [this, multiply, product = own_part(timer.problem()), room = timer.room_for_products()](const Call& c) {
    const Problem& p = c.problem;
    multiply({product, 1, c.a, c.b, 0, room, {}, stacked_strides(product), c.group_ends});
    const std::int64_t rows = all_of_c(p).lines;
    device_.probe("finish", rows * p.n / kQuad + 2,
                  Unfused{c.c, room, static_cast<const Half*>(c.inputs.bias), c.residual(), rows, p.n, p.ldc,
                          product.ldc, formula_of(c), p.reads_bf16(), p.writes_f32(), has_aligned_c(p)});
  };
}

int Cublas::multiply_by_default(const Call& c) const {
  const Problem& p = c.problem;
  const Scaling scaling = scaling_for(p);
  const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
  if (p.is_batched()) {
    return attempt("cublasGemmStridedBatchedEx", handle_, operation(p.trans_b()), operation(p.trans_a()), narrow(p.n),
                   narrow(p.m), narrow(p.k), &scaling.one, c.b, data_type(p.dtype), narrow(p.ldb), c.strides.b, c.a,
                   data_type(p.dtype), narrow(p.lda), c.strides.a, scaling.beta(c), c.c, data_type(p.out_dtype),
                   narrow(p.ldc), c.strides.c, narrow(p.batch), scaling.compute, kDefaultAlgorithm);
  }
  return attempt("cublasGemmEx", handle_, operation(p.trans_b()), operation(p.trans_a()), narrow(p.n), narrow(p.m),
                 narrow(p.k), &scaling.one, c.b, data_type(p.dtype), narrow(p.ldb), c.a, data_type(p.dtype),
                 narrow(p.lda), scaling.beta(c), c.c, data_type(p.out_dtype), narrow(p.ldc), scaling.compute,
                 kDefaultAlgorithm);
}

Contender Cublas::standard(const Timer& timer) const {
  if (cublas_way(timer.problem()) == CublasWay::fused) {
    const std::vector<Contender> first = suggestions(timer.problem(), 1);
    return first.empty() ? Contender{} : first.front();
  }
  const auto multiply = [this, &timer](const Call& c) {
    int status = c.problem.is_grouped() ? 0 : multiply_by_default(c);
    for (std::size_t group = 0; std::cmp_less(group, c.problem.groups) && status == 0; ++group) {
      const Call part = part_of_group(c, timer.ends_on_host(c), group);
      if (part.problem.m > 0) status = multiply_by_default(part);
    }
    return status;
  };
  int status = 0;
  finished([&](const Call& c) { status = multiply(c); }, timer)(timer.call(0));
  if (status != 0) return {};
  const auto or_throw = [multiply](const Call& c) {
    if (const int failure = multiply(c)) throw Error(fmt::format("cublasGemmEx failed with status {}", failure));
  };
  return finished(or_throw, timer);
}

std::vector<Contender> Cublas::suggestions(const Problem& problem, int most) const {
  const auto create = [this](const std::string& kind, auto... arguments) {
    void* object = nullptr;
    call((kind + "Create").c_str(), &object, arguments...);
    return std::shared_ptr<void>(
        object, [this, name = kind + "Destroy"](void* old) { std::ignore = attempt(name.c_str(), old); });
  };
  const auto set = [this](const char* name, const std::shared_ptr<void>& object, int attribute, auto value) {
    call(name, object.get(), attribute, &value, sizeof value);
  };
  const auto matrix = [&](const MatrixShape& shape, Dtype dtype) {
    auto layout = create("cublasLtMatrixLayout", data_type(dtype), shape.width, shape.lines, shape.ld);
    if (problem.is_batched()) {
      set("cublasLtMatrixLayoutSetAttribute", layout, kBatchCount, static_cast<std::int32_t>(problem.batch));
      set("cublasLtMatrixLayoutSetAttribute", layout, kBatchStride, shape.lines * shape.ld);
    }
    return layout;
  };

  const Scaling scaling = scaling_for(problem);
  const auto product = create("cublasLtMatmulDesc", scaling.compute, scaling.type);
  const auto preference = create("cublasLtMatmulPreference");
  const auto a = matrix(problem.a(), problem.dtype);
  const auto b = matrix(problem.b(), problem.dtype);
  const auto c = matrix(problem.c(), problem.out_dtype);
  set("cublasLtMatmulDescSetAttribute", product, kTransposeFirst, operation(problem.trans_b()));
  set("cublasLtMatmulDescSetAttribute", product, kTransposeSecond, operation(problem.trans_a()));
  const auto step = [&](Epilogue ours, unsigned theirs) { return problem.has(ours) ? theirs : 0; };
  if (const unsigned steps =
          step(Epilogue::bias, kBias) | step(Epilogue::relu, kRelu) | step(Epilogue::gelu_tanh, kGelu))
    set("cublasLtMatmulDescSetAttribute", product, kEpilogue, steps);
  const auto set_bias = [=, biased = problem.has(Epilogue::bias)](const void* bias) {
    if (biased) set("cublasLtMatmulDescSetAttribute", product, kBiasPointer, bias);
  };
  set_bias(workspace_.get());  // for its alignment
  set("cublasLtMatmulPreferenceSetAttribute", preference, kWorkspaceLimit, kWorkspaceBytes);

  std::vector<Suggestion> found(static_cast<std::size_t>(most));
  int count = 0;
  const bool usable = !problem.is_grouped() && problem.aligned &&  // its suggestions count on aligned pointers
                      attempt("cublasLtMatmulAlgoGetHeuristic", lt_handle_, product.get(), b.get(), a.get(), c.get(),
                              c.get(), preference.get(), most, found.data(), &count) == 0;
  found.resize(usable ? static_cast<std::size_t>(count) : 0);

  std::vector<Contender> contenders;
  contenders.reserve(found.size());
  for (const Suggestion& suggestion : found) {
    contenders.emplace_back([=, this](const Call& x) {
      set_bias(x.inputs.bias);
      call("cublasLtMatmul", lt_handle_, product.get(), &scaling.one, x.b, b.get(), x.a, a.get(), scaling.beta(x),
           x.residual(), c.get(), x.c, c.get(), &suggestion.algorithm, workspace_.get(), kWorkspaceBytes,
           device_.stream());
    });
  }
  return contenders;
}

Contender Cublas::autotuned(Timer& timer, const RaceRules& rules) const {
  std::vector<Contender> contenders = suggestions(own_part(timer.problem()), kMostSuggestions);
  for (Contender& contender : contenders) contender = finished(contender, timer);
  if (contenders.empty()) return {};
  const auto keep_fastest = [&](std::size_t count, const RaceRules& by) {
    const std::vector<Samples> times = timer.race(contenders, {}, by).times;
    std::multimap<double, Contender> ranked;
    for (std::size_t i = 0; i < times.size(); ++i)
      ranked.emplace(summarise(times[i], by).value_or(Timing{HUGE_VAL}).microseconds, contenders[i]);
    contenders.clear();
    for (const auto& [time, contender] : ranked) {
      if (contenders.size() < count) contenders.push_back(contender);
    }
  };
  keep_fastest(3, {.rounds = 3, .turn_ms = 1});
  if (rules.is_sustained()) keep_fastest(1, sustained({}, 2));
  return contenders.front();
}

}  // namespace gemmtune

#include "runtime/python/takeover.hpp"

#include <map>
#include <utility>

#include "runtime/preload/cublas.hpp"
#include "runtime/preload/host.hpp"
#include "runtime/python/current_handle.hpp"
#include "runtime/python/imports.hpp"

namespace gemmtune::torch {
namespace {

std::mutex takeover_mutex;
std::map<void**, void*> originals;

}  // namespace

void take_over_cublas() {
  current.get();
  const std::scoped_lock lock(takeover_mutex);
  if (!originals.empty()) return;
  const std::pair<const char*, void*> stand_ins[] = {
      {"cublasGemmEx", reinterpret_cast<void*>(cublasGemmEx)},
      {"cublasGemmStridedBatchedEx", reinterpret_cast<void*>(cublasGemmStridedBatchedEx)},
      {"cublasLtMatmul", reinterpret_cast<void*>(cublasLtMatmul)},
      {"cublasSgemm_v2", reinterpret_cast<void*>(cublasSgemm_v2)},
      {"cublasSgemmStridedBatched", reinterpret_cast<void*>(cublasSgemmStridedBatched)}};
  for (const auto& [name, stand_in] : stand_ins) {
    for (void** slot : import_slots("libtorch_cuda.so", name)) originals[slot] = redirect(slot, stand_in);
  }
  if (originals.empty())
    throw std::runtime_error("this PyTorch has no CUDA, or has cuBLAS built in, so there are no calls to take over");
}

void give_back_cublas() {
  const std::scoped_lock lock(takeover_mutex);
  for (const auto& [slot, original] : std::exchange(originals, {})) redirect(slot, original);
}

}  // namespace gemmtune::torch

namespace gemmtune::drop_in {

// PyTorch takes cuBLASLt's first suggestion, which is what the stored ratios are against.
gemmtune_rival rival_of_lt_callers() { return GEMMTUNE_CUBLAS; }

bool is_invariant() { return torch::wants_invariance; }

const char* compare(const gemmtune_problem& problem, gemmtune_rival rival, double& /*saved_us*/) noexcept {
  gemmtune_comparison comparison{.size = sizeof comparison};
  const gemmtune_status status = gemmtune_compare(torch::current.opened(), &problem, rival, &comparison);
  return status == GEMMTUNE_SUCCESS || status == GEMMTUNE_NOT_FASTER ? comparison.why_not : kRefused;
}

const char* run(const gemmtune_problem& problem, const gemmtune_arguments& arguments) noexcept {
  return gemmtune_gemm(torch::current.opened(), &problem, &arguments) == GEMMTUNE_SUCCESS ? nullptr : kRefused;
}

const char* last_error() noexcept { return gemmtune_last_error(); }

void note(const char* /*why_not*/, double /*saved_us*/) noexcept {}

}  // namespace gemmtune::drop_in

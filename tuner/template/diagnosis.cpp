#include "tuner/template/diagnosis.hpp"

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/measure/checks.hpp"

namespace gemmtune {
namespace {

/// `M isn't a multiple of BM = 128`, for each size of which that is so.
std::vector<std::string> ragged_sizes(const UserTemplate& source, const Config& config, const Problem& problem) {
  std::vector<std::string> ragged;
  for (const auto& [letter, size] : {std::pair('M', problem.m), {'N', problem.n}, {'K', problem.k}}) {
    const auto tile = source.value_of(fmt::format("B{}", letter), config.settings);
    if (tile && *tile > 0 && size % *tile != 0)
      ragged.push_back(fmt::format("{} isn't a multiple of B{} = {}", letter, letter, *tile));
  }
  return ragged;
}

}  // namespace

std::string diagnose(const Verdict& verdict, const UserTemplate& source, const Config& config, const Kernel& kernel,
                     const Problem& problem, Supervisor& supervisor) {
  if (verdict.status == Status::timeout) return verdict.reason;
  if (verdict.reason.ends_with(kUnrepeatable))
    return verdict.reason + ", as happens with atomic sums or a missing __syncthreads()";
  Check failed = checks_to_enter(problem, kernel).front();
  if (verdict.status == Status::wrong_result && failed.inputs == Inputs::normal && problem.out_dtype == Dtype::f16) {
    failed.allow_local_memory = true;
    failed.inputs = Inputs::sparse;
    if (supervisor.check(kernel, {failed}).ok()) {
      return fmt::format(
          "{}. It is exact where fp16 loses nothing, so it seems to sum or multiply in fp16; if that is meant, add {}",
          verdict.reason, kHalfSumsAdvice);
    }
  }
  const std::vector<std::string> ragged = ragged_sizes(source, config, problem);
  if (ragged.empty()) return verdict.reason;
  return fmt::format("{}. {}, so the kernel must check its bounds", verdict.reason, join(ragged, " and "));
}

}  // namespace gemmtune

#include "runtime/lookup/defaults.hpp"

#include <algorithm>
#include <bit>

#include "kernel_templates/space.hpp"

namespace gemmtune {
namespace {

constexpr std::size_t kChoices = 4;

/// Rounds up to one of so many `steps` in each doubling, but to none finer than a tile's side can be.
std::int64_t coarse(std::int64_t size, std::int64_t steps = 4) {
  const auto top = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size)));
  return round_up(size, std::max<std::int64_t>(top / steps, kChunk));
}

}  // namespace

Problem representative(const Problem& problem) {
  // While C makes few waves, a tile that fits it is worth a tenth.
  const std::int64_t steps = problem.m <= 1024 ? 16 : 4;
  Problem result = dense_problem(coarse(problem.m, steps), coarse(problem.n, steps), coarse(problem.k), problem.kind());
  const auto rough = [](std::int64_t count) { return count <= kChunk ? count : coarse(count); };
  result = result.batched(rough(problem.batch)).grouped(rough(problem.groups));
  const auto offset = [&](const MatrixShape& shape) {
    return needs_repacking(OperandNeeds::whole_chunks, shape, problem.aligned) ? 1 : 0;
  };
  result.lda += offset(problem.a());
  result.ldb += offset(problem.b());
  result.ldc += offset(problem.c());
  return result;
}

std::vector<Candidate> model_choices(Task task) {
  task.is_timed = false;
  const auto tile = [](const Candidate& one) { return Tiling{one.values[BM], one.values[BN]}; };
  std::vector<Candidate> choices = best_by_tiling(spaces_of(families(), task), tile, kChoices);
  choices.push_back(general_candidate(task.arch(), task.problem.kind()));
  return choices;
}

}  // namespace gemmtune

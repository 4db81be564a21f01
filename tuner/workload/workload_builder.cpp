#include "tuner/workload/workload_builder.hpp"

#include <algorithm>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/cells.hpp"

namespace gemmtune {
namespace {

/// Names of types and columns come from the file, which mustn't decide how long the notice gets.
constexpr std::size_t kMostCauses = 12;

}  // namespace

Problem with_unused_strides_raised(Problem problem) {
  const Problem least = canonical(problem);
  if (problem.a().lines == 1) problem.lda = std::max(problem.lda, least.lda);
  if (problem.b().lines == 1) problem.ldb = std::max(problem.ldb, least.ldb);
  if (problem.c().lines == 1) problem.ldc = std::max(problem.ldc, least.ldc);
  return problem;
}

void WorkloadBuilder::add(LoggedCall call) {
  Problem& problem = call.entry.problem;
  if (call.is_tiled) return skip("in a tiled order");
  if (problem.m == 0 || problem.n == 0 || problem.k == 0 || problem.batch == 0) return skip("with a size of 0");
  if (const std::string type = call.types.unsupported(); !type.empty() && !options_.any_type) return skip_type(type);
  problem = problem.of(options_.defaults.dtype, options_.defaults.out_dtype);
  problem = with_kind_of(problem, options_.types.applied_to(call.types.applied_to(with_kind_of(Kind{}, problem))));
  if (const char* flaw = problem.batched(1).grouped(0).kind().flaw())
    return skip(fmt::format("whose types don't go together, since {}", flaw));
  validate(problem);
  for (const Remark& doubt : call.remarks) remark(doubt);
  ++entries_;
  tally_.add(std::move(call.entry));
  if (tally_.size() > kMostShapes) {
    throw InputError(
        fmt::format("there are more than {} different shapes; split the file, or give ranges", kMostShapes));
  }
}

void WorkloadBuilder::skip(std::string_view cause) {
  ++entries_;
  const auto known = std::ranges::find(skipped_, cause, &Skipped::cause);
  if (known != skipped_.end()) {
    ++known->count;
  } else {
    skipped_.push_back({std::string(cause), lines_.number(), 1});
  }
}

void WorkloadBuilder::skip_type(std::string_view type) {
  skipped_a_type_ = true;
  const std::string cause = fmt::format("of type {}", quote(without_control_characters(type)));
  const bool has_room = skipped_.size() < kMostCauses || std::ranges::count(skipped_, cause, &Skipped::cause) > 0;
  skip(has_room ? cause : "of further types");
}

void WorkloadBuilder::remark(const Remark& remark) {
  const std::int64_t line = lines_.number();
  if (remarks_.size() > kMostCauses || std::ranges::count(remarks_, remark.subject, &Remark::subject) > 0) return;
  remarks_.push_back(remarks_.size() == kMostCauses
                         ? Remark{"and more", fmt::format(" (line {})", line)}
                         : Remark{remark.subject, fmt::format(" (line {}), {}", line, remark.detail)});
}

std::string WorkloadBuilder::notice() const {
  std::vector<std::string> parts;
  if (!skipped_.empty()) parts.push_back(skipped_entries());
  for (const auto& [subject, detail] : remarks_) parts.push_back(subject + detail);
  return join(parts, "; ");
}

std::string WorkloadBuilder::skipped_entries() const {
  std::int64_t total = 0;
  for (const Skipped& skipped : skipped_) total += skipped.count;
  const std::string causes = join(skipped_, ", ", [](const Skipped& skipped) {
    return fmt::format("{} {}{}{})", skipped.count, skipped.cause, skipped.count == 1 ? " (line " : " (first on line ",
                       skipped.first_line);
  });
  return fmt::format(
      "skipped {} of {}{}{}{}", total, entries_, entries_ == 1 ? " entry: " : " entries: ", causes,
      skipped_a_type_ ? "; --any-type takes the shapes of other types as fp16 ones, or as --dtype says" : "");
}

}  // namespace gemmtune

#include "tuner/measure/fixture.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include "kernel_templates/items.hpp"
#include "tuner/measure/limits.hpp"

namespace gemmtune {
namespace {

constexpr std::int64_t kGuardElements = 4096;

/// Many a kernel fetches one tile more than it uses, which is harmless and mustn't meet the guard pages.
constexpr std::int64_t kWideGuardElements = 2 << 20;

std::int64_t extent(const MatrixShape& shape) {
  return shape.lines == 0 || shape.width == 0 ? 0 : (shape.lines - 1) * shape.ld + shape.width;
}

/// Before an activation, A is scaled so that the sums lie where that bends; by a power of two, so that they stay exact.
/// Alpha can't do it: a sized cubin runs only where that is 1.
float scale_of_a(const Problem& problem, Inputs inputs) {
  return problem.has(kActivations) && inputs != Inputs::cancelling ? std::ldexp(1.0F, -std::ilogb(problem.k + 1) / 2)
                                                                   : 1;
}

/// Against fp64, right results on standard normal inputs stay within 0.4 * 2^-10 * (|C| + sqrt(K)) up to
/// K = 50,000; the tensor cores' own rounding then takes that 0.4 to 1.4 at K = 500,000. Sums kept in fp16 miss it.
/// An f32 C has the error of its sums alone, and a bf16 C up to half a unit in its last place on top of fp16's bound.
Tolerance tolerance_of(const Check& check) {
  if (check.inputs != Inputs::normal) return {0, 0};
  const Problem& problem = check.problem;
  const auto k = static_cast<float>(problem.k);
  const float share = 0x1p-10F * ((problem.writes_f32() ? std::min(0.8F, (k + 512) / 65'536) : 0.8F) + k / 200'000);
  const float scale = std::abs(check.alpha) * scale_of_a(problem, check.inputs);
  return {share + (problem.out_dtype == Dtype::bf16 ? 0x1p-8F : 0), share * scale * std::sqrt(k)};
}

std::string span_text(std::string_view unit, u64 first, u64 last) {
  return first == last ? fmt::format("{} {}", unit, first) : fmt::format("{}s {} to {}", unit, first, last);
}

std::string describe_strays(const Findings& findings, const Problem& problem, const Guards& guards) {
  const std::int64_t offset = static_cast<std::int64_t>(findings.first_stray) - guards.before;
  const std::string place =
      offset < 0 ? fmt::format("C[{}]", offset) : fmt::format("C[{}][{}]", offset / problem.ldc, offset % problem.ldc);
  return fmt::format("it wrote to {} element{} outside C, the first at {}", findings.stray,
                     findings.stray == 1 ? "" : "s", place);
}

std::string describe_errors(const Findings& findings, const Problem& problem) {
  const auto n = static_cast<u64>(problem.n);
  std::string text = fmt::format("{} of {} elements {} wrong, in {} and {}", findings.wrong,
                                 problem.count_of_c() * problem.m * problem.n, findings.wrong == 1 ? "is" : "are",
                                 span_text("row", findings.first_wrong / n, findings.last_wrong / n),
                                 span_text("column", findings.first_column, findings.last_column));
  if (findings.not_numbers < findings.wrong) text += fmt::format(", by up to {:.4g}", findings.largest_error);
  text += fmt::format("; C[{}][{}] is {:g}, not {:g}", findings.first_wrong / n, findings.first_wrong % n, findings.got,
                      findings.expected);
  if (findings.not_numbers == 0) return text;
  return fmt::format("{}; {} NaN, as C is before the call, and as is all that lies outside A and B", text,
                     findings.not_numbers == 1 ? "1 is" : fmt::format("{} are", findings.not_numbers));
}

/// `findings` has a wrong element or a stray write.
std::string describe(const Findings& findings, const Problem& problem, const Guards& guards) {
  if (findings.stray == 0) return describe_errors(findings, problem);
  const std::string strays = describe_strays(findings, problem, guards);
  return findings.wrong == 0 ? strays : fmt::format("{}; {}", strays, describe_errors(findings, problem));
}

/// The first row alone, then a few, then the rest. All but the first so lie elsewhere in their tiles.
std::vector<Call> slices_of(const Call& call) {
  const Problem& whole = call.problem;
  if (whole.groups_rows()) return {call};  // the groups' ends already put most rows elsewhere in other kernels' tiles
  std::vector<Call> slices;
  for (std::int64_t first = 0; const std::int64_t rows : {std::int64_t{1}, std::int64_t{36}, whole.m}) {
    if (first >= whole.m) break;
    const auto moved = [first]<class T>(T* matrix, std::int64_t step, Dtype dtype) {
      return std::bit_cast<T*>(std::bit_cast<std::intptr_t>(matrix) +
                               (matrix != nullptr ? first * step * bytes_of(dtype) : 0));
    };
    Call& slice = slices.emplace_back(call);
    slice.problem.m = std::min(rows, whole.m - first);
    slice.problem.aligned = whole.aligned && first == 0;
    slice.a = moved(call.a, whole.trans_a() ? 1 : whole.lda, whole.dtype);
    slice.c = moved(call.c, whole.ldc, whole.out_dtype);
    slice.inputs.residual = moved(call.inputs.residual, call.inputs.residual_ld, whole.out_dtype);
    first += rows;
  }
  return slices;
}

/// The same batch of three, with no stride to lead from one's B or bias to the next's.
Call in_parts(Call call) {
  const auto moved = [](const void* data, std::int64_t elements) -> const void* {
    return data != nullptr ? static_cast<const Half*>(data) + elements : nullptr;
  };
  for (std::int64_t item = 1; BatchPart & part : call.parts) {
    part = {item, moved(call.b, item * call.strides.b), moved(call.inputs.bias, item * call.strides.bias)};
    ++item;
  }
  call.strides.b = call.strides.bias = 0;
  return call;
}

/// They stop short of A's last lines, which must then be left alone.
std::vector<std::int32_t> ends_for(const Problem& problem) {
  const std::int64_t lines = problem.a().lines;
  return problem.is_grouped() ? uneven_ends(lines - lines / 16, problem.groups, 0) : std::vector<std::int32_t>{};
}

/// Empty where there is one item.
std::vector<std::int32_t> item_of_each_row(const Problem& problem, const std::vector<std::int32_t>& ends) {
  std::vector<std::int32_t> items;
  for (std::int32_t item = 0; item < problem.items() && problem.items() > 1; ++item)
    items.resize(static_cast<std::size_t>(problem.groups_rows() ? ends.at(item) : (item + 1) * problem.m), item);
  return items;
}

}  // namespace

Fixture::Fixture(CudaDevice& device, const Check& check)
    : device_(device),
      problem_(check.problem),
      inputs_(check.inputs),
      guarded_(check.guarded),
      shares_b_(check.shares_b),
      ends_(ends_for(problem_)),
      rows_(problem_.groups_rows() ? ends_.back() : all_of_c(problem_).lines),
      group_ends_(device.upload(ends_)),
      items_(device.upload(item_of_each_row(problem_, ends_))),
      a_(make_operand(all_of_a(problem_), problem_.dtype, 0)),
      c_(make_operand({1, all_of_c(problem_).lines * problem_.ldc, 0}, problem_.out_dtype, kGuardElements)),
      products_(allocate<float>(rows_ * problem_.columns())),
      findings_(allocate<Findings>(1)) {
  fill(a_, all_of_a(problem_), 0, !problem_.trans_a());
  for (int product = 0; product < problem_.products(); ++product) add_product(product);
  if (!problem_.has(Epilogue::residual)) return;
  const auto [m, n, ld] = residual_shape();
  residual_ = make_operand({1, m * ld, 0}, problem_.out_dtype, 0);
  device_.probe("fill_c", m * ld, residual_.data, format_of(problem_.out_dtype), m, n, ld, Guards{}, false);
}

void Fixture::add_product(int product) {
  const Problem& problem = problem_;
  const Operand& b = b_.at(product) = make_operand(all_of_b(problem), problem.dtype, 0);
  fill(b, all_of_b(problem), 1 + product, problem.trans_b());
  float* products = products_.get() + product * rows_ * problem.n;
  if (!problem.is_grouped()) work_out(products, {problem, 1, a_.data, b.data, 0, nullptr, {}, strides()});
  for (std::size_t group = 0; group < ends_.size(); ++group) {
    const Call part = part_of_group({problem, 1, a_.data, b.data, 0, c_.data, {}, strides()}, ends_, group);
    const std::int64_t first_row =
        (static_cast<char*>(part.c) - static_cast<char*>(c_.data)) / bytes_of(problem.out_dtype) / problem.ldc;
    work_out(products + first_row * problem.n, part);
  }
  device_.synchronize();
  if (!problem.has(Epilogue::bias)) return;
  const std::int64_t count = problem.items() * problem.n;
  const Operand& bias = bias_.at(product) = make_operand({1, count, count}, problem.dtype, 0);
  device_.probe("fill_bias", count, bias.data, format_of(problem.dtype), count, product);
}

/// Of a product or a batch.
void Fixture::work_out(float* products, const Call& part) const {
  const Problem& problem = part.problem;
  const bool trans_a = problem.trans_a();
  const bool trans_b = problem.trans_b();
  const std::int64_t tiles =
      problem.batch * ceil_div(problem.m, ReferenceSlice::kSide) * ceil_div(problem.n, ReferenceSlice::kSide);
  const ReferenceSlice slice = reference_slice(problem.k, device_.gpu().sm_count);
  const DeviceMemory<double> carried =
      slice.depth < problem.k ? allocate<double>(slice.tiles * ReferenceSlice::kSide * ReferenceSlice::kSide) : nullptr;
  for (std::int64_t tile = 0; tile < tiles; tile += slice.tiles) {
    for (std::int64_t depth = 0; depth == 0 || depth < problem.k; depth += slice.depth) {
      const Span span{tile, std::min(tile + slice.tiles, tiles)};
      device_.probe("reference", 256 * (span.end - span.begin), products, format_of(problem.dtype), part.a,
                    trans_a ? 1 : problem.lda, trans_a ? problem.lda : 1, part.b, trans_b ? problem.ldb : 1,
                    trans_b ? 1 : problem.ldb, problem.m, problem.n, problem.k, span,
                    Span{depth, std::min(depth + slice.depth, problem.k)}, carried.get(), part.strides.a,
                    part.strides.b);
    }
  }
  if (carried) device_.synchronize();
}

Strides Fixture::strides() const {
  Strides strides = stacked_strides(problem_);
  if (shares_b_) strides.b = 0;
  strides.residual = problem_.m * residual_shape().ld;
  strides.bias = problem_.n;
  return strides;
}

/// Rows past the last group count among them.
Guards Fixture::guards_of_c() const {
  return {c_.guards.before, c_.guards.after + (all_of_c(problem_).lines - rows_) * problem_.ldc};
}

/// Its stride is as well aligned as C's, but another.
MatrixShape Fixture::residual_shape() const { return {all_of_c(problem_).lines, problem_.n, problem_.ldc + kChunk}; }

Call Fixture::call_for(const Check& check) const {
  const EpilogueInputs inputs{bias_[0].data, b_[1].data, bias_[1].data, residual_.data, residual_shape().ld};
  return {problem_, check.alpha, a_.data, b_[0].data, check.beta, c_.data, inputs, strides(), group_ends_.get()};
}

std::int64_t Fixture::bytes() const { return fixture_bytes(problem_); }

Fixture::Operand Fixture::make_operand(const MatrixShape& shape, Dtype dtype, std::int64_t guard) const {
  const int size = bytes_of(dtype);
  Operand operand;
  operand.guards = {guarded_ ? kWideGuardElements : guard, guarded_ ? kWideGuardElements : guard};
  const std::int64_t before = operand.guards.before + (problem_.aligned ? 0 : 1);
  const std::int64_t elements = before + extent(shape) + operand.guards.after;
  if (!guarded_ || !device_.gpu().maps_memory) {
    operand.memory.reset(allocate_bytes(static_cast<double>(elements) * size));
    operand.data = static_cast<char*>(operand.memory.get()) + before * size;
    if (guarded_)
      measuring_driver().fill_bytes(operand.memory.get(), 0xff, static_cast<std::size_t>(elements * size),
                                    device_.stream());
    return operand;
  }
  operand.guarded = std::make_unique<GuardPages>(static_cast<double>(elements) * size);
  operand.data = static_cast<char*>(operand.guarded->data()) + before * size;
  operand.guards = {before, static_cast<std::int64_t>(operand.guarded->size()) / size - before - extent(shape)};
  measuring_driver().fill_bytes(operand.guarded->data(), 0xff, operand.guarded->size(), device_.stream());  // NaN
  return operand;
}

void Fixture::fill(const Operand& operand, const MatrixShape& shape, int index, bool k_major) const {
  device_.probe("fill_operand", extent(shape), operand.data, format_of(problem_.dtype), extent(shape), shape.width,
                shape.ld, inputs_, index, k_major, problem_.k, index == 0 ? scale_of_a(problem_, inputs_) : 1.0F);
  if (!operand.guarded) return;
  device_.synchronize();
  operand.guarded->forbid_writing();
}

Findings Fixture::compare(const Check& check, std::int64_t explain) const {
  const MeasuringDriver& driver = measuring_driver();
  const auto [m, n, ldc] = MatrixShape{rows_, problem_.n, problem_.ldc};
  Findings findings;
  driver.copy(findings_.get(), &findings, sizeof findings, device_.stream());
  const Formula formula = formula_of(call_for(check));
  device_.probe("compare", m * ldc + guards_of_c().after, findings_.get(), c_.data, format_of(problem_.out_dtype),
                products_.get(), m, n, ldc, guards_of_c(), formula, tolerance_of(check), items_.get(), explain);
  driver.copy(&findings, findings_.get(), sizeof findings, device_.stream());
  device_.synchronize();
  return findings;
}

Verdict Fixture::check(const Launcher& launcher, const Check& check) {
  const auto [m, n, ldc] = MatrixShape{rows_, problem_.n, problem_.ldc};
  const Call call = check.in_parts && launcher.recipe().takes_parts() ? in_parts(call_for(check)) : call_for(check);
  const auto wrong = [&](const std::string& how) -> Verdict {
    const bool scaled = call.alpha != 1 || check.beta != 0;
    const std::string scaling = scaled ? fmt::format(", alpha {:g}, beta {:g}", call.alpha, check.beta) : "";
    return {Status::wrong_result, fmt::format("on {}{}: {}", to_string(problem_), scaling, how)};
  };
  const Plan plan(launcher.recipe(), call);
  void* scratch = nullptr;
  try {
    scratch = device_.scratch(plan.scratch_bytes());
  } catch (const OutOfGpuMemory& error) {
    return {Status::fault, fmt::format("for its scratch, {}", error.what())};
  }

  if (guarded_ && !a_.guarded) {  // nothing has kept the last kernel from writing to them
    fill(a_, problem_.a(), 0, !problem_.trans_a());
    fill(b_[0], problem_.b(), 1, problem_.trans_b());
  }
  u64 first_checksum = 0;
  for (int run = 0; run < check.runs; ++run) {
    // Scratch is poisoned too, or sums that an earlier kernel left there could pass for this one's.
    if (plan.scratch_bytes() > 0) measuring_driver().fill_bytes(scratch, 0xff, plan.scratch_bytes(), device_.stream());
    device_.probe("fill_c", m * ldc + guards_of_c().after, c_.data, format_of(problem_.out_dtype), m, n, ldc,
                  guards_of_c(), (check.beta == 0 && !launcher.recipe().may_always_read_c()) || !call.is_in_place());
    for (const Call& part : check.in_slices ? slices_of(call) : std::vector{call})
      launcher.launch(Plan(launcher.recipe(), part), scratch, device_.stream());
    const Findings findings = compare(check, -1);
    if (findings.wrong > 0 || findings.stray > 0)
      return wrong(describe(compare(check, static_cast<std::int64_t>(findings.first_wrong)), problem_, c_.guards));
    if (run == 0) first_checksum = findings.checksum;
    if (findings.checksum != first_checksum) return wrong(kUnrepeatable);
  }
  return {.bits = first_checksum};
}

}  // namespace gemmtune

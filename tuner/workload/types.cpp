#include "tuner/workload/types.hpp"

#include <fmt/core.h>

#include "tuner/workload/cells.hpp"

namespace gemmtune {

void NamedTypes::note(Operand operand, std::string_view name) {
  if (!other_.empty()) return;
  const bool is_output = operand == Operand::c || operand == Operand::d;
  const std::optional<Dtype> dtype = dtype_named(name);
  Named& named = is_output ? output_ : input_;
  if (!dtype || (dtype == Dtype::f32 && !is_output)) {
    other_ = name;
  } else if (named.dtype && named.dtype != dtype) {
    other_ = fmt::format("{} with {}", named.spelling, name);
  } else {
    named = {dtype, std::string(name)};
  }
}

std::string NamedTypes::unsupported() const {
  const bool converts = input_.dtype && output_.dtype && output_.dtype != input_.dtype && output_.dtype != Dtype::f32;
  return other_.empty() && converts ? fmt::format("{} to {}", input_.spelling, output_.spelling) : other_;
}

Kind NamedTypes::applied_to(Kind kind) const {
  if (!unsupported().empty() || (!input_.dtype && !output_.dtype)) return kind;
  const std::optional<Dtype> narrow_output = output_.dtype == Dtype::f32 ? std::nullopt : output_.dtype;
  kind.dtype = input_.dtype.value_or(narrow_output.value_or(kind.dtype));
  kind.out_dtype = output_.dtype.value_or(kind.dtype);
  return kind;
}

Kind KindChoice::applied_to(Kind kind) const {
  const Kind before = kind;
  kind.epilogue = epilogue.value_or(kind.epilogue);
  kind.dtype = dtype.value_or(kind.dtype);
  kind.out_dtype = out_dtype.value_or(kind.out_dtype == Dtype::f32 ? Dtype::f32 : kind.dtype);
  if (kind.out_dtype != before.out_dtype && kind.out_dtype != Dtype::f16) kind.accumulate = Accumulate::f32;
  kind.invariant = kind.invariant || invariant;
  kind.batch = batch.value_or(groups > 0 ? 1 : kind.batch);
  kind.groups = groups.value_or(batch > 1 ? 0 : kind.groups);
  return kind;
}

}  // namespace gemmtune

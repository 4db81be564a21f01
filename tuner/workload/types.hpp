// Which types a call is tuned in: those that its file names, unless the user has chosen others.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernel_templates/gemm.hpp"
#include "tuner/workload/column_names.hpp"

namespace gemmtune {

/// What a file says of one call's matrices.
class NamedTypes {
 public:
  /// A type for `Operand::any` is that of A and B, and of C unless that has one of its own.
  void note(Operand operand, std::string_view name);

  /// As the file spells them, if gemmtune has no kernels for these types; else empty.
  [[nodiscard]] std::string unsupported() const;

  /// Where none is named or they are unsupported, the kind keeps its own.
  [[nodiscard]] Kind applied_to(Kind kind) const;

 private:
  struct Named {
    std::optional<Dtype> dtype;
    std::string spelling;
  };

  Named input_;
  Named output_;
  std::string other_;
};

/// `--dtype`, `--out-dtype`, `--epilogue`, `--invariant`, `--batch` and `--groups`.
struct KindChoice {
  std::optional<Dtype> dtype;
  std::optional<Dtype> out_dtype;
  std::optional<Epilogue> epilogue;
  bool invariant = false;
  std::optional<std::int64_t> batch;
  std::optional<std::int64_t> groups;

  // Both take a kind with the whole epilogue of its problem, residual and all.

  /// A C that had the type of A and B follows them. Sums in fp16 give way to a type that can't have them.
  [[nodiscard]] Kind applied_to(Kind kind) const;

  /// Any batch stands for all, as does any number of groups.
  [[nodiscard]] bool admits(const Kind& kind) const {
    return dtype.value_or(kind.dtype) == kind.dtype && out_dtype.value_or(kind.out_dtype) == kind.out_dtype &&
           epilogue.value_or(kind.epilogue) == kind.epilogue && (!invariant || kind.invariant) &&
           (batch.value_or(kind.batch) > 1) == (kind.batch > 1) &&
           (groups.value_or(kind.groups) > 0) == (kind.groups > 0);
  }
};

}  // namespace gemmtune

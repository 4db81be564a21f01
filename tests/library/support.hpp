// What the library's test programs have in common.
#pragma once

#include <gemmtune/gemmtune.h>

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "kernel_templates/problem.hpp"
#include "support/environment.hpp"

namespace gemmtune::test {

/// How often this thread has called `operator new`, inside the library too.
std::int64_t allocations();

/// The bytes that all threads hold from it.
std::int64_t heap_bytes();

/// The contents of tests/fixtures/format-1.db.
std::string_view fixture_bytes();

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name), before_(environment_variable(name)) {
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

inline gemmtune_trans trans_of(bool transposed) { return transposed ? GEMMTUNE_TRANS : GEMMTUNE_NO_TRANS; }

/// The problem as an application would describe it.
inline gemmtune_problem described(const Problem& p) {
  return {.size = sizeof(gemmtune_problem),
          .m = p.m,
          .n = p.n,
          .k = p.k,
          .lda = p.lda,
          .ldb = p.ldb,
          .ldc = p.ldc,
          .order = GEMMTUNE_ROW_MAJOR,
          .trans_a = trans_of(p.trans_a()),
          .trans_b = trans_of(p.trans_b()),
          .accumulate = static_cast<gemmtune_accumulate>(p.accumulate),
          .alignment = field::written("alignment", p.aligned),
          .dtype = GEMMTUNE_F16 + static_cast<int>(p.dtype),
          .out_dtype = GEMMTUNE_F16 + static_cast<int>(p.out_dtype),
          .epilogue = static_cast<gemmtune_epilogue>(p.epilogue),
          .invariant = p.invariant ? 1 : 0,
          .batch = p.batch,
          .groups = p.groups};
}

inline gemmtune_problem described(std::string_view shape) { return described(parse_shape(shape)); }

}  // namespace gemmtune::test

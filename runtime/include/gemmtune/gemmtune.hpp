// libgemmtune for C++17: a handle that closes itself, and exceptions in place of statuses. See gemmtune.h.
#pragma once

#include <gemmtune/gemmtune.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace gemmtune {

class Failure : public std::runtime_error {
 public:
  explicit Failure(gemmtune_status status) : std::runtime_error(gemmtune_last_error()), status_(status) {}
  [[nodiscard]] gemmtune_status status() const { return status_; }

 private:
  gemmtune_status status_;
};

/// A row-major fp16 problem without padding. Change its fields for anything else.
struct Shape : gemmtune_problem {
  Shape(std::int64_t rows, std::int64_t columns, std::int64_t depth, gemmtune_trans op_a = GEMMTUNE_NO_TRANS,
        gemmtune_trans op_b = GEMMTUNE_NO_TRANS)
      : gemmtune_problem{sizeof(gemmtune_problem),
                         rows,
                         columns,
                         depth,
                         0,
                         0,
                         0,
                         GEMMTUNE_ROW_MAJOR,
                         op_a,
                         op_b,
                         GEMMTUNE_ACCUMULATE_F32,
                         0,
                         0,
                         0,
                         0,
                         0,
                         /*batch=*/1,
                         0} {}

  /// The same with A and B of type `input`, and C of type `output` if that is another.
  [[nodiscard]] Shape of(gemmtune_dtype input, gemmtune_dtype output = 0) const {
    Shape typed = *this;
    typed.dtype = input;
    typed.out_dtype = output;
    return typed;
  }

  /// The same with an epilogue, such as `GEMMTUNE_BIAS | GEMMTUNE_GELU`.
  [[nodiscard]] Shape with(gemmtune_epilogue steps) const {
    Shape fused = *this;
    fused.epilogue = steps;
    return fused;
  }

  /// The same as a batch, or in groups. A call then needs strides, and for groups their ends.
  [[nodiscard]] Shape batched(std::int64_t count) const {
    if (count < 1) throw std::invalid_argument("a batch has at least one product");
    Shape many = *this;
    many.batch = count;
    return many;
  }
  [[nodiscard]] Shape grouped(std::int64_t count) const {
    Shape many = *this;
    many.groups = count;
    return many;
  }
};

/// A call's matrices and scalars. Set its other fields for an epilogue's inputs, strides, groups or scratch.
struct Operands : gemmtune_arguments {
  Operands(void* on_stream, const void* left, const void* right, void* result, float scale = 1,
           float residual_scale = 0)
      : gemmtune_arguments() {
    size = sizeof(gemmtune_arguments);
    stream = on_stream;
    alpha = scale;
    beta = residual_scale;
    a = left;
    b = right;
    c = result;
  }
};

/// Valid as long as its `Handle` is.
struct Choice : gemmtune_choice {
  /// Throws std::out_of_range if the family has no such parameter.
  [[nodiscard]] std::string parameter(const std::string& name) const {
    if (const char* value = gemmtune_parameter(this, name.c_str())) return value;
    throw std::out_of_range(std::string(family) + " has no parameter " + name);
  }
};

class Handle {
 public:
  enum class Compile { when_needed, never };

  explicit Handle(const char* db_path = nullptr, Compile compile = Compile::when_needed) {
    const gemmtune_options options{sizeof options, db_path, compile == Compile::never ? 1 : 0, nullptr};
    gemmtune_handle opened = nullptr;
    check(gemmtune_open_with(&options, &opened));
    handle_.reset(opened);
  }

  [[nodiscard]] gemmtune_handle get() const { return handle_.get(); }

  /// C = alpha * op(A) * op(B) + beta * C
  void gemm(void* stream, const gemmtune_problem& problem, const void* a, const void* b, void* c, float alpha = 1,
            float beta = 0) const {
    gemm(problem, Operands(stream, a, b, c, alpha, beta));
  }

  void gemm(const gemmtune_problem& problem, const gemmtune_arguments& arguments) const {
    check(gemmtune_gemm(get(), &problem, &arguments));
  }

  void prepare(void* stream, const gemmtune_problem& problem) const { prepare(stream, problem, problem.m); }

  /// For every m from `first_m` to the problem's.
  void prepare(void* stream, const gemmtune_problem& problem, std::int64_t first_m) const {
    check(gemmtune_prepare(get(), stream, &problem, first_m));
  }

  /// On the current GPU, or on an architecture: 86 for sm_86.
  [[nodiscard]] Choice lookup(const gemmtune_problem& problem, int arch = 0) const {
    Choice choice{};
    choice.size = sizeof(gemmtune_choice);
    check(gemmtune_lookup(get(), arch, &problem, &choice));
    return choice;
  }

  /// Whether `gemm` was measured to beat the rival, as `gemmtune_compare` tells.
  [[nodiscard]] bool beats(const gemmtune_problem& problem, gemmtune_rival rival = GEMMTUNE_CUBLAS) const {
    gemmtune_comparison comparison{sizeof comparison, nullptr, 0};
    const gemmtune_status status = gemmtune_compare(get(), &problem, rival, &comparison);
    if (status != GEMMTUNE_NOT_FASTER) check(status);
    return status == GEMMTUNE_SUCCESS;
  }

 private:
  struct Close {
    void operator()(gemmtune_handle handle) const { gemmtune_close(handle); }
  };

  static void check(gemmtune_status status) {
    if (status != GEMMTUNE_SUCCESS) throw Failure(status);
  }

  std::unique_ptr<gemmtune_handle_s, Close> handle_;
};

}  // namespace gemmtune

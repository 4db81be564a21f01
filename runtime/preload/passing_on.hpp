// Hands a call on to the cuBLAS that it was meant for, and keeps account of it.
#pragma once

#include <utility>

#include "runtime/preload/cublas.hpp"

namespace gemmtune::cublas {

// Why a call is passed on.
inline constexpr char kOtherTypes[] = "types that gemmtune has no kernels for";
inline constexpr char kScalarsOnDevice[] = "alpha and beta are on the device";
inline constexpr char kOtherOption[] = "an option that gemmtune lacks";
inline constexpr char kSharedMatrix[] = "a batch that shares a matrix, as none that is timed does";
inline constexpr char kBatchByPointers[] = "a batch by pointers";
inline constexpr char kNoProduct[] = "no product, or a wrong one";

inline thread_local bool is_in_cublas = false;  // which calls cublasLtMatmul itself

inline bool is_from_program(const Callee& callee) { return !is_in_cublas && !callee.is_inner_call; }

/// Counts it, and tells if that breaks a promise of invariance.
void note_passed_on(const char* why);

/// `why` matters only for a call from the program.
template <class Function, class... Arguments>
Status pass_on(const Callee& callee, const char* why, Arguments... arguments) {
  if (callee.function == nullptr) return kNotInitialized;
  if (is_from_program(callee)) note_passed_on(why);
  const bool was_in_cublas = std::exchange(is_in_cublas, true);
  const Status status = reinterpret_cast<Function*>(callee.function)(arguments...);
  is_in_cublas = was_in_cublas;
  return status;
}

}  // namespace gemmtune::cublas

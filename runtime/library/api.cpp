// The C interface: it checks arguments on the way in, and turns exceptions into statuses on the way out.
#include <gemmtune/gemmtune.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <cstring>

#include "runtime/library/engine.hpp"
#include "runtime/library/fork_guard.hpp"
#include "support/text.hpp"

struct gemmtune_handle_s : gemmtune::Engine {  // NOLINT(readability-identifier-naming)
  using Engine::Engine;
};

namespace gemmtune {
namespace {

thread_local char last_error[1024];  // a fixed buffer, so that reporting a lack of memory needs none

gemmtune_status fail(gemmtune_status status, const std::exception& error) {
  std::snprintf(last_error, sizeof last_error, "%s", error.what());
  return status;
}

template <class Work>
gemmtune_status guarded(const Work& work) noexcept {
  try {
    work();
    return GEMMTUNE_SUCCESS;

  } catch (const InputError& error) {
    return fail(GEMMTUNE_BAD_FILE, error);
  } catch (const std::exception& error) {
    return fail(StatusCodes::of_current_exception(), error);
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw std::invalid_argument(concat(name, " is a null pointer"));
  return *pointer;
}

/// The struct as this version has it. A caller built against an earlier header lacks fields past `least`, which are
/// then 0. One built against a later header has more, and ignoring one that is set could give a wrong result.
template <class Struct>
std::remove_const_t<Struct> sized(Struct* pointer, const char* name, std::size_t least = sizeof(Struct)) {
  const std::size_t size = required(pointer, name).size;
  if (size == sizeof(Struct)) return *pointer;
  constexpr std::size_t kLargest = 4096;
  if (size < least || size > kLargest) {
    throw std::invalid_argument(concat(name, "->size is ", size, "; set it to the struct's sizeof"));
  }
  const auto* bytes = reinterpret_cast<const char*>(pointer);
  const std::size_t known = std::min(size, sizeof(Struct));
  if (std::is_const_v<Struct> && std::any_of(bytes + known, bytes + size, std::identity{})) {
    throw std::invalid_argument(concat(name, " sets a field that needs a newer libgemmtune"));
  }
  std::remove_const_t<Struct> whole{};
  std::memcpy(&whole, bytes, known);
  return whole;
}

gemmtune_problem sized(const gemmtune_problem* problem) {
  return sized(problem, "problem", offsetof(gemmtune_problem, dtype));
}

Dtype dtype_of(const char* name, gemmtune_dtype dtype, Dtype usual) {
  if (dtype < 0 || dtype > GEMMTUNE_F32) blas_rules::refuse(name, dtype, "0, 1 (f16), 2 (bf16) or 3 (f32)");
  return dtype == 0 ? usual : static_cast<Dtype>(dtype - GEMMTUNE_F16);
}

Epilogue epilogue_of(gemmtune_epilogue steps) {
  if (steps < 0 || steps > static_cast<int>(kEveryStep)) blas_rules::refuse("epilogue", steps, "made of known steps");
  return static_cast<Epilogue>(steps);
}

Kind kind_of(const gemmtune_problem& problem) {
  if (problem.accumulate != GEMMTUNE_ACCUMULATE_F32 && problem.accumulate != GEMMTUNE_ACCUMULATE_F16) {
    blas_rules::refuse("accumulate", problem.accumulate, "0 (f32) or 1 (f16)");
  }
  const Dtype dtype = dtype_of("dtype", problem.dtype, Dtype::f16);
  return {blas_layout(problem.trans_a, problem.trans_b),
          static_cast<Accumulate>(problem.accumulate),
          dtype,
          dtype_of("out_dtype", problem.out_dtype, dtype),
          epilogue_of(problem.epilogue),
          problem.invariant != 0};
}

/// Still in the caller's order.
Call call_of(const gemmtune_problem& p, const gemmtune_arguments& given) {
  const EpilogueInputs inputs{given.bias, given.up, given.bias_up, given.residual, given.residual_ld};
  const Strides strides{given.stride_a, given.stride_b, given.stride_c, given.stride_residual, given.stride_bias};
  const bool has_strides = p.groups == 0 && (strides.a != 0 || strides.b != 0 || strides.c != 0);
  const auto part = [](const gemmtune_part& one) { return BatchPart{one.first_item, one.weights, one.bias}; };
  const Batching batching{p.batch == 0 && !has_strides ? 1 : p.batch,
                          strides,
                          p.groups,
                          given.group_ends,
                          {part(given.parts[0]), part(given.parts[1])}};
  return BlasArguments{p.m,   p.n,        p.k,     given.alpha, given.a, p.lda,   given.b,
                       p.ldb, given.beta, given.c, p.ldc,       inputs,  batching}
      .call(kind_of(p));
}

/// The problem of a call that is yet to come, likewise.
Problem problem_of(const gemmtune_problem& given) {
  if (given.alignment < 0 || given.alignment % kHalfBytes != 0)
    blas_rules::refuse("alignment", given.alignment, "0 or an even number");
  Problem problem = call_of(given, {}).problem;
  problem.aligned = given.alignment % kChunkBytes == 0;
  return problem;
}

Catalog& catalog_for(Engine& engine, int arch) {
  if (arch == 0) return engine.current_catalog();
  try {
    return engine.catalog_of(arch_of(arch));
  } catch (const InputError& error) {
    throw std::invalid_argument(error.what());
  }
}

void describe(const Pick& pick, const Call& call, gemmtune_choice& choice) {
  const Recipe& recipe = pick.slot->recipe();
  const Step& multiply = recipe.multiply_step();
  const Plan plan(recipe, call);
  const bool measured = pick.winner != nullptr && pick.winner->trial.timing;
  choice.family = pick.config().family.c_str();
  choice.gpu = measured ? pick.winner->key.target.gpu.c_str() : nullptr;
  choice.config = &pick.config();
  choice.time_us = measured ? pick.winner->trial.timing->microseconds : 0;  // NOLINT(*-unchecked-optional-access)
  choice.cublas_ratio = measured ? pick.winner->cublas_ratio.value_or(0) : 0;
  choice.scratch_bytes = plan.scratch_bytes();
  choice.blocks = plan.clusters(multiply) * multiply.cluster;
  choice.threads = multiply.threads;
  choice.cluster = multiply.cluster;
  choice.shared_bytes = multiply.shared_bytes;
  choice.persistent = multiply.persistent;
  choice.match = static_cast<gemmtune_match>(pick.match);
}

/// Each thread keeps its last answers, since checking a problem and planning its launch take longer than finding it.
const gemmtune_choice& answer(Catalog& catalog, const gemmtune_problem& problem) {
  struct Answer {
    std::uint64_t catalog;
    gemmtune_problem problem;
    Slot* slot;
    gemmtune_choice choice;
  };
  static_assert(std::has_unique_object_representations_v<gemmtune_problem>);
  constexpr std::size_t kKept = 61;  // a prime, as sizes are mostly multiples of powers of two
  thread_local std::array<Answer, kKept> answers{};

  const auto bits = [](std::int64_t size) { return static_cast<std::size_t>(size); };
  Answer& kept = answers[(bits(problem.m) + 7 * bits(problem.n) + 23 * bits(problem.k)) % kKept];
  if (kept.catalog == catalog.serial() && std::memcmp(&kept.problem, &problem, sizeof problem) == 0 &&
      kept.slot->usable()) {
    return kept.choice;
  }

  const ForkGuard guard;
  const Call call = to_row_major(problem.order, example_call(problem_of(problem)), true);
  if (problem.m == 0 || problem.n == 0) throw std::invalid_argument("a problem with m or n of 0 runs no kernel");
  Problem sought = call.problem;
  sought.k = larger<std::int64_t>(sought.k, 1);
  const Pick pick = catalog.choose(sought);
  gemmtune_choice choice{.arch = catalog.gpu().arch};
  describe(pick, call, choice);
  const Pick adding = catalog.choose(sought.with(sought.epilogue | Epilogue::residual));  // beta may be anything
  choice.scratch_bytes = larger(choice.scratch_bytes, Plan(adding.slot->recipe(), call).scratch_bytes());
  kept = {catalog.serial(), problem, pick.slot, choice};
  return kept.choice;
}

struct Compared {
  std::uint64_t catalog;
  gemmtune_problem given;
  gemmtune_rival rival;
  Problem problem;
  Advantage advantage;
};

/// A server's steps have many problems. A thread's table is freed before its exit handlers run, which get one place.
Compared& place_of_comparison(std::size_t hash) {
  constexpr std::size_t kKept = 1021;
  thread_local bool is_freed = false;
  thread_local Compared spare;
  if (is_freed) return spare;
  thread_local struct Table {
    std::vector<Compared> places = std::vector<Compared>(kKept);
    ~Table() { is_freed = true; }
  } table;
  return table.places[hash % kKept];
}

/// Kept likewise, since a call that is passed on should cost next to nothing.
const Compared& compared(Catalog& catalog, const gemmtune_problem& given, gemmtune_rival rival) {
  const std::size_t hash = std::hash<std::string_view>{}({reinterpret_cast<const char*>(&given), sizeof given});
  Compared& kept = place_of_comparison(hash + static_cast<std::size_t>(rival));
  if (kept.catalog == catalog.serial() && kept.rival == rival && std::memcmp(&kept.given, &given, sizeof given) == 0)
    return kept;

  if (rival != GEMMTUNE_CUBLAS && rival != GEMMTUNE_BEST_OF_CUBLASLT) blas_rules::refuse("rival", rival, "0 or 1");
  const ForkGuard guard;
  const Problem problem = to_row_major(given.order, example_call(problem_of(given)), true).problem;
  if (problem.n == 0 || problem.k == 0) throw std::invalid_argument("a problem with an N or a K of 0 is never timed");
  return kept = {catalog.serial(), given, rival, problem, catalog.advantage(problem, static_cast<Rival>(rival))};
}

}  // namespace
}  // namespace gemmtune

using namespace gemmtune;  // NOLINT(google-build-using-namespace)

const char* gemmtune_last_error() { return last_error; }

gemmtune_status gemmtune_open(const char* db_path, gemmtune_handle* handle) {
  const gemmtune_options options{.size = sizeof options, .db_path = db_path};
  return gemmtune_open_with(&options, handle);
}

gemmtune_status gemmtune_open_with(const gemmtune_options* options, gemmtune_handle* handle) {
  return guarded([&] {
    required(handle, "handle") = nullptr;
    const gemmtune_options given = sized(options, "options", offsetof(gemmtune_options, nvrtc_path));
    Sources::Options wanted{.never_compile = given.never_compile != 0};
    if (given.db_path != nullptr) wanted.database = given.db_path;
    if (given.nvrtc_path != nullptr) wanted.nvrtc = given.nvrtc_path;
    const ForkGuard guard;
    *handle = new gemmtune_handle_s(std::move(wanted));
  });
}

void gemmtune_close(gemmtune_handle handle) {
  const ForkGuard guard;
  delete handle;
}

gemmtune_status gemmtune_hgemm(gemmtune_handle handle, void* stream, gemmtune_order order, gemmtune_trans trans_a,
                               gemmtune_trans trans_b, int64_t m, int64_t n, int64_t k, float alpha, const void* a,
                               int64_t lda, const void* b, int64_t ldb, float beta, void* c, int64_t ldc) {
  return guarded([&] {
    Engine& engine = required(handle, "handle");
    const BlasArguments arguments{m, n, k, alpha, a, lda, b, ldb, beta, c, ldc};
    const ForkGuard guard;
    engine.dispatch(stream, order, arguments.call({blas_layout(trans_a, trans_b)}), false);
  });
}

gemmtune_status gemmtune_gemm(gemmtune_handle handle, const gemmtune_problem* problem,
                              const gemmtune_arguments* arguments) {
  return guarded([&] {
    Engine& engine = required(handle, "handle");
    const gemmtune_arguments given = sized(arguments, "arguments", offsetof(gemmtune_arguments, bias));
    const Call call = call_of(sized(problem), given);
    const ForkGuard guard;
    engine.dispatch(given.stream, problem->order, call, true,
                    {given.scratch, given.scratch_bytes, given.allocate_scratch, given.allocator_context});
  });
}

gemmtune_status gemmtune_prepare(gemmtune_handle handle, void* stream, const gemmtune_problem* problem,
                                 int64_t first_m) {
  return guarded([&] {
    Engine& engine = required(handle, "handle");
    const Problem given = problem_of(sized(problem));
    const ForkGuard guard;
    engine.prepare_range(stream, problem->order, given, first_m);
  });
}

gemmtune_status gemmtune_record(gemmtune_handle handle, const char* path) {
  return guarded([&] {
    Engine& engine = required(handle, "handle");
    const ForkGuard guard;
    engine.record(path);
  });
}

gemmtune_status gemmtune_lookup(gemmtune_handle handle, int arch, const gemmtune_problem* problem,
                                gemmtune_choice* choice) {
  return guarded([&] {
    Engine& engine = required(handle, "handle");
    const gemmtune_problem question = sized(problem);
    const std::size_t size = sized(choice, "choice").size;
    *choice = answer(catalog_for(engine, arch), question);
    choice->size = size;
  });
}

gemmtune_status gemmtune_compare(gemmtune_handle handle, const gemmtune_problem* problem, gemmtune_rival rival,
                                 gemmtune_comparison* comparison) {
  const gemmtune_status status = guarded([&] {
    Engine& engine = required(handle, "handle");
    const std::size_t size = sized(comparison, "comparison").size;
    const Compared& found = compared(engine.current_catalog(), sized(problem), rival);
    *comparison = {size, found.advantage.why_not, found.advantage.saved_us};
    if (found.advantage.why_not == nullptr || found.problem.m == 0 || !engine.records()) return;
    const ForkGuard guard;
    engine.note(found.problem);
  });
  return status == GEMMTUNE_SUCCESS && comparison->why_not != nullptr ? GEMMTUNE_NOT_FASTER : status;
}

const char* gemmtune_parameter(const gemmtune_choice* choice, const char* name) {
  if (choice == nullptr || choice->config == nullptr || name == nullptr) return nullptr;
  for (const Setting& setting : static_cast<const Config*>(choice->config)->settings) {
    if (setting.name == name) return setting.value.c_str();
  }
  return nullptr;
}

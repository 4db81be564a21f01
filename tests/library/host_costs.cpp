// Measures what the library costs the host: `host_costs TUNED.db`. Without a GPU it prints the figures that need none.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <future>
#include <gemmtune/gemmtune.hpp>
#include <thread>

#include "db/database.hpp"
#include "db/sqlite.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "runtime/gpu.hpp"
#include "support/text.hpp"
#include "tests/library/gpu/device.hpp"
#include "tests/library/support.hpp"
#include "tests/scratch_folder.hpp"

namespace gemmtune::test {
namespace {

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double resident_mib() {
  const std::string status = read_file("/proc/self/status");
  return std::stod(status.substr(status.find("VmRSS:") + 6)) / 1024;
}

/// Of one thread: nanoseconds for a lookup, and allocations in all of them.
std::pair<double, std::int64_t> time_lookups(const Handle& handle, const gemmtune_problem& problem, int arch) {
  constexpr int kCalls = 2000;
  gemmtune_choice choice = handle.lookup(problem, arch);
  std::vector<double> batches(501);
  const std::int64_t before = allocations();
  for (double& batch : batches) {
    batch = seconds_of([&] {
      for (int i = 0; i < kCalls; ++i) gemmtune_lookup(handle.get(), arch, &problem, &choice);
    });
  }
  const std::int64_t allocated = allocations() - before;
  return {median(batches) / kCalls * 1e9, allocated};
}

void print_lookups(const Handle& handle, const Problem& tuned, int arch) {
  for (const Problem& problem : {tuned, dense_problem(tuned.m + 3, tuned.n, tuned.k, {tuned.layout})}) {
    std::printf("warm lookup, %s, %s:", problem == tuned ? "tuned" : "untuned",
                arch == 0 ? "current GPU" : arch_name(arch).c_str());
    std::int64_t allocated = 0;
    for (unsigned threads = 1; threads <= std::min(16U, std::thread::hardware_concurrency()); threads *= 2) {
      std::vector<std::future<std::pair<double, std::int64_t>>> running(threads);
      for (auto& each : running) {
        each = std::async(std::launch::async, [&] {
          if (arch == 0) use_first_gpu();
          return time_lookups(handle, described(problem), arch);
        });
      }
      double slowest = 0;
      for (auto& each : running) {
        const auto [nanoseconds, count] = each.get();
        slowest = std::max(slowest, nanoseconds);
        allocated += count;
      }
      std::printf(" %.0f ns (%u %s),", slowest, threads, threads == 1 ? "thread" : "threads");
    }
    std::printf(" %s allocations\n", to_text(allocated).c_str());
  }
}

/// Each winner is a copy of the given one with an M and a kernel hash of its own, and a hundred trials.
void make_large_database(const std::filesystem::path& path, const Winner& winner, const Kernel& kernel) {
  std::ignore = Database::open_to_write(path).store_winner(winner, kernel, "");
  const std::string trial =
      "gpu, family, settings, status, reason, source_hash, compiler, driver, registers, stack_bytes, spill_bytes, "
      "time_us, spread, samples, method";
  const auto count_to = [](int last) {
    return concat("WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < ", last, ") ");
  };
  sqlite::Connection(path, sqlite::Access::write)
      .execute(concat(
          "PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON; PRAGMA synchronous = OFF; BEGIN;",
          count_to(9999),
          "INSERT INTO keys (arch, gpu, sm_count, m, n, k, layout, lda, ldb, ldc, alignment, accumulate,",
          " template) SELECT arch, gpu, sm_count, m + i, n, k, layout, lda + iif(layout LIKE 't_', i, 0), ldb, ldc,",
          " alignment, accumulate, template FROM keys, r;",
          "INSERT INTO kernels SELECT key_id || kernel_hash, oldest_driver, recipe, x'00' FROM keys, kernels",
          " WHERE key_id > 1; INSERT INTO winners (key_id, kernel_hash, ", trial, ") SELECT id, id || kernel_hash, ",
          trial, " FROM (SELECT key_id AS id FROM keys WHERE key_id > 1), winners;", count_to(100),
          "INSERT INTO trials (key_id, ", trial, ") SELECT key_id, ", trial, " FROM winners CROSS JOIN r; COMMIT"));
}

void print_opening(const Winner& winner, const Kernel& kernel) {
  const ScratchFolder folder;
  make_large_database(folder / "large.db", winner, kernel);
  const double before = resident_mib();
  std::optional<Handle> handle;
  const double opening = seconds_of([&] { handle.emplace((folder / "large.db").c_str()); });
  const double looking =
      seconds_of([&] { std::ignore = handle->lookup(described(winner.key.problem), winner.key.target.arch); });
  std::printf("10,000 winners and 1,000,000 trials: %.1f ms to open, %.1f ms for the first lookup, %.1f MiB in all\n",
              opening * 1e3, looking * 1e3, resident_mib() - before);
}

class Cublas {
 public:
  explicit Cublas(cuda::Handle stream) {
    const std::filesystem::path beside_nvrtc = Nvrtc().path().parent_path();
    for (const std::string name : {"libcublas.so.13", "libcublas.so.12"}) {
      if (library_ == nullptr) library_ = dlopen((beside_nvrtc / name).c_str(), RTLD_NOW);
      if (library_ == nullptr) library_ = dlopen(name.c_str(), RTLD_NOW);
    }
    if (library_ == nullptr) throw std::runtime_error("cuBLAS was not found");
    gemm_ = dlsym(library_, "cublasGemmEx");
    call(dlsym(library_, "cublasCreate_v2"), &handle_);
    call(dlsym(library_, "cublasSetStream_v2"), handle_, stream);
  }

  void gemm(const Problem& p, const void* a, const void* b, void* c) const {
    constexpr int kHalf = 2;
    constexpr int kComputeInFp32 = 68;
    constexpr int kAnyAlgorithm = -1;
    const float one = 1;
    const float zero = 0;
    const auto i = [](auto number) { return static_cast<int>(number); };
    call(gemm_, handle_, i(p.trans_b()), i(p.trans_a()), i(p.n), i(p.m), i(p.k), &one, b, kHalf, i(p.ldb), a, kHalf,
         i(p.lda), &zero, c, kHalf, i(p.ldc), kComputeInFp32, kAnyAlgorithm);
  }

 private:
  template <class... Arguments>
  static void call(void* function, Arguments... arguments) {
    if (const int status = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...))
      throw std::runtime_error(concat("cuBLAS failed with status ", status));
  }

  void* library_ = nullptr;
  void* gemm_ = nullptr;
  void* handle_ = nullptr;
};

/// Times batches that are too short to fill the driver's queue, in turns, each on an idle GPU.
void print_calls(const char* path, const std::vector<Problem>& problems) {
  constexpr int kCalls = 32;
  const Owned stream = new_stream();
  std::optional<Cublas> cublas;
  std::printf("%-24s %16s %20s %18s\n", "shape", "first call (ms)", "gemmtune_hgemm (us)", "cublasGemmEx (us)");
  for (const Problem& p : problems) {
    const Buffer a(p.a().lines * p.lda);
    const Buffer b(p.b().lines * p.ldb);
    const Buffer c(p.m * p.ldc);
    const Handle handle(path);
    const auto ours = [&] {
      const gemmtune_status status =
          gemmtune_hgemm(handle.get(), stream.get(), GEMMTUNE_ROW_MAJOR, trans_of(p.trans_a()), trans_of(p.trans_b()),
                         p.m, p.n, p.k, 1, a.data(), p.lda, b.data(), p.ldb, 0, c.data(), p.ldc);
      if (status != GEMMTUNE_SUCCESS) throw Failure(status);
    };
    const auto theirs = [&] { cublas->gemm(p, a.data(), b.data(), c.data()); };
    const auto microseconds_each = [](const auto& call) {
      const double seconds = seconds_of([&] {
        for (int i = 0; i < kCalls; ++i) call();
      });
      finish();
      return seconds / kCalls * 1e6;
    };

    const double first = seconds_of(ours);
    if (!cublas) cublas.emplace(stream.get());
    std::vector<double> our_times;
    std::vector<double> their_times;
    for (int round = 0; round < 15; ++round) {
      our_times.push_back(microseconds_each(ours));
      their_times.push_back(microseconds_each(theirs));
    }
    std::printf("%-24s %16.2f %20.2f %18.2f\n", to_string(p).c_str(), first * 1e3, median(our_times),
                median(their_times));
  }
}

void print_all(const char* path) {
  const Database database = Database::open_to_read(path);
  const std::vector<Winner> winners = database.winners();
  if (winners.empty()) throw std::runtime_error("the database has no winner");
  const Winner& first = winners.front();
  print_opening(first, database.kernel(first.kernel_hash));
  const Handle handle(path, Handle::Compile::never);
  print_lookups(handle, first.key.problem, first.key.target.arch);

  try {
    use_first_gpu();
  } catch (const cuda::DriverError& error) {
    std::printf("the other figures need a GPU: %s\n", error.what());
    return;
  }
  constexpr double kMostFlops = 2e11;  // beyond which waiting for the GPU would take long
  std::vector<Problem> problems;
  for (const auto& [key, trial, ratio, hash] : winners) {
    if (key.problem.accumulate == Accumulate::f32 && key.problem.flops() < kMostFlops) problems.push_back(key.problem);
  }
  print_calls(path, problems);
  print_lookups(handle, first.key.problem, 0);
}

}  // namespace
}  // namespace gemmtune::test

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: host_costs TUNED.db");
  gemmtune::test::print_all(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

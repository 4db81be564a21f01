// libgemmtune_cublas.so. It is loaded into every child of a program, so it needs nothing but the C library until the
// first product, when it loads libgemmtune for itself alone.
#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "runtime/preload/host.hpp"

namespace gemmtune::drop_in {
namespace {

constexpr const char* kUnusable = "the database or the library can't be used";

const char* own_path() noexcept {
  static const auto path = [] {
    Dl_info self{};
    std::array<char, PATH_MAX> found{};
    if (dladdr(kUnusable, &self) == 0 || realpath(self.dli_fname, found.data()) == nullptr) found[0] = '\0';
    return found;
  }();
  return path.data();
}

/// LD_PRELOAD may be relative, and the program change its folder. Other libraries' constructors may multiply sooner.
[[gnu::constructor]] void find_own_path_on_loading() { own_path(); }

/// Or the strides of a batch decide how often PyTorch's linear rounds. `is_invariant` keeps its first answer, so it
/// isn't asked this early: the program may yet set the variable itself.
[[gnu::constructor]] void make_pytorch_round_alike() {
  if (is_switched_on("GEMMTUNE_INVARIANT")) setenv("TORCH_LINEAR_FLATTEN_3D", "1", 1);
}

/// It stays open to the end, since calls and graphs may outlive any destructor.
class Library {
 public:
  static Library& get() {
    static Library only;
    return only;
  }

  /// Turns a status into null or a reason. A fault of the database is told once, and then all is left to cuBLAS.
  const char* reason_for(gemmtune_status status) {
    if (status == GEMMTUNE_BAD_FILE) give_up(last_error());
    if (status == GEMMTUNE_SUCCESS) return nullptr;
    return status == GEMMTUNE_BAD_FILE ? kUnusable : kRefused;
  }

  std::atomic<gemmtune_handle> handle = nullptr;
  decltype(&gemmtune_compare) compare = nullptr;
  decltype(&gemmtune_gemm) gemm = nullptr;
  decltype(&gemmtune_last_error) last_error = nullptr;

 private:
  Library() {
    const std::string path = own_path();
    void* library = dlopen((path.substr(0, path.rfind('/') + 1) + "libgemmtune.so.0").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      give_up(dlerror());
      return;
    }
    const auto find = [library]<class F>(F*& function, const char* name) {
      function = reinterpret_cast<F*>(dlsym(library, name));
    };
    decltype(&gemmtune_open_with) open = nullptr;
    find(open, "gemmtune_open_with");
    find(compare, "gemmtune_compare");
    find(gemm, "gemmtune_gemm");
    find(last_error, "gemmtune_last_error");
    const gemmtune_options options{.size = sizeof options, .never_compile = is_invariant() ? 0 : 1};
    gemmtune_handle opened = nullptr;
    if (compare == nullptr) {
      give_up("the program has an older libgemmtune");
    } else if (open(&options, &opened) != GEMMTUNE_SUCCESS) {
      give_up(last_error());
    }
    handle = opened;
  }

  void give_up(const char* why) {
    handle = nullptr;
    if (!has_given_up_.exchange(true)) std::fprintf(stderr, "gemmtune: %s; all calls go to cuBLAS\n", why);
  }

  std::atomic<bool> has_given_up_ = false;
};

/// What became of this process's calls. It tells when the process exits.
class Tally {
 public:
  Tally() noexcept { pthread_atfork(nullptr, nullptr, clear); }
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;

  ~Tally() {
    std::int64_t passed_on = 0;
    for (const Reason& reason : reasons) passed_on += reason.calls;
    if (taken + passed_on == 0 || is_switched_on("GEMMTUNE_QUIET")) return;
    std::fprintf(stderr,
                 "gemmtune: took %" PRId64 " calls, which by the stored ratios saved %.3f ms, and passed on %" PRId64
                 "\n",
                 taken.load(), static_cast<double>(saved_ns) / 1e6, passed_on);
    for (const auto& [text, calls] : reasons) {
      if (calls > 0) std::fprintf(stderr, "  %12" PRId64 "  %s\n", calls.load(), text.load());
    }
  }

  static void add(const char* why_not, double saved_us) {
    if (why_not == nullptr) {
      ++taken;
      saved_ns += static_cast<std::int64_t>(1e3 * saved_us);
      return;
    }
    for (auto& [text, calls] : reasons) {
      const char* known = text;
      if (known == nullptr && text.compare_exchange_strong(known, why_not)) known = why_not;
      if (known != why_not) continue;
      ++calls;
      return;
    }
  }

 private:
  struct Reason {
    std::atomic<const char*> text;
    std::atomic<std::int64_t> calls;
  };

  /// A child's counts are its own.
  static void clear() {
    taken = saved_ns = 0;
    for (Reason& reason : reasons) reason.calls = 0;
  }

  static inline std::atomic<std::int64_t> taken;
  static inline std::atomic<std::int64_t> saved_ns;
  static inline std::array<Reason, 32> reasons;
};

const Tally kReportAtExit;

}  // namespace

// It names its algorithm, and may have tuned it.
gemmtune_rival rival_of_lt_callers() { return GEMMTUNE_BEST_OF_CUBLASLT; }

bool is_invariant() {
  static const bool is_set = is_switched_on("GEMMTUNE_INVARIANT");
  return is_set;
}

const char* last_error() noexcept { return Library::get().last_error(); }

const char* compare(const gemmtune_problem& problem, gemmtune_rival rival, double& saved_us) noexcept {
  Library& library = Library::get();
  gemmtune_handle handle = library.handle;
  if (handle == nullptr) return kUnusable;
  gemmtune_comparison comparison{.size = sizeof comparison};
  const gemmtune_status status = library.compare(handle, &problem, rival, &comparison);
  saved_us = comparison.saved_us;
  return status == GEMMTUNE_NOT_FASTER ? comparison.why_not : library.reason_for(status);
}

const char* run(const gemmtune_problem& problem, const gemmtune_arguments& arguments) noexcept {
  Library& library = Library::get();
  return library.reason_for(library.gemm(library.handle, &problem, &arguments));
}

void note(const char* why_not, double saved_us) noexcept { Tally::add(why_not, saved_us); }

}  // namespace gemmtune::drop_in

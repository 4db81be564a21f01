#include "tests/library/gpu/frontends.hpp"

#include <future>
#include <map>

#include "db/database.hpp"
#include "support/text.hpp"
#include "tests/scratch_folder.hpp"

namespace gemmtune::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kShim = R"(
#include HEADER
using gemmtune_export::Gemm;
using std::int64_t;
extern "C" void* shim_open() { return new Gemm; }
extern "C" void shim_close(void* gemm) { delete static_cast<Gemm*>(gemm); }
extern "C" const char* shim_hgemm(void* gemm, void* stream, int order, int trans_a, int trans_b, int64_t m, int64_t n,
                                  int64_t k, float alpha, const void* a, int64_t lda, const void* b, int64_t ldb,
                                  float beta, void* c, int64_t ldc) {
  thread_local std::string message;
  const auto status =
      static_cast<Gemm*>(gemm)->hgemm(stream, order, trans_a, trans_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  message = status.message;
  return status.code == 0 ? nullptr : message.c_str();
}
)";

using ShimHgemm = const char*(void*, void*, int, int, int, std::int64_t, std::int64_t, std::int64_t, float, const void*,
                              std::int64_t, const void*, std::int64_t, float, void*, std::int64_t);

fs::path home;
std::map<std::string, std::shared_future<void>> shims;

/// Starts a command, whose output becomes the exception if it fails.
std::future<void> start(const std::string& log, const std::string& command) {
  return std::async(std::launch::async, [=] {
    if (std::system(concat("cd '", home.string(), "' && { ", command, "; } >", log, " 2>&1").c_str()) == 0) return;
    throw std::runtime_error(concat(command, " failed:\n", read_file(home / log).substr(0, 3000)));
  });
}

std::future<void> search(int parts, const std::vector<Problem>& problems) {
  return start(concat("search-", parts, ".log"),
               concat("timeout 120 '" GEMMTUNE_PROGRAM "' search --db tuned.db --budget 1s --set SPLIT_K=", parts,
                      join(problems, "", [](const Problem& problem) { return " --shape " + to_string(problem); })));
}

void tune() {
  std::vector<Problem> whole;
  std::vector<Problem> split{large()};
  for (const Layout layout : kLayouts) {
    whole.push_back(square(layout));
    split.push_back(deep(layout));
  }
  for (auto& running : std::array{search(1, whole), search(4, split)}) running.get();
}

void make_too_new() {
  const Database tuned = Database::open_to_read(database());
  Database result = Database::open_to_write(database("too_new"));
  const auto from_the_future = [](Kernel kernel) {
    kernel.oldest_driver = 99000;
    return kernel;
  };
  for (const Winner& winner : tuned.winners()) {
    if (winner.key.problem == square())
      std::ignore = result.store_winner(winner, from_the_future(tuned.kernel(winner.kernel_hash)), "");
  }
  for (const GeneralKernel& general : tuned.general_kernels()) {
    const Kernel kernel = tuned.kernel(general.kernel_hash);
    result.store_general_kernel(general, general.kind.layout == Layout::nt ? from_the_future(kernel) : kernel);
  }
}

template <class Function>
Function* symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

Frontend header_frontend(const std::string& name) {
  shims.at(name).get();
  void* shim = dlopen((home / (name + ".so")).c_str(), RTLD_NOW);
  if (shim == nullptr) throw std::runtime_error(dlerror());
  const Owned gemm(symbol<void*()>(shim, "shim_open")(), symbol<void(void*)>(shim, "shim_close"));
  return [gemm, hgemm = symbol<ShimHgemm>(shim, "shim_hgemm")](cuda::Handle stream, const BlasCall& c) {
    const char* error = hgemm(gemm.get(), stream, c.order, c.trans_a, c.trans_b, c.m, c.n, c.k, c.alpha, c.a, c.lda,
                              c.b, c.ldb, c.beta, c.c, c.ldc);
    if (error != nullptr) throw std::runtime_error(error);
  };
}

}  // namespace

void set_up_in(const fs::path& folder) {
  home = folder;
  setenv("GEMMTUNE_CACHE", (home / "cache").c_str(), 1);
  if (!fs::exists(database())) tune();
  if (!fs::exists(database("too_new"))) make_too_new();
  // No include path is given, since the header must need no toolkit.
  write_file(home / "shim.cpp", kShim);
  for (const std::string name : {"tuned", "too_new"}) {
    shims[name] =
        start(name + ".log", concat("N=", name, "; test -e $N.so || { '" GEMMTUNE_PROGRAM "' export --db $N.db ",
                                    "--with-kernels -o $N.hpp && c++ -std=c++17 -shared -fPIC ",
                                    R"(-DHEADER=\"$N.hpp\" shim.cpp -o $N.so -ldl -pthread; })"));
  }
}

fs::path database(const std::string& name) { return home / (name + ".db"); }

Frontend frontend_of(const std::shared_ptr<Handle>& handle) {
  return [handle](cuda::Handle stream, const BlasCall& c) {
    const gemmtune_status status = gemmtune_hgemm(handle->get(), stream, c.order, c.trans_a, c.trans_b, c.m, c.n, c.k,
                                                  c.alpha, c.a, c.lda, c.b, c.ldb, c.beta, c.c, c.ldc);
    if (status != GEMMTUNE_SUCCESS) throw Failure(status);
  };
}

Frontend EitherFrontend::open(const std::string& database_name) {
  if (GetParam() == "header") return header_frontend(database_name);
  return frontend_of(std::make_shared<Handle>(database(database_name).c_str(), Handle::Compile::never));
}

void EitherFrontend::expect_right(const Frontend& frontend, const Spec& spec) {
  const Gemm gemm(spec);
  EXPECT_NO_THROW(frontend(nullptr, gemm.call())) << to_string(spec);
  EXPECT_EQ(gemm.errors(), "");
}

void EitherFrontend::expect_right(Spec spec) const {
  for (const bool column_major : {false, true}) {
    spec.column_major = column_major;
    const Gemm gemm(spec);
    EXPECT_NO_THROW(frontend_(stream_.get(), gemm.call())) << to_string(spec);
    EXPECT_EQ(gemm.errors(), "");
  }
}

}  // namespace gemmtune::test

// export --with-kernels: the very cubins that were timed, with all that it takes to run them.
#include <fmt/core.h>

#include <cstring>
#include <iterator>
#include <map>

#include "runtime/lookup/nearest.hpp"
#include "tuner/export/cpp_text.hpp"
#include "tuner/export/export.hpp"
#include "tuner/export/header.hpp"
#include "tuner/export/rows.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kKernelsComment =
    R"(// Tuned GEMM kernels, and the code that runs them. It needs C++17, and at run time the NVIDIA driver alone.
//
//   Gemm gemm;
//   Status status = gemm.hgemm(stream, Gemm::kRowMajor, Gemm::kNoTrans, Gemm::kTrans,
//                              m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
//   if (!status.ok()) std::puts(status.message.c_str());
//
// That is for fp16. `BlasCalls`, below, describes the calls for other types and epilogues too;
// `kRoutes`, near the end, lists what was tuned.
)";

constexpr std::string_view kKernelsInterface = R"(using detail::exported::Status;

class Gemm : public detail::exported::BlasCalls {
 public:
  Gemm() : BlasCalls(detail::exported::kTables) {}
};
)";

struct Route {
  Key key;
  std::string kernel_hash;
  std::string note;
};

/// Words compile several times faster than bytes, and a string of this length would draw a warning.
std::string image_array(std::size_t number, std::string image) {
  constexpr std::size_t kWordsInLine = 6;
  const std::size_t words = image.size() / sizeof(std::uint64_t) + 1;
  image.resize(words * sizeof(std::uint64_t));
  std::string text = fmt::format("inline constexpr std::uint64_t kImage{}[] = {{", number);
  for (std::size_t i = 0; i < words; ++i) {
    std::uint64_t word = 0;
    std::memcpy(&word, &image[i * sizeof word], sizeof word);
    fmt::format_to(std::back_inserter(text), "{}{:#x},", i % kWordsInLine == 0 ? "\n" : "", word);
  }
  return text + "\n};\n\n";
}

/// The winners that were measured on one architecture.
class MeasuredRivals {
 public:
  MeasuredRivals(const std::vector<Winner>& winners, int arch) {
    for (const Winner& winner : winners) {
      const auto& [target, problem, source_template] = winner.key;
      if (target.arch != arch || target.is_estimate()) continue;
      gpu_ = arch_of(arch).typical_gpu();
      points_[problem.kind()].emplace_back(winner, find_candidate(winner.trial.config), gpu_);
    }
  }

  /// The near one that is expected to be fastest on the estimate's problem, unless that is the estimate itself.
  const Winner* better_than(const Winner& estimate) {
    const Problem& problem = estimate.key.problem;
    const auto kind = points_.find(problem.kind());
    if (kind == points_.end()) return nullptr;
    const Neighbourhood near(make_task(problem, gpu_), kind->second);
    std::vector<std::optional<Candidate>> options{find_candidate(estimate.trial.config)};
    for (const auto& neighbour : near.neighbours()) options.push_back(neighbour.point->candidate);
    const std::size_t best = near.fastest(options).value_or(Neighbourhood::Choice{}).option;
    return best == 0 ? nullptr : near.neighbours()[best - 1].point->winner;
  }

 private:
  Gpu gpu_;
  std::map<Kind, std::vector<TunedPoint>> points_;
};

std::vector<Route> routes_of(const std::vector<Winner>& winners, const std::vector<Winner>& neighbours,
                             const std::vector<GeneralKernel>& general_kernels) {
  std::vector<Route> routes;
  routes.reserve(winners.size() + general_kernels.size());
  std::map<int, MeasuredRivals> rivals;
  for (const Winner& winner : winners) {
    // A header has no cost model, so what the library would prefer to an estimate is settled here.
    if (winner.key.target.is_estimate()) {
      const int arch = winner.key.target.arch;
      if (const Winner* better = rivals.try_emplace(arch, neighbours, arch).first->second.better_than(winner))
        routes.push_back({winner.key, better->kernel_hash, "the winner of " + to_string(better->key.problem)});
    }
    routes.push_back({winner.key, winner.kernel_hash, origin_note(winner)});
  }
  for (const GeneralKernel& general : general_kernels) {
    Key key{.problem = dense_problem(0, 0, 0, general.kind)};
    key.target.arch = general.arch;
    routes.push_back({key, general.kernel_hash, "for other shapes"});
  }
  sort_for_lookup(routes);
  return routes;
}

}  // namespace

std::string kernel_header(const Database& database, const std::vector<Winner>& winners,
                          const std::vector<Winner>& neighbours, const std::vector<GeneralKernel>& general_kernels,
                          std::string_view name_space) {
  const std::vector<Route> routes = routes_of(winners, neighbours, general_kernels);
  std::map<std::string, std::size_t> numbers;
  std::string tables;
  std::string cubin_rows;
  std::string route_rows;
  for (const Route& route : routes) {
    const auto [entry, is_new] = numbers.try_emplace(route.kernel_hash, numbers.size());
    const std::size_t number = entry->second;
    if (is_new) {
      const Kernel kernel = database.kernel(route.kernel_hash);
      tables += image_array(number, kernel.image);
      cubin_rows +=
          fmt::format("    {{kImage{}, {}, {}}},\n", number, string_literal(kernel.recipe), kernel.oldest_driver);
    }
    route_rows += fmt::format("    {{{}, {}}},  // {}\n", key_initialisers(route.key), number, route.note);
  }
  tables += fmt::format("inline constexpr Cubin kCubins[] = {{\n{}}};\n\n", cubin_rows);
  tables += fmt::format("inline constexpr Route kRoutes[] = {{\n{}}};\n\n", route_rows);
  tables +=
      fmt::format("inline constexpr Tables kTables{{kRoutes, {}, kCubins, {}}};\n", routes.size(), numbers.size());
  return assemble_header(
      {kKernelsComment, "tuner/export/embedded/blas_calls.hpp", std::move(tables), kKernelsInterface, ""}, name_space);
}

}  // namespace gemmtune

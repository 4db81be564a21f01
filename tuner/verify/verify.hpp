// Which kernels `gemmtune verify` checks, and on what.
#pragma once

#include <random>

#include "tuner/results/selection.hpp"
#include "tuner/search/search.hpp"

namespace gemmtune {

/// A kernel to verify. A sampled one has a problem with no sizes.
struct Subject {
  Key key;
  CompiledCandidate built;
  Verdict verdict;

  [[nodiscard]] std::string description() const;

  /// If not, it goes through PTX, and isn't the stored cubin.
  [[nodiscard]] bool runs_natively(const Gpu& gpu) const { return key.target.arch == gpu.arch; }
};

/// The selected winners that can run on the GPU. Throws an Error if there is none.
std::vector<Subject> stored_subjects(const Database& database, const Selection& selection, const Gpu& gpu,
                                     Builder& builder);

struct Sampling {
  std::size_t count;
  unsigned seed;
  int arch;
  Kind kind;  ///< which the families must have kernels for, if they are named
  std::vector<std::string> families;
  std::vector<std::string> sets;
  std::optional<int> shared_limit;
};

/// Random configs of random kinds that `selection` admits, the families taking turns. Those that the screen rejects
/// are replaced.
std::vector<Subject> sampled_subjects(const Sampling& sampling, const Selection& selection, const Gpu& gpu,
                                      Builder& builder);

/// Checks it on awkward problems, random ones and its own.
Verdict judge(Supervisor& supervisor, const Subject& subject, std::mt19937& random);

}  // namespace gemmtune

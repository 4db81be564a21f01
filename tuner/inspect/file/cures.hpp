// Tries the mechanical cures for local memory on a copy of a user's file, so that advice on them is no guess.
#pragma once

#include "tuner/inspect/file/examination.hpp"
#include "tuner/inspect/file/statements.hpp"

namespace gemmtune {

/// What is changed in a file and in its build.
struct Change {
  std::set<Edit> edits;
  bool lifts_register_flag = false;  ///< -maxrregcount goes

  [[nodiscard]] UserFile applied_to(UserFile file) const;
};

struct Cure {
  Change change;
  bool unrolls = false;
  std::vector<ExaminedKernel> after;  ///< under each compiler
};

/// The kernel in a changed file under each compiler; empty unless all of them leave it without local memory.
using CureTrial = std::function<std::vector<ExaminedKernel>(const UserFile&)>;

/// The least change that rids a kernel of local memory, if unrolling loops or lifting a cap on registers does. What the
/// trials show settles the causes in `versions`, which are the kernel as each compiler made it.
std::optional<Cure> find_cure(std::vector<ExaminedKernel>& versions, const UserFile& file, const SourceBook& sources,
                              const CureTrial& trial);

}  // namespace gemmtune

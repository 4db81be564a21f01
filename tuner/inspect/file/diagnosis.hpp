// Finds why a kernel has local memory. The cubin says which accesses there are, and the PTX what each one is for.
#pragma once

#include <map>
#include <set>

#include "runtime/compile/resources.hpp"
#include "tuner/inspect/file/causes.hpp"
#include "tuner/inspect/file/cubin.hpp"
#include "tuner/inspect/file/ptx.hpp"
#include "tuner/inspect/file/sources.hpp"

namespace gemmtune {

/// What happens on one line of the user's source. A call is there without any instruction of its own.
struct LineUse {
  int loads = 0;  ///< instructions, however often each one runs
  int stores = 0;
  std::set<SourcePlace> called_from;

  bool operator==(const LineUse&) const = default;
};

using LineUses = std::map<SourcePlace, LineUse>;

struct Diagnosis {
  /// A cause has no lines where the compiler's output shows none.
  std::map<Cause, LineUses> causes;

  /// Lines that are not to blame, but touch what the others have put into local memory.
  LineUses bystanders;

  LineUses flips;  ///< of an index that goes back and forth

  // What came of trying the usual cures.
  bool is_cured = false;
  std::set<Cause> tried_in_vain;

  /// What is left to try against a cause.
  [[nodiscard]] std::string_view advice_on(Cause cause) const {
    return tried_in_vain.contains(cause) ? text_of(cause).other_cure : text_of(cause).cure;
  }

  bool operator==(const Diagnosis&) const = default;
};

/// All come from one compilation with -lineinfo. A kernel with local memory gets at least one cause, and no other does.
Diagnosis diagnose(const KernelResources& kernel, const std::vector<LocalAccess>& accesses,
                   const std::vector<PtxFunction>& ptx, const SourceBook& sources);

}  // namespace gemmtune

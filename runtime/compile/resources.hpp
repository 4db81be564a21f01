// What ptxas reports on each kernel of a file, when it is run with -v.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gemmtune {

struct FunctionResources {
  std::string symbol;  ///< mangled
  int stack_bytes = 0;
  int spill_store_bytes = 0;  ///< summed over instructions, so a slot that is stored twice counts twice
  int spill_load_bytes = 0;

  [[nodiscard]] bool uses_local_memory() const { return stack_bytes + spill_store_bytes + spill_load_bytes > 0; }

  bool operator==(const FunctionResources&) const = default;
};

struct KernelResources {
  std::string symbol;  ///< mangled
  int registers = 0;
  int shared_bytes = 0;  ///< static only

  /// The kernel first, then what it calls, never its neighbours. A callee's frame usually counts in the kernel's, but
  /// a recursive one shows only under its own name.
  std::vector<FunctionResources> functions;

  [[nodiscard]] bool uses_local_memory() const;

  /// The kernel's symbol, with the largest of each count over its functions.
  [[nodiscard]] FunctionResources largest() const;

  bool operator==(const KernelResources&) const = default;
};

/// In the order of the log. A kernel whose report is incomplete is left out, so that it can't pass for a clean one.
std::vector<KernelResources> read_resources(std::string_view log);

/// Every function's, whichever kernel it belongs to.
std::vector<FunctionResources> read_frames(std::string_view log);

}  // namespace gemmtune

// PTX as the compiler writes it, read as far as is needed to follow an address and to find its line of source.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gemmtune {

struct SourcePlace {
  std::string file;
  int line = 0;

  auto operator<=>(const SourcePlace&) const = default;
};

/// Its views are of the text that it was read from.
struct PtxInstruction {
  std::string_view opcode;  ///< with its suffixes: `ld.local.f32`

  /// The names and numbers in each operand, of which `{%f1, %f2}` and `[%rd1+8]` have two.
  std::vector<std::vector<std::string_view>> operands;

  /// Its line, then the call that was inlined there, and so on outwards. Empty if the compiler gives it none.
  std::vector<SourcePlace> places;

  bool follows_label = false;
  bool is_predicated = false;

  /// Whether the opcode is `name`, or `name` with more suffixes.
  [[nodiscard]] bool is(std::string_view name) const;
  [[nodiscard]] bool has_suffix(std::string_view suffix) const;

  /// What a load or store has between brackets.
  [[nodiscard]] std::string_view address() const { return operands.at(is("st") ? 0 : 1).at(0); }

  /// The symbol that a call goes to, or the register that holds its address.
  [[nodiscard]] std::string_view callee() const;
};

struct PtxFunction {
  std::string_view symbol;
  int first_line = 0;
  std::string signature;                ///< the widths of its result and its parameters, which a pointer to it has too
  std::vector<std::string> prototypes;  ///< the same of each pointer that it calls through
  std::map<int, PtxInstruction> instructions;  ///< by the line of PTX on which they start

  /// The one on that line, or the last before it. Null if there is none.
  [[nodiscard]] const PtxInstruction* at(int line) const;
};

/// The kernels and functions that have a body, in order.
std::vector<PtxFunction> read_ptx(std::string_view text);

}  // namespace gemmtune

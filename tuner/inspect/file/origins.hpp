// Follows a register of PTX backwards, to see what goes into an address.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "tuner/inspect/file/ptx.hpp"

namespace gemmtune {

enum class Origin {
  frame,      ///< the address of the function's own local memory
  pi_table,   ///< the address of the math library's bits of 2/pi
  thread,     ///< the thread's or the block's number
  memory,     ///< a value that was loaded
  parameter,  ///< of the function
  counter,    ///< a value that is carried round a loop
  toggle,     ///< the same, if it only goes back and forth: `t & 1`, `b ^= 1`, two pointers swapped
  choice,     ///< one of several values, by the way that the thread came
  special,    ///< a register such as the clock
};

class OriginTracer {
 public:
  explicit OriginTracer(const PtxFunction& function);

  /// Of the register `name`, as `user` reads it.
  const std::set<Origin>& origins_of(std::string_view name, const PtxInstruction& user);

  /// Where an index with the origin `toggle` goes back and forth: the instructions that compute it from itself.
  std::set<const PtxInstruction*> flips_of(std::string_view name, const PtxInstruction& user);

 private:
  using Definitions = std::vector<const PtxInstruction*>;

  /// The compiler gives a register a second definition only where paths join. From one of them up to the next label it
  /// is known which counts; elsewhere any may.
  struct Value {
    std::string_view name;
    const PtxInstruction* definition = nullptr;

    auto operator<=>(const Value&) const = default;
  };

  [[nodiscard]] Value value_of(std::string_view name, const PtxInstruction& user) const;
  [[nodiscard]] Definitions definitions_of(const Value& value) const;
  [[nodiscard]] std::vector<Value> inputs_of(const PtxInstruction& instruction) const;

  /// The instructions that it is computed by, at any remove.
  [[nodiscard]] std::set<const PtxInstruction*> slice_of(const Value& value) const;

  /// For a value with several definitions: `counter` or `toggle` if it is computed from itself, else `choice`.
  Origin joined(const Value& value);

  std::map<std::string_view, Definitions> definitions_;
  std::map<std::pair<const PtxInstruction*, std::string_view>, const PtxInstruction*> known_definitions_;
  std::map<Value, std::set<Origin>> origins_;
  std::map<Value, Origin> joined_;
  std::map<Value, Definitions> cycles_;  ///< of those values
};

}  // namespace gemmtune

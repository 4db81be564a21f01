#include "tuner/inspect/file/origins.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "support/text.hpp"

namespace gemmtune {
namespace {

bool reads_memory(const PtxInstruction& instruction) {
  return instruction.is("ld") || instruction.is("ldu") || instruction.is("atom");
}

bool has_result(const PtxInstruction& instruction) {
  return !instruction.operands.empty() && std::ranges::none_of(std::array{"st", "red", "prefetch", "cp", "call", "bra"},
                                                               [&](const char* name) { return instruction.is(name); });
}

std::optional<std::int64_t> constant_operand(const PtxInstruction& instruction, std::size_t index) {
  return index < instruction.operands.size() ? parse_integer(instruction.operands[index].front()) : std::nullopt;
}

/// `t & 1`, into which the compiler may have moved a later shift.
bool keeps_one_bit(const PtxInstruction& instruction) {
  const auto mask = constant_operand(instruction, 2);
  return instruction.is("and") && mask && std::has_single_bit(static_cast<std::uint64_t>(*mask));
}

/// Whether it takes a value that is carried round a loop further each time. `1 - b` only goes back and forth.
bool counts(const PtxInstruction& instruction, bool carries_first_input) {
  return instruction.is("add") || instruction.is("mad") || instruction.is("mul") || instruction.is("shl") ||
         instruction.is("shr") || (instruction.is("sub") && carries_first_input);
}

/// For a name that no instruction defines. A number adds nothing.
void add_origin_named(std::string_view name, std::set<Origin>& origins) {
  const bool numbers_threads = std::ranges::any_of(std::array{"%tid", "%laneid", "%warpid", "%ctaid", "%cluster"},
                                                   [&](const char* special) { return name.starts_with(special); });
  if (name.starts_with("__local_depot")) origins.insert(Origin::frame);
  if (name.starts_with("__cudart_i2opi")) origins.insert(Origin::pi_table);
  if (name.starts_with('%')) origins.insert(numbers_threads ? Origin::thread : Origin::special);
}

}  // namespace

OriginTracer::OriginTracer(const PtxFunction& function) {
  std::map<std::string_view, const PtxInstruction*> since_label;
  for (const auto& [line, instruction] : function.instructions) {
    if (instruction.follows_label) since_label.clear();
    for (const auto& operand : instruction.operands) {
      for (const std::string_view name : operand) {
        if (const auto latest = since_label.find(name); latest != since_label.end())
          known_definitions_[{&instruction, name}] = latest->second;
      }
    }
    if (!has_result(instruction)) continue;
    for (const std::string_view name : instruction.operands.front()) {
      definitions_[name].push_back(&instruction);
      since_label[name] = instruction.is_predicated ? nullptr : &instruction;
    }
  }
}

OriginTracer::Value OriginTracer::value_of(std::string_view name, const PtxInstruction& user) const {
  const auto known = known_definitions_.find({&user, name});
  return {name, known == known_definitions_.end() ? nullptr : known->second};
}

OriginTracer::Definitions OriginTracer::definitions_of(const Value& value) const {
  if (value.definition) return {value.definition};
  const auto found = definitions_.find(value.name);
  return found == definitions_.end() ? Definitions() : found->second;
}

/// None for a load: what goes into its address is not what comes out of it.
std::vector<OriginTracer::Value> OriginTracer::inputs_of(const PtxInstruction& instruction) const {
  std::vector<Value> inputs;
  for (std::size_t index = 1; index < instruction.operands.size() && !reads_memory(instruction); ++index) {
    for (const std::string_view name : instruction.operands[index]) inputs.push_back(value_of(name, instruction));
  }
  return inputs;
}

std::set<const PtxInstruction*> OriginTracer::slice_of(const Value& value) const {
  std::set<const PtxInstruction*> slice;
  for (std::vector<Value> waiting{value}; !waiting.empty();) {
    const Definitions definitions = definitions_of(waiting.back());
    waiting.pop_back();
    for (const PtxInstruction* definition : definitions) {
      if (slice.insert(definition).second) std::ranges::copy(inputs_of(*definition), std::back_inserter(waiting));
    }
  }
  return slice;
}

Origin OriginTracer::joined(const Value& value) {
  const auto [known, is_new] = joined_.try_emplace(value, Origin::choice);
  Origin& origin = known->second;
  if (!is_new) return origin;

  // The cycle is the part of the value's slice that is in turn computed from the value.
  std::set<const PtxInstruction*> rest = slice_of(value);
  std::set<Value> reached{value};
  const auto joins_cycle = [&](const PtxInstruction* instruction) {
    const std::vector<Value> inputs = inputs_of(*instruction);
    const auto carried = std::ranges::find_if(inputs, [&](const Value& input) { return reached.contains(input); });
    if (carried == inputs.end()) return false;
    for (const std::string_view name : instruction->operands.front()) reached.insert({{name}, {name, instruction}});
    cycles_[value].push_back(instruction);
    if (origin != Origin::counter)
      origin = counts(*instruction, carried == inputs.begin()) ? Origin::counter : Origin::toggle;
    return true;
  };
  while (std::erase_if(rest, joins_cycle) > 0) {
  }
  return origin;
}

const std::set<Origin>& OriginTracer::origins_of(std::string_view name, const PtxInstruction& user) {
  const auto [known, is_new] = origins_.try_emplace(value_of(name, user));
  std::set<Origin>& origins = known->second;
  if (!is_new) return origins;

  using Visit = std::pair<Value, bool>;  // and whether only one bit of it reaches the address
  std::set<Visit> seen;
  for (std::vector<Visit> waiting{{known->first, false}}; !waiting.empty();) {
    const auto [value, one_bit] = waiting.back();
    waiting.pop_back();
    if (!seen.emplace(value, one_bit).second) continue;
    const Definitions definitions = definitions_of(value);
    if (definitions.empty()) add_origin_named(value.name, origins);
    for (const PtxInstruction* definition : definitions) {
      if (reads_memory(*definition)) origins.insert(definition->is("ld.param") ? Origin::parameter : Origin::memory);
      for (const Value& input : inputs_of(*definition))
        waiting.emplace_back(input, one_bit || keeps_one_bit(*definition));
    }
  }
  for (const auto& [value, one_bit] : seen) {
    if (definitions_of(value).size() < 2) continue;
    // The last bit of a counter flips. But in `a[j / 2][j % 2]` it is just a part of the counter.
    const bool flips = joined(value) == Origin::counter && !seen.contains({value, false});
    origins.insert(flips ? Origin::toggle : joined(value));
  }
  return origins;
}

std::set<const PtxInstruction*> OriginTracer::flips_of(std::string_view name, const PtxInstruction& user) {
  const std::set<const PtxInstruction*> slice = slice_of(value_of(name, user));
  std::set<const PtxInstruction*> flips;
  for (const auto& [value, cycle] : cycles_) {
    if (joined_.at(value) != Origin::toggle) continue;
    for (const PtxInstruction* instruction : cycle) {
      const bool flips_it = instruction->is("xor") || instruction->is("sub") || instruction->is("not");
      if (flips_it && slice.contains(instruction)) flips.insert(instruction);
    }
  }
  return flips;
}

}  // namespace gemmtune

#include "tuner/inspect/file/ptx.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <utility>

#include "support/text.hpp"

namespace gemmtune {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::string_view("_$%.-").find(letter) != kNowhere;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto* start = text.begin(); (start = std::find_if(start, text.end(), in_word)) != text.end();) {
    const auto* end = std::find_if_not(start, text.end(), in_word);
    words.emplace_back(start, end);
    start = end;
  }
  return words;
}

int number_at(const std::vector<std::string_view>& words, std::size_t index) {
  return index < words.size() ? static_cast<int>(parse_integer(words[index]).value_or(0)) : 0;
}

/// The text between a line's quotes, in which bytes beyond ASCII are written in octal.
std::string unquoted(std::string_view line) {
  std::string text;
  for (std::size_t at = line.find('"') + 1; at < line.size() && line[at] != '"'; ++at) {
    const std::string_view next = line.substr(at + 1, 3);
    if (line[at] != '\\' || next.empty()) {
      text += line[at];
    } else if (next.size() == 3 && next.find_first_not_of("01234567") == kNowhere) {
      text += static_cast<char>(std::stoi(std::string(next), nullptr, 8));
      at += 3;
    } else {
      text += line[++at];
    }
  }
  return text;
}

/// Follows the `.loc` directives: `.loc 2 40 3, function_name $L__info_string0, inlined_at 1 19 3`.
class Locator {
 public:
  /// The files are named at the very end.
  explicit Locator(const std::vector<std::string_view>& lines) {
    for (const std::string_view line : lines) {
      if (trim(line).starts_with(".file")) files_[number_at(words_of(line), 1)] = unquoted(line);
    }
  }

  [[nodiscard]] const std::vector<SourcePlace>& places() const { return places_; }
  void start_function() { places_.clear(); }

  void follow(std::string_view directive) {
    const std::vector<std::string_view> words = words_of(directive);
    const Spot here = spot_at(words, 1);
    places_.clear();
    if (here[1] > 0) places_.push_back({files_[here[0]], here[1]});  // line 0 marks code that belongs to no one line
    if (const auto mark = std::ranges::find(words, "inlined_at"); mark != words.end()) {
      // A call's own directive comes before those of its body, and says where that call was inlined in turn.
      const Spot call = spot_at(words, static_cast<std::size_t>(mark - words.begin()) + 1);
      const auto& outer = latest_.try_emplace(call, 1, SourcePlace{files_[call[0]], call[1]}).first->second;
      places_.insert(places_.end(), outer.begin(), outer.end());
    }
    latest_[here] = places_;
  }

 private:
  using Spot = std::array<int, 3>;  // file, line and column

  static Spot spot_at(const std::vector<std::string_view>& words, std::size_t index) {
    return {number_at(words, index), number_at(words, index + 1), number_at(words, index + 2)};
  }

  std::map<int, std::string> files_;
  std::map<Spot, std::vector<SourcePlace>> latest_;
  std::vector<SourcePlace> places_;
};

/// `.visible .entry name(` or `.func (.param .b32 result) name(`
std::optional<std::string_view> function_opened_by(std::string_view line) {
  if (!line.starts_with('.') || (line.find(".entry ") == kNowhere && line.find(".func ") == kNowhere))
    return std::nullopt;
  return words_of(line).back();
}

/// Of a function's head or a `.callprototype`, at the start of `text`.
std::string widths_of(std::string_view text) {
  std::string widths;
  const std::vector<std::string_view> words = words_of(text.substr(0, text.find_first_of("{;")));
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].size() < 3 || words[i][0] != '.' || !parse_integer(words[i].substr(2))) continue;
    widths += concat(words[i].substr(2), 'x', number_at(words, i + 2), ' ');  // a struct is `.b8 name[12]`
  }
  return widths;
}

/// From the opcode to the semicolon.
PtxInstruction read_instruction(std::string_view text) {
  const std::size_t opcode_end = std::min(text.find_first_of(" \t\n"), text.size());
  PtxInstruction instruction{text.substr(0, opcode_end)};
  int depth = 0;
  for (std::size_t start = opcode_end, at = start; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : ',';
    if (letter == '{' || letter == '(' || letter == '[') ++depth;
    if (letter == '}' || letter == ')' || letter == ']') --depth;
    if (letter != ',' || depth > 0) continue;
    if (auto words = words_of(text.substr(start, at - start)); !words.empty())
      instruction.operands.push_back(std::move(words));
    start = at + 1;
  }
  return instruction;
}

/// Past the braces that open inline assembly, and past a predicate. Empty for a label, a directive or a comment.
std::string_view from_opcode(std::string_view line) {
  line = line.substr(std::min(line.find_first_not_of("{ \t"), line.size()));
  if (line.starts_with('@')) line = trim(line.substr(std::min(line.find_first_of(" \t"), line.size())));
  const bool is_label = line.ends_with(':') || line.find(" : ") != kNowhere;
  return !line.empty() && !is_label && std::islower(static_cast<unsigned char>(line[0])) != 0 ? line : "";
}

}  // namespace

bool PtxInstruction::is(std::string_view name) const {
  return opcode.starts_with(name) && (opcode.size() == name.size() || opcode[name.size()] == '.');
}

bool PtxInstruction::has_suffix(std::string_view suffix) const { return opcode.find(suffix) != kNowhere; }

std::string_view PtxInstruction::callee() const {
  return operands.at(operands.at(0).at(0).starts_with("retval") ? 1 : 0).at(0);
}

const PtxInstruction* PtxFunction::at(int line) const {
  const auto next = instructions.upper_bound(line);
  return next == instructions.begin() ? nullptr : &std::prev(next)->second;
}

std::vector<PtxFunction> read_ptx(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  Locator locator(lines);
  std::vector<PtxFunction> functions;
  const char* read_up_to = text.data();  // a call takes several lines
  bool after_label = false;
  for (int number = 0; const std::string_view whole : lines) {
    ++number;
    const std::string_view line = trim(whole);
    if (line.empty() || line.data() < read_up_to) continue;
    if (const auto symbol = function_opened_by(line)) {
      functions.push_back({*symbol, number, widths_of({line.begin(), text.end()})});
      locator.start_function();
    } else if (line.find(" : .callprototype") != kNowhere && !functions.empty()) {
      functions.back().prototypes.push_back(widths_of(line));
    } else if (line.starts_with(".loc\t") || line.starts_with(".loc ")) {
      locator.follow(line);
    } else if (const std::string_view start = from_opcode(line); !start.empty() && !functions.empty()) {
      const std::string_view rest(start.begin(), text.end());
      const std::string_view statement = rest.substr(0, rest.find(';'));
      PtxInstruction& instruction = functions.back().instructions[number] = read_instruction(statement);
      instruction.places = locator.places();
      instruction.follows_label = std::exchange(after_label, false);
      instruction.is_predicated = line.find('@') != kNowhere;
      read_up_to = statement.end();
    } else if (line.ends_with(':') && !line.starts_with("$L__tmp") && !line.starts_with("$L__func")) {
      after_label = true;  // those two kinds are only for the line table
    }
  }
  std::erase_if(functions, [](const PtxFunction& function) { return function.instructions.empty(); });
  return functions;
}

}  // namespace gemmtune

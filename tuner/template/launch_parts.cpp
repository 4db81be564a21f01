#include "tuner/template/launch_parts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/template/definitions.hpp"
#include "tuner/template/parameters.hpp"

namespace gemmtune {
namespace {

// The grid rounds up, which changes nothing where the tiles fit, and suits a kernel that checks its bounds.
constexpr std::array kGuesses{"", "(BN) / (TN), (BM) / (TM)", "(N + (BN) - 1) / (BN), (M + (BM) - 1) / (BM)", "0"};
/// What launches use of the standard library, as constant expressions.
constexpr const char* kConstantMath =
    "namespace std { using namespace ::std; template <class _T> constexpr _T ceil(_T x) { const _T whole = (long "
    "long)x; return whole + (whole < x); } "
    "constexpr float ceilf(float x) { return ceil(x); } } using std::ceil, std::ceilf; ";

constexpr std::array kTypes{"", "dim3", "dim3", "long long"};

/// Without brackets around it all, in which C++ would take `(16, 8)` for 8.
std::string read_expression(std::string_view flag, std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  Tokens inner = tokens;
  while (!inner.empty() && (inner[0] == "(" || inner[0] == "{") && closing_bracket(inner, 0) == inner.size() - 1)
    inner = inner.subspan(1, inner.size() - 2);
  const auto is_out_of_place = [](const Token& token) { return token == ";" || token == "#" || token == "\\"; };
  if (inner.empty() || std::ranges::any_of(inner, is_out_of_place))
    throw InputError(fmt::format("bad {} {}: write a C++ expression", flag, quote(text)));
  std::string expression(text.substr(inner.front().offset, inner.back().end() - inner.front().offset));
  std::ranges::replace(expression, '\n', ' ');
  return expression;
}

std::vector<std::string_view> texts_of(const TemplateFile& file) {
  std::vector<std::string_view> texts{file.text()};
  for (const SourceHeader& header : file.headers()) texts.push_back(header.text);
  return texts;
}

std::vector<Declaration> kernels_in(std::string_view source) {
  std::vector<Declaration> kernels = outline(tokenize(source));
  std::erase_if(kernels, [](const Declaration& one) { return !one.is_kernel || !one.has_body; });
  return kernels;
}

/// Those of `names` that some text gives a value.
Names with_values_among(Names names, std::span<const std::string_view> texts) {
  Names known;
  for (const std::string_view text : texts) {
    for (const Definition& definition : definitions_of(tokenize(text))) known.emplace(definition.name);
  }
  std::erase_if(names, [&](const std::string& name) { return !known.contains(name); });
  return names;
}

}  // namespace

LaunchParts::LaunchParts(const TemplateFile& file, const TemplateFlags& flags, const std::vector<Knob>& knobs)
    : roles_(flags.arguments ? read_roles(*flags.arguments) : std::vector<std::string>()) {
  const std::vector<std::string_view> texts = texts_of(file);
  choose_kernel(file, flags.kernel);
  for (const auto& [part, given] : {std::pair(kBlock, flags.block), {kGrid, flags.grid}, {kSmem, flags.smem}}) {
    const std::string code = given ? read_expression(kFlags.at(part), *given) : kGuesses.at(part);
    const Names words = words_of(tokenize(code));
    // A kernel that goes by blockDim may use the file's BM through a guess alone.
    ways_.at(part) = {{given ? Origin::flag : Origin::guess, code, given ? words : with_values_among(words, texts)}};
  }
  for (const Knob& knob : knobs) {
    const auto has_it = [&](std::string_view text) { return is_template_parameter(tokenize(text), knob.name); };
    if (std::ranges::any_of(texts, has_it)) template_parameters_.insert(knob.name);
  }
  std::vector<OwnLaunch> launches = launches_in(texts);
  std::erase_if(launches, [this](const OwnLaunch& one) { return one.name != name_; });
  // A launch for a warm-up or a special case has a grid of its own.
  const auto usual = std::ranges::find_if(launches, [this](const OwnLaunch& one) {
    const std::map<std::string, std::string> sizes = sizes_of(one);
    const std::string body = one.geometry.empty() ? "" : one.body_for(one.geometry[0], sizes);
    const std::vector<Token> tokens = tokenize(body);
    return std::ranges::any_of(
        sizes, [&](const auto& size) { return std::ranges::count(tokens, size.first, &Token::text) > 1; });
  });
  if (!launches.empty()) add_own_ways(usual != launches.end() ? *usual : launches.front(), texts, knobs);
}

/// The launch's own names for the sizes are those that it passes as such.
std::map<std::string, std::string> LaunchParts::sizes_of(const OwnLaunch& launch) const {
  constexpr std::array kUsualRoles{"A", "B", "C", "M", "N", "K"};
  std::vector<std::string> roles = roles_;
  if (roles.empty()) std::ranges::transform(parameters_, std::back_inserter(roles), role_by_name);
  if (roles.size() == kUsualRoles.size() && roles_.empty() && std::ranges::count(roles, "M") == 0)
    roles.assign(kUsualRoles.begin(), kUsualRoles.end());
  std::map<std::string, std::string> sizes;
  for (std::size_t i = 0; i < std::min(launch.arguments.size(), roles.size()); ++i) {
    if (!launch.arguments[i].empty() && (roles[i] == "M" || roles[i] == "N" || roles[i] == "K"))
      sizes.emplace(launch.arguments[i], "gemmtune_" + roles[i]);
  }
  sizes.insert({{"M", "gemmtune_M"}, {"N", "gemmtune_N"}, {"K", "gemmtune_K"}});
  return sizes;
}

/// A template gets the names of its own parameters as arguments, unless they are given.
void LaunchParts::choose_kernel(const TemplateFile& file, const std::optional<std::string>& named) {
  Names names;
  for (const Declaration& one : kernels_in(file.text())) names.insert(one.name);
  if (!named && names.empty())
    throw InputError(fmt::format("{} defines no __global__ function; if a macro or header does, name it with --kernel",
                                 file.name()));
  if (!named && names.size() > 1)
    throw InputError(
        fmt::format("{} has several kernels; choose with --kernel from {}", file.name(), join(names, ", ")));

  std::string wanted = named ? read_expression("--kernel", *named) : *names.begin();
  name_ = bare_kernel_name(wanted);
  const Origin origin = wanted.find('<') == std::string::npos ? Origin::guess : Origin::flag;
  bool is_mentioned = false;
  for (const std::string_view text : texts_of(file)) {
    is_mentioned = is_mentioned || words_of(tokenize(text)).contains(name_);
    const std::vector<Declaration> kernels = kernels_in(text);
    const auto found = std::ranges::find(kernels, name_, &Declaration::name);
    if (found == kernels.end()) continue;
    parameters_ = found->parameters;
    const bool needs_arguments = found->is_template && origin == Origin::guess;
    wanted = fmt::format("{}{}{}", wanted.starts_with(name_) ? found->scope : "", wanted,
                         needs_arguments ? fmt::format("<{}>", join(found->required_arguments, ", ")) : "");
    break;
  }
  if (!is_mentioned)
    throw InputError(fmt::format("{} has no kernel {}{}{}", file.name(), quote(wanted),
                                 names.empty() ? "" : "; choose from ", join(names, ", ")));
  ways_[kKernel] = {{origin, wanted, words_of(tokenize(wanted))}};
}

void LaunchParts::add_own_ways(const OwnLaunch& launch, std::span<const std::string_view> sources,
                               const std::vector<Knob>& knobs) {
  const std::map<std::string, std::string> sizes = sizes_of(launch);
  for (const auto& [name, value] : sizes) sizes_.insert(name);
  const auto add = [&](Part part, const std::string& function) {
    std::deque<Way>& ways = ways_.at(part);
    if (ways.front().origin == Origin::flag) return;
    Names copied;
    Way way{Origin::file, constexpr_copies(function, sources, copied) + function, {}};
    way.words = words_of(tokenize(way.code));
    std::erase_if(way.words, [&](const std::string& word) { return copied.contains(word); });
    // A launch that was written for the file's own values may not follow a knob, where the guess does.
    const Names guess_has = part == kKernel ? template_parameters_ : ways.front().words;
    const Names followed = excerpt_for(sources.front(), way.words, {sources.begin() + 1, sources.end()}).words;
    const auto is_missed = [&](const Knob& knob) {
      return guess_has.contains(knob.name) && !(part == kKernel ? way.words : followed).contains(knob.name);
    };
    ways.insert(std::ranges::any_of(knobs, is_missed) ? ways.end() : ways.begin(), std::move(way));
  };
  if (launch.kernel.find('<') != std::string::npos) add(kKernel, launch.kernel_function("gemmtune_value"));
  for (const auto& [part, place] : {std::pair(kGrid, 0U), {kBlock, 1U}, {kSmem, 2U}}) {
    if (place >= launch.geometry.size()) continue;
    add(part, fmt::format("template <long long gemmtune_M, long long gemmtune_N, long long gemmtune_K> constexpr {} "
                          "gemmtune_value() {}",
                          kTypes.at(part), launch.body_for(launch.geometry[place], sizes)));
  }
}

bool LaunchParts::give_up_on(Part part) {
  std::deque<Way>& ways = ways_.at(part);
  if (ways.size() == 1) return false;
  ways.pop_front();
  return true;
}

bool LaunchParts::prefer_guesses() {
  if (std::exchange(prefers_guesses_, true) || origin(kGrid) != Origin::file) return false;
  for (const Part part : {kBlock, kGrid}) {
    if (origin(part) == Origin::file) std::ranges::reverse(ways_.at(part));
  }
  return true;
}

std::string LaunchParts::origins_text() const {
  constexpr std::array kWords{"from its flag", "from the file's launch", "guessed"};
  return join(std::array{kBlock, kGrid}, ", ", [&](Part part) {
    return fmt::format("{} {}", kFlags.at(part).substr(2), kWords.at(static_cast<std::size_t>(origin(part))));
  });
}

Names LaunchParts::roots() const {
  Names all;
  for (const std::deque<Way>& ways : ways_) all.insert(ways.front().words.begin(), ways.front().words.end());
  return all;
}

std::string LaunchParts::from_the_file() const {
  std::string text;
  for (const Part part : {kKernel, kBlock, kGrid, kSmem}) {
    const Way& way = ways_.at(part).front();
    if (way.origin != Origin::file) continue;
    for (const std::string& size : sizes_)
      text += fmt::format("#pragma push_macro(\"{0}\")\n{1}", size, part == kKernel ? "" : "#undef " + size + '\n');
    text += fmt::format("#line 1 \"{}\"\nnamespace gemmtune_{} {{ ", kFlags.at(part), kFlags.at(part).substr(2));
    // The launch may be in a template itself.
    for (const std::string& knob : template_parameters_)
      text += way.words.contains(knob) ? fmt::format("constexpr auto {} = 0; ", knob) : "";
    text += fmt::format("{}{} }} constexpr auto gemmtune_tried_{} = {};\n", kConstantMath, way.code,
                        kFlags.at(part).substr(2), expression(part, dense_problem(4096, 4096, 4096)));
    for (const std::string& size : sizes_) text += fmt::format("#pragma pop_macro(\"{}\")\n", size);
  }
  return text;
}

std::string LaunchParts::from_flags() const {
  std::string text =
      fmt::format("#line 1 \"--kernel\"\nusing gemmtune_kernel_type = decltype({});\n#undef M\n#undef N\n#undef K\n",
                  expression(kKernel));
  for (const Part part : {kBlock, kGrid, kSmem}) {
    if (origin(part) == Origin::file) continue;
    text += fmt::format(
        "#line 1 \"{0}\"\nconstexpr {1} gemmtune_{2}(long long M, long long N, long long K) {{ return {3}({4}); }}\n",
        kFlags.at(part), kTypes.at(part), kFlags.at(part).substr(2), part == kSmem ? "" : "dim3",
        ways_.at(part).front().code);
  }
  // So that the source's hash differs: a kernel that was wrong with other arguments isn't wrong with these.
  return text + fmt::format("// {}\n", join(roles_, ","));
}

std::string LaunchParts::expression(Part part, const Problem& problem) const {
  const std::string_view name = kFlags.at(part).substr(2);
  const bool is_own = origin(part) == Origin::file;
  if (part == kKernel) return is_own ? "gemmtune_kernel::gemmtune_value()" : '&' + ways_[kKernel].front().code;
  const std::string sizes = fmt::format("{}, {}, {}", problem.m, problem.n, problem.k);
  return is_own ? fmt::format("gemmtune_{}::gemmtune_value<{}>()", name, sizes)
                : fmt::format("gemmtune_{}({})", name, sizes);
}

}  // namespace gemmtune

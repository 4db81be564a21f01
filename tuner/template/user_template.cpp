#include "tuner/template/user_template.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/inspect/file/user_file.hpp"
#include "tuner/template/excerpt.hpp"
#include "tuner/template/outline.hpp"

namespace gemmtune {
namespace {

using Part = LaunchParts::Part;

/// The compiler evaluates expressions as the arguments of this template, and spells them out in its symbol.
constexpr const char* kAnswer = "#line 1 \"gemmtune\"\ntemplate <long long...> __device__ char gemmtune_answer;";

std::vector<std::int64_t> numbers_in(std::string_view symbol) {
  static const std::regex argument(R"(Lx(n?)(\d+)E)");
  std::vector<std::int64_t> numbers;
  for (std::cregex_iterator found(symbol.begin(), symbol.end(), argument), end; found != end; ++found)
    numbers.push_back(((*found)[1] == "n" ? -1 : 1) * parse_integer((*found)[2].str()).value_or(0));
  return numbers;
}

/// The part of the launch that the compiler's first error is in, failed assertions aside, and what that error says.
std::optional<std::pair<Part, std::string>> part_at_fault(std::string_view log) {
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t error = line.find(" error");
    if (line.starts_with(' ') || error == std::string_view::npos ||
        line.find("static assertion") != std::string_view::npos)
      continue;
    const auto* flag = std::ranges::find(LaunchParts::kFlags, line.substr(0, line.find('(')));
    if (flag == LaunchParts::kFlags.end()) break;
    return std::pair(static_cast<Part>(flag - LaunchParts::kFlags.begin()), std::string(line.substr(error + 1)));
  }
  return std::nullopt;
}

/// Why the kernel's code shows a guess at that part to be wrong, if it does.
std::optional<std::string> contradiction(Part part, const LaunchShape& shape, std::string_view ptx) {
  const auto has = [ptx](std::string_view text) { return ptx.find(text) != std::string_view::npos; };
  if (part == Part::kSmem && has(".extern .shared"))
    return "the kernel has extern __shared__ memory; give its size with --smem";
  if (part == Part::kBlock && shape.block[1] > 1 && has("%tid.x") && !has("%tid.y"))
    return "the block was guessed to be (BN/TN, BM/TM), but the kernel never reads threadIdx.y; give it with --block";
  if (part == Part::kGrid && shape.grid[1] > 1 && has("%ctaid.x") && !has("%ctaid.y"))
    return "the grid was guessed to be (N/BN, M/BM), but the kernel never reads blockIdx.y; give it with --grid";
  return std::nullopt;
}

bool defines(const std::vector<Definition>& definitions, std::string_view name) {
  return std::ranges::count(definitions, name, &Definition::name) > 0;
}

bool defines(Tokens tokens, std::string_view name) { return defines(definitions_of(tokens), name); }

/// The lines that give the source those settings for which it has no place.
std::string missing_defines(std::string_view source, const std::vector<Setting>& settings, std::string_view line_end) {
  const std::vector<Token> tokens = tokenize(source);
  std::string lines;
  for (const auto& [name, value] : settings) {
    if (!defines(tokens, name) && !is_template_parameter(tokens, name))
      lines += fmt::format("#define {} {}{}", name, value, line_end);
  }
  return lines;
}

/// The plain numbers that the kernel's body, or its template's defaults, give to any of `names`.
std::vector<Setting> values_inside(std::string_view kernel, std::string_view source, const Names& names) {
  const std::vector<Token> tokens = tokenize(source);
  const std::vector<Declaration> declarations = outline(tokens);
  std::vector<Setting> values;
  for (const auto& [name, begin, end, is_macro] : definitions_of(tokens)) {
    const Declaration* owner = declaration_at(declarations, begin);
    const std::string_view value = source.substr(begin, end - begin);
    if (owner != nullptr && owner->name == kernel && !is_macro && names.contains(name) && parse_integer(value))
      values.push_back({std::string(name), std::string(value)});
  }
  return values;
}

void vet_knob(const TemplateFile& file, const Knob& knob) {
  if (knob.name == "M" || knob.name == "N" || knob.name == "K")
    throw InputError(fmt::format("--set {}: M, N and K are the problem's sizes; give them with --shape", knob.name));
  const auto is_number = [](const std::string& value) { return parse_integer(value).has_value(); };
  if (file.may_name_a_header(knob.name) && !std::ranges::all_of(knob.values, is_number)) {
    throw InputError(
        fmt::format("--set {}: it is part of a header's name, so an edit of that header would go unnoticed; give it "
                    "numbers, or choose among #include lines with #if",
                    knob.name));
  }
}

}  // namespace

UserTemplate::UserTemplate(TemplateFile file, const TemplateFlags& flags, std::vector<Knob> knobs, Builder& builder,
                           int arch)
    : file_(std::move(file)),
      knobs_(std::move(knobs)),
      compiler_flags_(read_compiler_flags(flags.compiler)),
      launch_(file_, flags, knobs_) {
  constexpr std::size_t kMostTries = 12;  // since the file may rule many configs out
  if (std::ranges::count(compiler_flags_, "--relocatable-device-code=true") > 0)
    throw InputError("a template is run, so it can't be built with -rdc; include the definitions of what it calls");
  for (const Knob& knob : knobs_) vet_knob(file_, knob);
  prepare(builder.nvrtc());
  const std::vector<std::vector<Setting>> configs = combinations(knobs_);
  for (std::size_t i = 0; i < std::min(configs.size(), kMostTries) && !signature_;) {
    if (try_launch(configs[i], builder, arch)) {
      ++i;
    } else {
      prepare(builder.nvrtc());
    }
  }
  for (const Knob& knob : knobs_) require_effect(knob);
}

void UserTemplate::prepare(const Nvrtc& nvrtc) {
  const Names roots = launch_.roots();
  own_values_ = values_inside(kernel(), file_.text(), roots);
  code_ = device_code({file_.text(), file_.headers(), file_.folders(), nvrtc.include_folder()}, roots);
  code_.source += "\n\n" + launch_.from_the_file();
  const auto path_of = [](const SourceHeader& header) { return header.path.string(); };
  options_ = {file_.name(),
              {"-std=c++20", "-default-device", fmt::format("--pre-include={}", kStandInHeader)},
              code_.headers,
              {},
              join(file_.headers(), "\n", path_of) + file_.hash()};  // an empty one has no text to show
  std::ranges::copy(compiler_flags_, std::back_inserter(options_.flags));
  for (const std::filesystem::path& folder : code_.folders) options_.flags.push_back("-I" + folder.string());
}

/// Returns false if it has given up on a way to some part, and is to try again.
bool UserTemplate::try_launch(const std::vector<Setting>& settings, Builder& builder, int arch) {
  constexpr std::array kProbed{dense_problem(4096, 4096, 4096), dense_problem(65536, 4096, 4096),
                               dense_problem(4096, 65536, 4096)};
  CompileJob probe = job(settings, arch, kProbed);
  probe.target.replace(0, probe.target.find('_'), "compute");
  const Compiled compiled = builder.compile(probe).get().compiled;
  if (compiled.image.empty()) {
    const auto fault = part_at_fault(compiled.log);
    return !fault || !works_around(fault->first, fault->second);
  }
  // A launch for one size is of use only if nothing else is: its blocks may be persistent.
  const LaunchShape shape = launch_shape(compiled, 0);
  if ((shape.grid == launch_shape(compiled, 1).grid || shape.grid == launch_shape(compiled, 2).grid) &&
      launch_.prefer_guesses())
    return false;
  signature_ = signature_in(compiled);
  return std::ranges::all_of(std::array{Part::kBlock, Part::kGrid, Part::kSmem}, [&](Part part) {
    const auto trouble = contradiction(part, shape, compiled.image);
    if (!trouble || launch_.origin(part) != LaunchParts::Origin::guess) return true;
    if (!launch_.give_up_on(part)) throw InputError(*trouble);
    signature_.reset();
    return false;
  });
}

/// Where the file's own launch was no use either, that is the obstacle to name.
bool UserTemplate::works_around(Part part, const std::string& error) {
  const bool was_own = launch_.origin(part) == LaunchParts::Origin::file;
  if (was_own) obstacles_[part] = error;
  if (was_own && part == Part::kGrid && launch_.prefer_guesses()) return true;
  if (launch_.give_up_on(part)) return true;
  if (!obstacles_.contains(part) || error.find("division by zero") != std::string::npos) return false;
  throw InputError(fmt::format("the file's own launch gives no constant for {0} ({1}); give {0}",
                               LaunchParts::kFlags.at(part), obstacles_.at(part)));
}

Signature UserTemplate::signature_in(const Compiled& compiled) const {
  return {numbers_in(compiled.symbols.at(1)), launch_.parameter_names(), launch_.roles()};
}

void UserTemplate::require_effect(const Knob& knob) const {
  const std::vector<Token> tokens = tokenize(code_.source);
  const Names& used = code_.words;
  const auto only_tests = [&](const std::string& text) {
    const std::vector<Token> theirs = tokenize(text);
    return is_tested_for(theirs, knob.name) && !defines(theirs, knob.name);
  };
  if (!used.contains(knob.name) &&
      (only_tests(code_.source) || std::ranges::any_of(file_.headers(), only_tests, &SourceHeader::text))) {
    if (knob.values.size() == 1) return;
    throw InputError(
        fmt::format("--set {}: {} only asks whether it is defined, which it is with every value; use #if {}", knob.name,
                    file_.name(), knob.name));
  }
  if (!used.contains(knob.name)) {
    Names usable;
    for (const auto& [name, begin, end, is_macro] : definitions_of(tokens)) {
      if (used.contains(name) && parse_integer(code_.source.substr(begin, end - begin))) usable.emplace(name);
    }
    throw InputError(fmt::format("--set {}: {} in {} never uses {}{}{}", knob.name, kernel(), file_.name(), knob.name,
                                 usable.empty() ? "" : "; it has ", join(usable, ", ")));
  }
  for (const auto& [path, text] : file_.headers()) {
    const std::vector<Token> theirs = tokenize(text);
    if (defines(tokens, knob.name) || is_template_parameter(tokens, knob.name)) break;
    if (defines(theirs, knob.name) && !is_tested_for(theirs, knob.name)) {
      throw InputError(fmt::format(
          "--set {}: only {} is rewritten, and {} defines it; move the definition, or put #ifndef {} around it",
          knob.name, file_.name(), path.string(), knob.name));
    }
  }
}

CompileJob UserTemplate::job(const std::vector<Setting>& settings, int arch, std::span<const Problem> problems) const {
  // Only the variant for this very version has wgmma and its like, and a user's kernel need run on no other.
  CompileJob job{"", arch_name(arch) + (arch == 90 ? "a" : ""), options_};
  if (const std::string missing = missing_defines(code_.source, settings, "\n"); !missing.empty())
    job.source = missing + "#line 1\n";
  job.source += with_values(code_.source, settings);
  // The expressions can't see a value that is local to a function or a template.
  for (const auto* values : {&own_values_, &settings}) {
    for (const auto& [name, value] : *values)
      job.source += fmt::format("#undef {}\n#define {} {}\n", name, name, value);
  }
  job.source += launch_.from_flags() + kAnswer + parameter_classifier();

  std::vector<std::string>& names = job.user.value().names;
  names = {launch_.expression(Part::kKernel), "gemmtune_parameters<gemmtune_kernel_type>"};
  for (const Problem& problem : problems) {
    names.push_back(fmt::format("&gemmtune_answer<{0}.x, {0}.y, {0}.z, {1}.x, {1}.y, {1}.z, {2}>",
                                launch_.expression(Part::kBlock, problem), launch_.expression(Part::kGrid, problem),
                                launch_.expression(Part::kSmem, problem)));
  }
  return job;
}

std::optional<std::int64_t> UserTemplate::value_of(std::string_view name, const std::vector<Setting>& settings) const {
  if (const auto set = std::ranges::find(settings, name, &Setting::name); set != settings.end())
    return parse_integer(set->value);
  for (const Definition& definition : definitions_of(tokenize(code_.source))) {
    if (definition.name == name)
      return parse_integer(code_.source.substr(definition.begin, definition.end - definition.begin));
  }
  return std::nullopt;
}

LaunchShape launch_shape(const Compiled& compiled, std::size_t problem) {
  const std::string& symbol = compiled.symbols.at(2 + problem);
  const std::vector<std::int64_t> numbers = numbers_in(symbol);
  if (numbers.size() != 7) throw Error(fmt::format("the compiler gave no launch geometry in {}", quote(symbol)));
  return {{numbers[0], numbers[1], numbers[2]}, {numbers[3], numbers[4], numbers[5]}, numbers[6]};
}

std::string tuned_source(const TemplateFile& file, std::string_view kernel, const std::vector<Setting>& settings) {
  const std::string& text = file.text();
  const std::vector<Token> tokens = tokenize(text);
  const std::vector<Definition> definitions = definitions_for(kernel, text);
  for (const auto& [name, value] : settings) {
    if (defines(definitions, name)) continue;
    if (is_template_parameter(tokens, name)) {
      throw InputError(
          fmt::format("{} has no place for the value of its template parameter {}; give the parameter a default, or "
                      "write the values as macros with --defines, and include those after the kernel",
                      file.name(), name));
    }
    if (defines(tokens, name))
      throw InputError(
          fmt::format("{} defines {} only for other code, which a #define would break", file.name(), name));
  }
  const bool windows = text.find("\r\n") != std::string::npos;
  return with_values(text, settings, definitions)
      .insert(start_of(text), missing_defines(text, settings, windows ? "\r\n" : "\n"));
}

}  // namespace gemmtune

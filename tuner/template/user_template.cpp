#include "tuner/template/user_template.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/template/excerpt.hpp"
#include "tuner/template/outline.hpp"
#include "tuner/template/stand_ins.hpp"

namespace gemmtune {
namespace {

// The grid rounds up, which changes nothing where the tiles fit, and suits a kernel that checks its bounds.
constexpr const char* kUsualBlock = "(BN) / (TN), (BM) / (TM)";
constexpr const char* kUsualGrid = "(N + (BN) - 1) / (BN), (M + (BM) - 1) / (BM)";

/// Follows the user's source. Its #line marks make the compiler name the flag that is at fault.
constexpr const char* kAppendix = R"(
#line 1 "--kernel"
using gemmtune_kernel = decltype(&{});
#undef M
#undef N
#undef K
#line 1 "--block"
constexpr dim3 gemmtune_block(long long M, long long N, long long K) {{ return dim3({}); }}
#line 1 "--grid"
constexpr dim3 gemmtune_grid(long long M, long long N, long long K) {{ return dim3({}); }}
#line 1 "--smem"
constexpr long long gemmtune_smem(long long M, long long N, long long K) {{ return {}; }}
#line 1 "gemmtune"

struct __nv_bfloat16;
enum class gemmtune_dtype {{ f16, bf16, f32 }};
template <class _T, gemmtune_dtype> constexpr bool gemmtune_is_matrix = false;
template <class _T, gemmtune_dtype _D> constexpr bool gemmtune_is_matrix<_T*, _D> = sizeof(_T) == (_D == gemmtune_dtype::f32 ? 4 : 2);
template <class _T, gemmtune_dtype _D> constexpr bool gemmtune_is_matrix<const _T*, _D> = gemmtune_is_matrix<_T*, _D>;
template <gemmtune_dtype _D> constexpr bool gemmtune_is_matrix<__nv_bfloat16*, _D> = _D == gemmtune_dtype::bf16;
template <class _T> constexpr bool gemmtune_is_size = false;
template <> constexpr bool gemmtune_is_size<int> = true;
template <> constexpr bool gemmtune_is_size<unsigned> = true;
template <> constexpr bool gemmtune_is_size<long> = true;
template <> constexpr bool gemmtune_is_size<unsigned long> = true;
template <> constexpr bool gemmtune_is_size<long long> = true;
template <> constexpr bool gemmtune_is_size<unsigned long long> = true;
template <class _T, gemmtune_dtype, gemmtune_dtype> constexpr bool gemmtune_is_gemm = false;
template <gemmtune_dtype _In, gemmtune_dtype _Out, class _Ta, class _Tb, class _Tc, class... _Ts>
constexpr bool gemmtune_is_gemm<void (*)(_Ta, _Tb, _Tc, _Ts...), _In, _Out> =
    gemmtune_is_matrix<_Ta, _In> && gemmtune_is_matrix<_Tb, _In> && gemmtune_is_matrix<_Tc, _Out> && sizeof...(_Ts) == 3 && (gemmtune_is_size<_Ts> && ...);
template <long long...> __device__ char gemmtune_answer;
)";

std::string question_about(const Problem& problem) {
  return fmt::format(
      "&gemmtune_answer<gemmtune_is_gemm<gemmtune_kernel, gemmtune_dtype::{1}, gemmtune_dtype::{2}>, "
      "gemmtune_block{0}.x, gemmtune_block{0}.y, "
      "gemmtune_block{0}.z, gemmtune_grid{0}.x, gemmtune_grid{0}.y, gemmtune_grid{0}.z, gemmtune_smem{0}>",
      fmt::format("({}, {}, {})", problem.m, problem.n, problem.k), name_of(problem.dtype), name_of(problem.out_dtype));
}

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

/// The kernel as an expression. A template gets the names of its own parameters as arguments, unless they are given.
std::string choose_kernel(const TemplateFile& file, const std::optional<std::string>& named) {
  std::vector<Declaration> kernels = outline(tokenize(file.text()));
  std::erase_if(kernels, [](const Declaration& one) { return !one.is_kernel || !one.has_body; });
  Names names;
  for (const Declaration& one : kernels) names.insert(one.name);
  if (!named && names.empty())
    throw InputError(fmt::format("{} defines no __global__ function; if a macro or header does, name it with --kernel",
                                 file.name()));
  if (!named && names.size() > 1)
    throw InputError(
        fmt::format("{} has several kernels; choose with --kernel from {}", file.name(), join(names, ", ")));

  std::string wanted = named ? read_expression("--kernel", *named) : *names.begin();
  const auto found = std::ranges::find(kernels, bare_kernel_name(wanted), &Declaration::name);
  if (found == kernels.end()) {
    const auto mentions = [&](const auto& text) { return words_of(tokenize(text)).contains(bare_kernel_name(wanted)); };
    if (mentions(file.text()) || std::ranges::any_of(file.headers(), mentions, &SourceHeader::text)) return wanted;
    throw InputError(fmt::format("{} has no kernel {}{}{}", file.name(), quote(wanted),
                                 names.empty() ? "" : "; choose from ", join(names, ", ")));
  }
  const bool needs_arguments = found->is_template && wanted.find('<') == std::string::npos;
  return fmt::format("{}{}{}", wanted.starts_with(found->name) ? found->scope : "", wanted,
                     needs_arguments ? fmt::format("<{}>", join(found->required_arguments, ", ")) : "");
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

/// A header beside the file is cut down as the file is, since it tends to hold its host code. It is then served by its
/// bare name, so no other may have that.
bool is_companion(const SourceHeader& header, const TemplateFile& file) {
  const auto name_of = [](const SourceHeader& one) { return one.path.filename(); };
  return std::filesystem::equivalent(header.path.parent_path(), file.folders().front()) &&
         std::ranges::count(file.headers(), name_of(header), name_of) == 1;
}

std::string_view without_mark(std::string_view source) { return source.substr(start_of(source)); }

void require_known_headers(const TemplateFile& file, const Knob& knob) {
  const auto is_number = [](const std::string& value) { return parse_integer(value).has_value(); };
  if (file.may_name_a_header(knob.name) && !std::ranges::all_of(knob.values, is_number)) {
    throw InputError(
        fmt::format("--set {}: it is part of a header's name, so an edit of that header would go unnoticed; give it "
                    "numbers, or choose among #include lines with #if",
                    knob.name));
  }
}

UserOptions options_for(const TemplateFile& file, const Nvrtc& nvrtc) {
  const auto path_of = [](const SourceHeader& header) {
    return header.path.string();
  };  // an empty one has no text to show
  UserOptions options{file.name(),
                      {"-std=c++20", "-default-device", fmt::format("--pre-include={}", kStandInHeader)},
                      stand_in_headers(file),
                      {},
                      join(file.headers(), "\n", path_of) + file.hash()};
  std::vector<std::filesystem::path> folders = file.folders();
  if (const auto toolkit = nvrtc.include_folder()) folders.insert(folders.end(), {*toolkit, *toolkit / "cccl"});
  for (const std::filesystem::path& folder : folders) options.flags.push_back("-I" + folder.string());
  return options;
}

}  // namespace

UserTemplate::UserTemplate(TemplateFile file, const TemplateFlags& flags, std::vector<Knob> knobs, const Nvrtc& nvrtc)
    : file_(std::move(file)),
      knobs_(std::move(knobs)),
      kernel_(choose_kernel(file_, flags.kernel)),
      appendix_(fmt::format(kAppendix, kernel_, read_expression("--block", flags.block.value_or(kUsualBlock)),
                            read_expression("--grid", flags.grid.value_or(kUsualGrid)),
                            read_expression("--smem", flags.smem.value_or("0")))),
      options_(options_for(file_, nvrtc)) {
  Names roots = words_of(tokenize(
      fmt::format("{} {} {} {}", kernel_, flags.block.value_or(""), flags.grid.value_or(""), flags.smem.value_or(""))));
  // A kernel that goes by blockDim may use the file's BM through the usual geometry alone.
  const std::vector<Token> tokens = tokenize(file_.text());
  Names usual = words_of(tokenize(fmt::format("{}{}", flags.block ? "" : kUsualBlock, flags.grid ? "" : kUsualGrid)));
  std::erase_if(usual, [&](const std::string& name) {
    const auto has_it = [&](const std::string& header) { return defines(tokenize(header), name); };
    return !defines(tokens, name) && std::ranges::none_of(file_.headers(), has_it, &SourceHeader::text);
  });
  roots.merge(usual);
  own_values_ = values_inside(kernel(), file_.text(), roots);

  std::vector<std::string> names;
  std::vector<std::string_view> companions;
  for (const SourceHeader& header : file_.headers()) {
    if (is_companion(header, file_)) {
      names.push_back(header.path.filename());
      companions.push_back(without_mark(header.text));
    } else {
      roots.merge(words_of(tokenize(header.text)));
    }
  }
  Excerpt excerpt = excerpt_for(without_mark(file_.text()), roots, companions);
  excerpt_ = std::move(excerpt.source);
  for (std::size_t i = 0; i < names.size(); ++i) options_.headers.push_back({names[i], excerpt.headers[i]});
  for (const Knob& knob : knobs_) {
    require_known_headers(file_, knob);
    require_effect(knob, excerpt.words);
  }
}

void UserTemplate::require_effect(const Knob& knob, const Names& used) const {
  const std::vector<Token> tokens = tokenize(excerpt_);
  if (knob.name == "M" || knob.name == "N" || knob.name == "K")
    throw InputError(fmt::format("--set {}: M, N and K are the problem's sizes; give them with --shape", knob.name));
  const auto only_tests = [&](const std::string& text) {
    const std::vector<Token> theirs = tokenize(text);
    return is_tested_for(theirs, knob.name) && !defines(theirs, knob.name);
  };
  if (!used.contains(knob.name) &&
      (only_tests(excerpt_) || std::ranges::any_of(file_.headers(), only_tests, &SourceHeader::text))) {
    if (knob.values.size() == 1) return;
    throw InputError(
        fmt::format("--set {}: {} only asks whether it is defined, which it is with every value; use #if {}", knob.name,
                    file_.name(), knob.name));
  }
  if (!used.contains(knob.name)) {
    Names usable;
    for (const auto& [name, begin, end, is_macro] : definitions_of(tokens)) {
      if (used.contains(name) && parse_integer(excerpt_.substr(begin, end - begin))) usable.emplace(name);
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
  if (const std::string missing = missing_defines(excerpt_, settings, "\n"); !missing.empty())
    job.source = missing + "#line 1\n";
  job.source += including_stand_ins(with_values(excerpt_, settings)) + "\n\n";
  // The expressions can't see a value that is local to a function or a template.
  for (const auto* values : {&own_values_, &settings}) {
    for (const auto& [name, value] : *values)
      job.source += fmt::format("#undef {}\n#define {} {}\n", name, name, value);
  }
  job.source += appendix_;

  std::vector<std::string>& names = job.user.value().names;
  names.push_back('&' + kernel_);
  std::ranges::transform(problems, std::back_inserter(names), question_about);
  return job;
}

std::optional<std::int64_t> UserTemplate::value_of(std::string_view name, const std::vector<Setting>& settings) const {
  if (const auto set = std::ranges::find(settings, name, &Setting::name); set != settings.end())
    return parse_integer(set->value);
  for (const Definition& definition : definitions_of(tokenize(excerpt_))) {
    if (definition.name == name)
      return parse_integer(excerpt_.substr(definition.begin, definition.end - definition.begin));
  }
  return std::nullopt;
}

LaunchShape launch_shape(std::string_view symbol) {
  static const std::regex argument(R"(Lx(n?)(\d+)E)");
  std::vector<std::int64_t> numbers;
  for (std::cregex_iterator found(symbol.begin(), symbol.end(), argument), end; found != end; ++found)
    numbers.push_back(((*found)[1] == "n" ? -1 : 1) * parse_integer((*found)[2].str()).value_or(0));
  if (numbers.size() != 8) throw Error(fmt::format("the compiler gave no launch geometry in {}", quote(symbol)));
  return {numbers[0] != 0, {numbers[1], numbers[2], numbers[3]}, {numbers[4], numbers[5], numbers[6]}, numbers[7]};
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

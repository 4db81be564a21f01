#include "tuner/template/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>

#include <array>
#include <set>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

using enum ParameterType;

constexpr int kConst = 100;  // added for a pointer to const

struct Role {
  std::string_view name;
  Argument argument;
};

// `D` is a separate output, beside a C that beta scales. With beta = 0, one matrix serves as both.
constexpr Role kRoles[] = {{"A", Argument::a},     {"B", Argument::b},           {"C", Argument::c},
                           {"D", Argument::c},     {"M", Argument::m},           {"N", Argument::n},
                           {"K", Argument::k},     {"lda", Argument::lda},       {"ldb", Argument::ldb},
                           {"ldc", Argument::ldc}, {"alpha", Argument::one_f32}, {"beta", Argument::beta}};

bool is_pointer(ParameterType type) { return type >= to_f16; }
bool is_real(ParameterType type) { return type >= f16 && type <= f64; }

std::optional<Argument> argument_of(std::string_view role) {
  if (const auto* found = std::ranges::find(kRoles, role, &Role::name); found != std::end(kRoles))
    return found->argument;
  const auto number = parse_integer(role);
  if (!number || *number < 0 || *number > 1 << 16) return std::nullopt;
  return static_cast<Argument>(static_cast<int>(Argument::zero) + *number);
}

bool suits(ParameterType type, Argument argument) {
  if (argument <= Argument::c) return is_pointer(type);
  if (argument == Argument::one_f32 || argument == Argument::beta) return is_real(type);
  return type == integer || (argument == Argument::zero && type != other);
}

}  // namespace

std::string parameter_classifier() {
  std::string text = R"(
struct __half;
struct __nv_bfloat16;
template <class> constexpr int gemmtune_class = 0;)";
  const auto classify = [&](std::string_view type, ParameterType as) {
    text += fmt::format("\ntemplate <> constexpr int gemmtune_class<{}> = {};", type, static_cast<int>(as));
  };
  text += fmt::format(R"(
template <class _T> constexpr int gemmtune_class<_T*> = sizeof(_T) == 2 ? {} : sizeof(_T) == 4 ? {} : 0;
template <class _T> constexpr int gemmtune_class<const _T*> = gemmtune_class<_T*> + {};)",
                      static_cast<int>(to_two_bytes), static_cast<int>(to_four_bytes), kConst);
  for (const char* type : {"bool", "int", "unsigned", "long", "unsigned long", "long long", "unsigned long long"})
    classify(type, integer);
  for (const auto& [type, as] : {std::pair("__half", f16),
                                 {"__nv_bfloat16", bf16},
                                 {"float", f32},
                                 {"double", f64},
                                 {"__half*", to_f16},
                                 {"__nv_bfloat16*", to_bf16},
                                 {"void*", to_void}})
    classify(type, as);
  return text + R"(
template <class> constexpr char* gemmtune_parameters = nullptr;
template <class... _Ts> constexpr char* gemmtune_parameters<void (*)(_Ts...)> = &gemmtune_answer<gemmtune_class<_Ts>...>;
)";
}

std::string role_by_name(std::string_view name) {
  static const std::regex word("[A-Z]?[a-z]+|[A-Z]");
  static const std::map<std::string, std::string, std::less<>> synonyms{
      {"out", "D"},   {"output", "D"}, {"result", "D"}, {"ldd", "ldc"}, {"alpha", "alpha"}, {"beta", "beta"},
      {"lda", "lda"}, {"ldb", "ldb"},  {"ldc", "ldc"},  {"a", "A"},     {"b", "B"},         {"c", "C"},
      {"d", "D"},     {"m", "M"},      {"n", "N"},      {"k", "K"}};
  const std::string text(name.substr(0, 64));
  std::vector<std::string> words;
  const std::string cased = std::ranges::any_of(text, ::islower) ? text : lowercase(text);
  for (std::sregex_iterator found(cased.begin(), cased.end(), word), end; found != end; ++found)
    words.push_back(lowercase(found->str()));
  const bool is_stride = std::ranges::count(words, "ld") + std::ranges::count(words, "stride") > 0;
  std::erase_if(words, [&](const std::string& one) { return !synonyms.contains(one); });
  if (words.size() == 2) std::erase(words, "d");  // for "on the device", as in `d_A`
  if (words.size() != 1) return "";
  const auto found = synonyms.find(is_stride ? "ld" + words[0] : words[0]);
  return found == synonyms.end() ? "" : found->second;
}

std::vector<std::string> read_roles(std::string_view flag) {
  std::vector<std::string> roles;
  for (const std::string_view word : split(flag, ',')) {
    const auto* role =
        std::ranges::find(kRoles, lowercase(trim(word)), [](const Role& one) { return lowercase(one.name); });
    roles.emplace_back(role == std::end(kRoles) ? trim(word) : role->name);
    if (!argument_of(roles.back()))
      throw InputError(fmt::format("bad {} in --arguments: choose from {}, or a number up to 65,536", quote(word),
                                   join(kRoles, ", ", &Role::name)));
  }
  return roles;
}

std::string roles_text(std::span<const Argument> arguments) {
  return join(arguments, ",", [](Argument argument) {
    if (argument >= Argument::zero)
      return fmt::to_string(static_cast<int>(argument) - static_cast<int>(Argument::zero));
    const auto* role = std::ranges::find(kRoles, argument, &Role::argument);
    return std::string(role == std::end(kRoles) ? "alpha" : role->name);
  });
}

Signature::Signature(std::span<const std::int64_t> numbers, std::span<const std::string> names,
                     std::span<const std::string> roles) {
  if (numbers.size() > kMostArguments || (!roles.empty() && roles.size() != numbers.size()))
    throw InputError(fmt::format("the kernel has {} parameters; --arguments names each, and takes up to {}",
                                 numbers.size(), kMostArguments));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    Parameter& parameter =
        parameters_.emplace_back(Parameter{names.size() == numbers.size() ? names[i] : "",
                                           static_cast<ParameterType>(numbers[i] % kConst), numbers[i] >= kConst, ""});
    parameter.role = roles.empty() ? role_by_name(parameter.name) : roles[i];
    if (const auto argument = argument_of(parameter.role); argument && !suits(parameter.type, *argument)) {
      if (!roles.empty()) refuse(parameter, fmt::format("can't be {}, for its type", parameter.role));
      parameter.role.clear();
    }
  }
  if (roles.empty()) {
    place_matrices();
    place_sizes();
  }
  for (const Parameter& parameter : parameters_) {
    if (parameter.type == other)
      throw InputError(
          fmt::format("the kernel's parameter {} is neither a number nor a pointer to a matrix of half, __nv_bfloat16 "
                      "or float. To tune a kernel "
                      "that takes a struct, make it a __device__ function and call it from one that takes matrices; a "
                      "tensor map can't be given",
                      parameter.name.empty() ? fmt::to_string(&parameter - parameters_.data() + 1) : parameter.name));
  }
  for (const Parameter& parameter : parameters_) {
    if (parameter.role.empty()) refuse(parameter, "isn't known by its name");
  }
  for (const char* matrix : {"A", "B", "C"}) std::ignore = with_role(matrix);
}

/// Of three pointers, those whose names don't tell take the roles that are left: the output goes to the only one that
/// isn't const or else to the last, and the inputs to the others in order.
void Signature::place_matrices() {
  if (std::ranges::count_if(parameters_, is_pointer, &Parameter::type) != 3) return;
  std::vector<Parameter*> unplaced;
  std::vector<Argument> left{Argument::a, Argument::b, Argument::c};
  for (Parameter& parameter : parameters_) {
    if (is_pointer(parameter.type) && std::erase(left, argument_of(parameter.role)) == 0)
      unplaced.push_back(&parameter);
  }
  if (std::ranges::count(unplaced, false, &Parameter::is_const) == 1 && left.back() == Argument::c)
    std::ranges::stable_partition(unplaced, &Parameter::is_const);
  for (std::size_t i = 0; i < unplaced.size(); ++i) unplaced[i]->role = roles_text({&left[i], 1});
}

/// Likewise three integers are M, N and K, unless a name says otherwise.
void Signature::place_sizes() {
  // Beside a K, `block_k` is something else.
  const std::vector<Parameter> named = parameters_;
  for (Parameter& parameter : parameters_) {
    if (parameter.role.size() == 1 && parameter.type == integer && parameter.name.size() > 1 &&
        std::ranges::count(named, parameter.role, &Parameter::role) > 1)
      parameter.role.clear();
  }
  std::vector<Parameter*> sizes;
  for (Parameter& parameter : parameters_) {
    if (parameter.type == integer && !parameter.role.starts_with("ld")) sizes.push_back(&parameter);
  }
  constexpr std::array kUsual{"M", "N", "K"};
  const auto agrees = [](const Parameter* size, const char* usual) {
    return size->role.empty() || size->role == usual;
  };
  if (!std::ranges::equal(sizes, kUsual, agrees)) return;
  for (std::size_t i = 0; i < 3; ++i) sizes[i]->role = kUsual.at(i);
}

void Signature::refuse(const Parameter& parameter, std::string_view trouble) const {
  const auto role_or_mark = [](const Parameter& one) { return one.role.empty() ? "?" : one.role; };
  throw InputError(fmt::format(
      "the kernel's parameter {} {}; say what each one is with --arguments '{}', choosing from {} and numbers",
      parameter.name.empty() ? fmt::to_string(&parameter - parameters_.data() + 1) : parameter.name, trouble,
      join(parameters_, ",", role_or_mark), join(kRoles, ", ", &Role::name)));
}

const Signature::Parameter& Signature::with_role(std::string_view role) const {
  const auto found =
      std::ranges::find(parameters_, argument_of(role), [](const Parameter& one) { return argument_of(one.role); });
  if (found == parameters_.end())
    throw InputError(
        fmt::format("none of the kernel's parameters is the matrix {}; say what each one is with --arguments", role));
  return *found;
}

std::string Signature::roles() const { return join(parameters_, ", ", &Parameter::role); }

std::optional<Dtype> Signature::dtype() const {
  const ParameterType type = with_role("A").type;
  if (type == to_four_bytes)
    throw InputError("the kernel's A has elements of 32 bits; gemmtune tunes fp16 and bf16 products");
  if (type == to_f16) return Dtype::f16;
  return type == to_bf16 ? std::optional(Dtype::bf16) : std::nullopt;
}

std::optional<Dtype> Signature::out_dtype() const {
  return with_role("C").type == to_four_bytes ? std::optional(Dtype::f32) : std::nullopt;
}

std::vector<Argument> Signature::arguments(const Kind& kind) const {
  static const std::map<ParameterType, Argument> ones{
      {f16, Argument::one_f16}, {bf16, Argument::one_bf16}, {f32, Argument::one_f32}, {f64, Argument::one_f64}};
  std::vector<Argument> all;
  for (const auto& [name, type, is_const, role] : parameters_) {
    const Argument argument = argument_of(role).value_or(Argument::zero);
    all.push_back(argument == Argument::one_f32 ? ones.at(type) : argument);
    if (argument > Argument::c || type == to_void) continue;
    const Dtype wanted = argument == Argument::c ? kind.out_dtype : kind.dtype;
    const ParameterType own = std::array{to_f16, to_bf16, to_four_bytes}.at(static_cast<std::size_t>(wanted));
    if (type != own && (type != to_two_bytes || wanted == Dtype::f32))
      throw InputError(
          fmt::format("the kernel's {} doesn't point to {}; give --dtype or --out-dtype as it has them, or neither",
                      role, name_of(wanted)));
  }
  return all;
}

}  // namespace gemmtune

#include "kernel_templates/problem.hpp"

#include <utility>

#include <algorithm>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

void require_between(std::string_view name, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least || value > most) {
    throw InputError(concat(name, " is ", value, ", but must be from ", least, " to ", most));
  }
}

template <class Enum>
Enum parse_named(std::string_view what, std::string_view text) {
  const auto names = names_of(Enum{});
  std::string choices;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == lowercase(trim(text))) return static_cast<Enum>(i);
    if (i > 0) choices += i + 1 == names.size() ? " or " : ", ";
    choices += names[i];
  }
  throw InputError(concat("unknown ", what, ' ', quote(text), "; choose ", choices));
}

struct AnyMember {
  template <class Member>
  operator Member() const;  // NOLINT(google-explicit-constructor)
};

/// A member that its struct's list of fields leaves out would be dropped everywhere, in silence.
template <class Described>
constexpr bool lists_every_member() {
  constexpr std::size_t kListed = [] {
    std::size_t count = 0;
    Described::fields([&count](const char* /*name*/) { ++count; });
    return count;
  }();
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return !requires { Described{(static_cast<void>(I), AnyMember{})...}; };
  }(std::make_index_sequence<kListed + 1>());
}
static_assert(lists_every_member<Kind>() && lists_every_member<Problem>());

}  // namespace

void validate(const Kind& kind) {
  require_between("the batch", kind.batch, 1, kLargestBatch);
  require_between("the number of groups", kind.groups, 0, kMostGroups);
  if (const char* flaw = kind.flaw()) throw InputError(concat("no kernel runs ", to_string(kind), ": ", flaw));
}

std::vector<Kind> all_kinds() {
  std::vector<Kind> kinds;
  for (const Layout layout : kLayouts) {
    kinds.push_back({layout, Accumulate::f16});
    for (const Dtype dtype : {Dtype::f16, Dtype::bf16}) {
      for (const Dtype out_dtype : {dtype, Dtype::f32}) kinds.push_back({layout, Accumulate::f32, dtype, out_dtype});
    }
  }
  return kinds;
}

std::vector<Epilogue> all_epilogues() {
  std::vector<Epilogue> epilogues;
  for (unsigned steps = 0; steps <= static_cast<unsigned>(kEveryStep); ++steps) {
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): they are flags
    if (const auto epilogue = static_cast<Epilogue>(steps); is_known(epilogue)) epilogues.push_back(epilogue);
  }
  return epilogues;
}

void validate(const Problem& problem) {
  validate(with_kind_of(Kind{}, problem));
  require_between("M", problem.m, 1, kLargestSize);
  require_between("N", problem.n, 1, kLargestSize);
  require_between("K", problem.k, 1, kLargestSize);
  require_between("lda", problem.lda, problem.a().width, kLargestSize);
  require_between("ldb", problem.ldb, problem.b().width, kLargestSize);
  require_between("ldc", problem.ldc, problem.n, kLargestSize);
  for (const auto& [shape, count] : {std::pair(problem.a(), problem.count_of_a()),
                                     {problem.b(), problem.count_of_b()},
                                     {problem.c(), problem.count_of_c()}}) {
    if (count > 1 && shape.lines * shape.ld > kLargestStride / count)
      throw InputError(
          concat("its ", count, " matrices of one operand have more than the limit of ", kLargestStride, " elements"));
  }
}

Problem parse_shape(std::string_view text, const Kind& defaults) try {
  const std::string lower = lowercase(text);
  const auto halves = split(lower, ':');
  const auto sizes = split(halves[0], 'x');
  if (halves.size() > 2 || sizes.size() != 3) throw InputError("write MxNxK or MxNxK:layout, as in 16x4096x4096:nt");
  const auto size = [](std::string_view digits) {
    if (const auto value = parse_integer(trim(digits))) return *value;
    throw InputError(concat(quote(digits), " is not a whole number from 1 to ", kLargestSize));
  };
  Kind kind = defaults;
  if (halves.size() == 2) kind.layout = parse_layout(halves[1]);
  const Problem problem = dense_problem(size(sizes[0]), size(sizes[1]), size(sizes[2]), kind);
  validate(problem);
  return problem;
} catch (const InputError& error) {
  throw InputError(concat("bad shape ", quote(text), ": ", error.what()));
}

Layout parse_layout(std::string_view text) { return parse_named<Layout>("layout", text); }

Accumulate parse_accumulate(std::string_view text) { return parse_named<Accumulate>("accumulation type", text); }

Dtype parse_dtype(std::string_view text) { return parse_named<Dtype>("type", text); }

Epilogue parse_epilogue(std::string_view text) try {
  const std::string lower = lowercase(trim(text));
  Epilogue epilogue = Epilogue::none;
  if (lower == name_of(epilogue)) return epilogue;
  for (const std::string_view word : split(lower, '+')) {
    const auto* found = std::ranges::find(kEpilogueSteps, trim(word), &EpilogueStep::name);
    if (found == std::end(kEpilogueSteps)) throw InputError(concat(quote(trim(word)), " is no step"));
    // Their order is their meaning: `relu+bias` would be another function.
    if (found->step <= epilogue) throw InputError(concat(found->name, " can't follow ", name_of(epilogue)));
    epilogue = epilogue | found->step;
  }
  if (const char* flaw = flaw_of(epilogue)) throw InputError(flaw);
  return epilogue;
} catch (const InputError& error) {
  throw InputError(concat("bad epilogue ", quote(text), ": ", error.what(),
                          "; write none, or join steps with + in this order: bias; one of relu, gelu, gelu_tanh and "
                          "silu; gated; residual"));
}

bool parse_alignment(std::int64_t bytes) {
  if (bytes != kChunkBytes && bytes != kHalfBytes)
    throw InputError(concat("the alignment is ", bytes, ", but must be 16 or 2"));
  return bytes == kChunkBytes;
}

std::int64_t field::written(std::string_view name, bool flag) {
  if (name == "alignment") return flag ? kChunkBytes : kHalfBytes;
  return flag ? 1 : 0;
}

void field::read(std::string_view name, bool& flag, std::int64_t number) {
  if (name != "alignment") require_between(name, number, 0, 1);
  flag = name == "alignment" ? parse_alignment(number) : number == 1;
}

std::string to_string(const Problem& problem) {
  std::string text = concat(problem.m, 'x', problem.n, 'x', problem.k, ':', to_string(problem.layout));
  if (problem.lda != problem.a().width) text += concat(" lda=", problem.lda);
  if (problem.ldb != problem.b().width) text += concat(" ldb=", problem.ldb);
  if (problem.ldc != problem.n) text += concat(" ldc=", problem.ldc);
  if (!problem.aligned) text += " unaligned";
  if (problem.dtype != Dtype::f16) text += concat(' ', name_of(problem.dtype));
  if (problem.out_dtype != problem.dtype) text += concat(" out=", name_of(problem.out_dtype));
  if (problem.sums_in_f16()) text += " accumulate=f16";
  if (problem.epilogue != Epilogue::none) text += concat(' ', name_of(problem.epilogue));
  if (problem.is_batched()) text += concat(" batch=", problem.batch);
  if (problem.is_grouped()) text += concat(" groups=", problem.groups);
  return problem.invariant ? text + " invariant" : text;
}

}  // namespace gemmtune

#include "kernel_templates/render.hpp"

#include "support/text.hpp"

namespace gemmtune {

std::vector<KindConstant> kind_constants(const Kind& kind) {
  const Problem problem = dense_problem(0, 0, 0, kind);
  return {
      {"TRANS_A", problem.trans_a(), "trans_a()"},
      {"TRANS_B", problem.trans_b(), "trans_b()"},
      {"ACCUMULATE_F16", problem.sums_in_f16(), "sums_in_f16()"},
      {"INPUT_BF16", problem.reads_bf16(), "reads_bf16()"},
      {"OUTPUT_F32", problem.writes_f32(), "writes_f32()"},
      {"BATCHED", problem.is_batched(), "is_batched()"},
      {"GROUPED", problem.is_grouped(), "is_grouped()"},
      {"EPILOGUE_BIAS", problem.has(Epilogue::bias), "has(decltype((config).problem.epilogue)::bias)"},
      {"EPILOGUE_RELU", problem.has(Epilogue::relu), "has(decltype((config).problem.epilogue)::relu)"},
      {"EPILOGUE_GELU", problem.has(Epilogue::gelu), "has(decltype((config).problem.epilogue)::gelu)"},
      {"EPILOGUE_GELU_TANH", problem.has(Epilogue::gelu_tanh), "has(decltype((config).problem.epilogue)::gelu_tanh)"},
      {"EPILOGUE_SILU", problem.has(Epilogue::silu), "has(decltype((config).problem.epilogue)::silu)"},
      {"EPILOGUE_GATED", problem.has(Epilogue::gated), "has(decltype((config).problem.epilogue)::gated)"}};
}

std::string render(const Candidate& candidate, const Kind& kind, const CompiledSizes& sizes) {
  std::string source;
  if (sizes.m > 0) {
    source = "#define GEMMTUNE_SIZES {";
    recipe_text::size_fields(sizes,
                             [&](const char* name, int value) { source += concat("/*", name, "=*/", value, ", "); });
    source += "}\n";
  }
  for (const Parameter& parameter : candidate.family->parameters()) {
    const int value = candidate.values[parameter.id];
    const std::string word = parameter.spell(value);
    source += concat("constexpr int ", parameter.name, " = ", value, ";  // ", parameter.meaning,
                     word == to_text(value) ? "" : ": " + word, '\n');
  }
  for (const KindConstant& constant : kind_constants(kind))
    source += concat("constexpr bool ", constant.name, " = ", constant.value ? "true" : "false", ";\n");
  // A kernel that is found not to be invariant is barred by its source, and may still serve other problems.
  if (kind.invariant) source += "// invariant\n";
  return concat(source, "\n#include \"kernel_templates/", candidate.family->name(), "/kernel.cuh\"\n");
}

}  // namespace gemmtune

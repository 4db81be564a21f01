// From a model's linear layers to GEMMs.
#include "tuner/workload/model.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"
#include "tuner/workload/cells.hpp"
#include "tuner/workload/model_layers.hpp"
#include "tuner/workload/model_parts.hpp"

namespace gemmtune {
namespace {

/// One number is a range that ends where it starts.
struct Tokens {
  std::int64_t first;
  std::int64_t last;
};

std::int64_t parse_tokens_end(std::string_view digits, std::string_view whole) {
  // A leading zero is what a comma leaves of 4,096.
  const auto value = parse_integer(digits);
  if (!value || *value < 1 || *value > kLargestSize || digits.starts_with('0'))
    throw InputError(fmt::format(
        "--tokens {} won't do; write whole numbers from 1 to {} in plain digits, as in 1,16,2048 or 1..4096",
        quote(whole), kLargestSize));
  return *value;
}

Tokens parse_tokens(std::string_view text) {
  const std::size_t mark = text.find(kRangeMark);
  const std::int64_t first = parse_tokens_end(trim(text.substr(0, mark)), text);
  if (mark == std::string_view::npos) return {first, first};
  const std::int64_t last = parse_tokens_end(trim(text.substr(mark + kRangeMark.size())), text);
  if (first > last) throw InputError(fmt::format("--tokens runs backwards; write {}{}{}", last, kRangeMark, first));
  return {first, last};
}

std::vector<Tokens> passes_of(const ModelRun& run) {
  if (run.tokens.empty())
    throw InputError("--model needs --tokens, the rows that it takes at once, as in 1,16,2048 or 1..4096");
  if (run.training && run.sequences)
    throw InputError("--sequences doesn't go with --training, where every token has a loss");
  std::vector<Tokens> passes;
  for (const std::string& text : run.tokens) {
    const Tokens tokens = passes.emplace_back(parse_tokens(text));
    if (run.training && tokens.first != tokens.last)
      throw InputError(
          fmt::format("--training can't take a range of tokens, since they are a weight gradient's K and only M can be "
                      "a range; list your batches' sizes, as in --tokens {}",
                      tokens.last));
  }
  return passes;
}

///             Linear, W[out, in]    Conv1D, W[in, out]
///   forward   Y  = X W'             Y  = X W
///   dgrad     dX = dY W             dX = dY W'
///   wgrad     dW = dY' X            dW = X' dY
void add_gemms(const Layer& layer, Tokens tokens, const ModelRun& run, const Kind& kind, Workload& gemms) {
  const auto add = [&](std::string_view suffix, Problem problem, Epilogue epilogue = Epilogue::none) -> WorkloadEntry& {
    const std::string name = fmt::format("{}{}", layer.name, suffix);
    if (const std::int64_t size = std::max({problem.m, problem.n, problem.k}); size > kLargestSize)
      throw InputError(fmt::format("the layer {} has a size of {}, but the limit is {}", name, size, kLargestSize));
    const Layout layout = problem.layout;
    problem = with_kind_of(problem, kind).with(epilogue).grouped(layer.groups);
    problem.layout = layout;
    validate(problem);
    return gemms.emplace_back(WorkloadEntry{problem, name, "", layer.calls});
  };
  const std::int64_t most = layer.is_vocabulary ? run.sequences.value_or(kLargestSize) : kLargestSize;
  tokens = {std::min(tokens.first, most) * layer.rows_per_token, std::min(tokens.last, most) * layer.rows_per_token};
  const std::int64_t width = has(layer.epilogue, Epilogue::gated) ? layer.outputs / 2 : layer.outputs;
  add("", dense_problem(tokens.last, width, layer.inputs, {layer.conv1d ? Layout::nn : Layout::nt}),
      layer.epilogue | kind.epilogue)
      .start_at(tokens.first);
  if (!run.training) return;
  add(".dgrad", dense_problem(tokens.last, layer.inputs, layer.outputs, {layer.conv1d ? Layout::nt : Layout::nn}));
  add(".wgrad", layer.conv1d ? dense_problem(layer.inputs, layer.outputs, tokens.last, {Layout::tn})
                             : dense_problem(layer.outputs, layer.inputs, tokens.last, {Layout::tn}));
}

/// Layers of one shape become one entry, whose name lists them all, since its count does.
Workload merge_layers(const Workload& gemms) {
  std::map<std::pair<Problem, std::int64_t>, std::vector<std::string_view>> names;
  for (const WorkloadEntry& gemm : gemms) {
    auto& known = names[{gemm.problem, gemm.first_m}];
    if (std::ranges::count(known, gemm.name) == 0) known.emplace_back(gemm.name);
  }
  Workload merged = merge_repeats(gemms);
  for (WorkloadEntry& entry : merged) entry.name = join(names.at({entry.problem, entry.first_m}), "+");
  return merged;
}

/// The field that names the type of the model's layers, and that type; empty if none does.
std::pair<std::string_view, std::string> named_type(const ModelConfig& config) {
  for (const ModelConfig& part : {config, config.inner("text_config")}) {
    for (const std::string_view field : {"dtype", "torch_dtype"}) {
      if (std::string type = part.text_if_any(field); names_a_type(type)) return {field, std::move(type)};
    }
  }
  return {};
}

/// Empty unless the config says that the model's layers run in a type that has no kernels.
std::string notice_of_type(const ModelConfig& config, const ModelRun& run, const Kind& kind) {
  const std::string outcome = fmt::format(", but its shapes are taken as {} ones; --any-type says that this is meant",
                                          kind.dtype == Dtype::f16 ? "fp16" : "bf16");
  if (config.is_set("quantization_config")) return "the model is quantized (quantization_config)" + outcome;
  const auto [field, type] = named_type(config);
  if (type.empty() || run.types.dtype || dtype_named(type) == kind.dtype) return "";
  return fmt::format("the model's {} is {}{}", field, quote(type), outcome);
}

}  // namespace

Reading model_workload(std::istream& config, const std::string& name, const ModelRun& run) {
  const std::vector<Tokens> passes = passes_of(run);
  if (run.tensor_parallel < 1) throw InputError(fmt::format("--tp is {}, but must be at least 1", run.tensor_parallel));
  if (has(run.types.epilogue.value_or(Epilogue::none), Epilogue::gated))
    throw InputError("--epilogue would give every layer of the model a gate; --fused gives one to those that have it");
  try {
    const ModelConfig fields(config);
    const ModelParts parts = read_parts(fields, run.fused);
    std::vector<Layer> layers;
    for (const Tower& tower : parts.towers)
      std::ranges::move(layers_of(tower, run.tensor_parallel), std::back_inserter(layers));
    const std::string type = named_type(fields).second;
    NamedTypes named;
    if (!type.empty()) named.note(Operand::any, type);
    Kind kind = run.types.applied_to(named.applied_to({}));
    kind.accumulate = run.accumulate;
    Workload gemms;
    for (const Tokens tokens : passes) {
      for (const Layer& layer : layers) add_gemms(layer, tokens, run, kind, gemms);
    }
    std::string notice = run.any_type ? "" : notice_of_type(fields, run, kind);
    if (!parts.left_out.empty())
      notice += fmt::format("{}left out: {}", notice.empty() ? "" : "; ", join(parts.left_out, "; "));
    return {merge_layers(gemms), notice.empty() ? "" : fmt::format("{}: {}", without_control_characters(name), notice)};
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", without_control_characters(name), error.what()));
  }
}

Reading model_workload(const std::filesystem::path& config, const ModelRun& run) {
  std::error_code ignored;  // opening the file reports it
  const std::filesystem::path path = std::filesystem::is_directory(config, ignored) ? config / "config.json" : config;
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    const std::string reason = std::generic_category().message(errno);
    throw InputError(fmt::format("{}: {}; --model takes a config.json on this machine, or the folder that holds it",
                                 without_control_characters(path.string()), reason));
  }
  return model_workload(file, path.string(), run);
}

}  // namespace gemmtune

#include "tuner/cli/subcommand.hpp"

#include <utility>

#include "support/text.hpp"

namespace gemmtune {

Flag& Subcommand::option(std::string spelling, Flag::Value value, std::string placeholder, std::string help) {
  return flags.emplace_back(Flag{std::move(spelling), value, std::move(placeholder), std::move(help)});
}

Flag& Subcommand::flag(std::string spelling, bool& value, std::string help) {
  return option(std::move(spelling), &value, " ", std::move(help));
}

void Subcommand::takes_common_flags(CommonFlags& line, bool takes_json) {
  option("--db", &line.db, "FILE", "The database [$GEMMTUNE_DB, else ~/.local/share/gemmtune/gemmtune.db]");
  option("--nvrtc", &line.nvrtc, "PATH", "The libnvrtc.so to compile with [$GEMMTUNE_NVRTC]");
  if (takes_json) flag("--json", line.json, "Print the results as JSON");
}

void Subcommand::takes_shapes(WorkloadFlags& line) {
  option("--shape", &line.shapes, "MxNxK[:LAYOUT]",
         "A row-major problem, as in 16x4096x4096:nt, or a range of M, as in 1..4096x6144x4096:nt; may be repeated");
  option("--shapes", &line.shape_files, "FILE", "A table, a TunableOp file or a cuBLASLt log; - is standard input");
  option("--layout", &line.layout, "nn|nt|tn|tt", "For shapes that name none [nn]");
  flag("--column-major", line.column_major, "Tables hold BLAS arguments");
  flag("--any-type", line.any_type, "Take the shapes of fp8 and other calls that have no kernels too");
  option("--model", &line.model, "FILE", "The linear layers of a Hugging Face config.json");
  Flag& tokens = option("--tokens", &line.tokens, "N,N|A..B", "The model's rows at once, as in 1,16,2048 or 1..4096");
  tokens.form = Flag::Form::with_commas;
  tokens.needs = "--model";
  option("--tp", &line.tensor_parallel, "N", "The model is split over this many GPUs [1]").needs = "--model";
  Flag& sequences =
      option("--sequences", &line.sequences, "N", "The vocabulary head gets at most so many rows [all tokens]");
  sequences.range = {1, kLargestSize};
  sequences.needs = "--model";
  flag("--training", line.training, "Add each layer's two gradient GEMMs").needs = "--model";
  flag("--fused", line.fused, "Give each layer its own bias, activation, gate and residual").needs = "--model";
  option("--dtype", &line.dtype, "f16|bf16", "The type of A and B [what a file or a model says, else f16]");
  option("--out-dtype", &line.out_dtype, "f16|bf16|f32", "The type of C [what a file says, else that of A and B]");
  option("--epilogue", &line.epilogue, "STEPS",
         "As in bias+gelu: bias; one of relu, gelu, gelu_tanh and silu; gated; residual [what a file says, else none]");
  option("--batch", &line.batch, "N", "Each shape is a batch of N products [what a file says, else 1]").range = {
      1, kLargestBatch};
  option("--groups", &line.groups, "N", "N groups, such as experts, share each shape's rows [what a file says, else 0]")
      .range = {0, kMostGroups};
  option("--accumulate", &line.accumulate, "f32|f16", "The type of the sums [f32]");
  flag("--invariant", line.invariant, "Only kernels that give a row the same bits in any batch");
}

void Subcommand::takes_gpu(SelectionFlags& line, std::string help) {
  option("--gpu", &line.gpu, "NAME", std::move(help));
}

void Subcommand::takes_device(std::optional<int>& device) {
  option("--device", &device, "N", "The GPU to use [the first]");
}

void Subcommand::takes_output(std::string& output) {
  option("-o,--output", &output, "FILE", "Where to write it [standard output]");
}

void Subcommand::takes_selection(SelectionFlags& line, std::string arch_help) {
  takes_shapes(line);
  option("--arch", &line.arch, "sm_XX", std::move(arch_help));
  option("--family", &line.families, "NAME", "Only these kernel families: " + join(families(), ", ", &Family::name))
      .form = Flag::Form::with_commas;
}

void Subcommand::takes_template(SelectionFlags& line, std::string help) {
  option("--template", &line.source_template, "FILE", std::move(help));
  option("--kernel", &line.own.kernel, "NAME", "Which of the template's kernels, if it has several").needs =
      "--template";
  Flag& folders = option("-I", &line.include_folders, "DIR", "Where the template's headers are, if not beside it");
  folders.form = Flag::Form::one_value_each;
  folders.needs = "--template";
}

void Subcommand::takes_narrowing(BuildFlags& line) {
  option("--set", &line.sets, "NAME=V,V", "Only these values of a parameter; `search --help` lists them");
  option("--max-smem", &line.max_smem, "SIZE", "Only kernels that fit this much shared memory, as in 99KiB");
}

}  // namespace gemmtune

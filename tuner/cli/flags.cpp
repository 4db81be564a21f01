#include "tuner/cli/flags.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/core.h>
#include "support/environment.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/output.hpp"
#include "tuner/results/output_file.hpp"
#include "tuner/template/template_search.hpp"
#include "tuner/workload/model.hpp"

namespace gemmtune {
namespace {

KindChoice read_types(const WorkloadFlags& line) {
  const auto read = [](const std::optional<std::string>& name) {
    return name ? std::optional(parse_dtype(*name)) : std::nullopt;
  };
  return {read(line.dtype),
          read(line.out_dtype),
          line.epilogue ? std::optional(parse_epilogue(*line.epilogue)) : std::nullopt,
          line.invariant,
          line.batch,
          line.groups};
}

std::optional<TemplateFile> read_template_file(const SelectionFlags& line) {
  if (!line.source_template) return std::nullopt;
  if (!line.families.empty()) throw InputError("--family names built-in kernels, so it doesn't go with --template");
  if (line.invariant) throw InputError("--invariant is for the built-in kernels, so it doesn't go with --template");
  return TemplateFile(*line.source_template, line.include_folders);
}

/// A template's kernel is a plain product, whatever the calls in a file end in.
WorkloadFlags for_a_template(WorkloadFlags line) {
  if (!line.fused && !line.epilogue) line.epilogue = name_of(Epilogue::none);
  return line;
}

}  // namespace

std::filesystem::path database_path(const CommonFlags& line) {
  if (line.db && line.db->empty()) throw InputError("--db needs a file name");
  const auto path = line.db ? std::filesystem::path(*line.db) : default_database_path();
  if (!path) throw InputError("this account has no home to keep a database in; name one with --db or GEMMTUNE_DB");
  return *path;
}

Database database_to_write(const CommonFlags& line) {
  std::vector<Key> withdrawn;
  Database database = Database::open_to_write(database_path(line), &withdrawn);
  for (const Key& key : withdrawn) log_warning(withdrawal_notice(key));
  return database;
}

std::optional<Database> database_if_present(const CommonFlags& line) {
  return line.db || default_database_path() ? Database::open_if_present(database_path(line)) : std::nullopt;
}

Kind read_kind(const WorkloadFlags& line) {
  const KindChoice types = read_types(line);
  const Dtype dtype = types.dtype.value_or(types.out_dtype == Dtype::bf16 ? Dtype::bf16 : Dtype::f16);
  const Kind kind{parse_layout(line.layout),
                  parse_accumulate(line.accumulate.value_or("f32")),
                  dtype,
                  types.out_dtype.value_or(dtype),
                  types.epilogue.value_or(Epilogue::none),
                  types.invariant,
                  types.batch.value_or(1),
                  types.groups.value_or(0)};
  validate(kind);
  return kind;
}

Workload read_workload(const WorkloadFlags& line) {
  const Kind defaults = read_kind(line);
  if (line.column_major && line.shape_files.empty())
    throw InputError("--column-major is for tables; --shape and --model are always row-major");
  if (line.model && (line.batch || line.groups))
    throw InputError("--batch and --groups don't go with --model, whose --tokens are those of a whole batch");
  if (line.fused && line.epilogue)
    throw InputError("--fused gives each layer its own epilogue, so it doesn't go with --epilogue");
  if (std::ranges::count(line.shape_files, "-") > 1) throw InputError("standard input can be read only once");

  Workload workload;
  const auto append = [&](Reading reading) {
    if (!reading.notice.empty()) log_warning(reading.notice);
    std::ranges::move(reading.workload, std::back_inserter(workload));
  };
  for (const std::string& shape : line.shapes) workload.push_back(parse_entry(shape, defaults));
  for (const std::string& file : line.shape_files)
    append(read_shapes(file, {defaults, line.column_major, line.any_type, read_types(line)}));
  if (line.model) {
    const ModelRun run{line.tokens,   line.tensor_parallel.value_or(1),
                       line.training, defaults.accumulate,
                       line.any_type, read_types(line),
                       line.fused,    line.sequences};
    append(model_workload(*line.model, run));
  }
  return merge_repeats(workload);
}

Problem only_problem(const Workload& workload, std::string_view taker) {
  if (workload.size() != 1) throw InputError(fmt::format("{} takes one shape, as in --shape 16x4096x4096:nt", taker));
  const WorkloadEntry& entry = workload.front();
  if (entry.is_range())
    throw InputError(
        fmt::format("{} takes one value of M, not a range; try --shape {}", taker, to_string(entry.problem)));
  return entry.problem;
}

std::optional<int> read_arch(const std::optional<std::string>& arch) {
  return arch ? std::optional(parse_arch(*arch).version) : std::nullopt;
}

std::optional<Gpu> read_gpu(const SelectionFlags& line, bool stored_too) {
  if (!line.gpu) return std::nullopt;
  std::optional<Gpu> gpu;
  if (const auto database = stored_too ? database_if_present(line) : std::nullopt) {
    for (const Winner& winner : database->winners()) {  // of the slices of a GPU, the largest comes last
      if (!winner.key.target.is_estimate() && winner.key.target.gpu == *line.gpu) gpu = gpu_of(winner.key.target);
    }
  }
  if (!gpu) gpu = card_named(*line.gpu).gpu();
  if (line.arch && read_arch(line.arch) != gpu->arch)
    throw InputError(
        fmt::format("{} is {}, so it doesn't go with --arch {}", quote(*line.gpu), arch_name(gpu->arch), *line.arch));
  return gpu;
}

Selection read_selection(const SelectionFlags& line) {
  const auto accumulate = line.accumulate ? std::optional(parse_accumulate(*line.accumulate)) : std::nullopt;
  return Selection({line.source_template ? read_workload(for_a_template(line)) : read_workload(line),
                    read_arch(line.arch), accumulate, line.families, read_template_file(line), line.own.kernel,
                    read_types(line)});
}

void check_output(const SelectionFlags& line, const std::string& output, bool writes_the_template) {
  std::vector<InputFile> inputs{
      {line.db.value_or(default_database_path().value_or("")), "the database"},
      {line.nvrtc.value_or(environment_variable("GEMMTUNE_NVRTC").value_or("")), "the compiler"},
      {"/proc/self/exe", "this program"}};
  for (const std::string& file : line.shape_files)
    inputs.push_back({file == "-" ? "/dev/stdin" : file, "a file of shapes"});
  if (line.model) {
    for (const char* inside : {"", "/config.json"}) inputs.push_back({*line.model + inside, "the model's config"});
  }
  if (const std::optional<TemplateFile> file = read_template_file(line)) {
    if (!writes_the_template) inputs.push_back({line.source_template.value_or(""), "the template"});
    for (const SourceHeader& header : file->headers()) inputs.push_back({header.path, "a header of the template"});
  }
  refuse_to_overwrite(output, inputs);
}

std::optional<int> read_shared_limit(const BuildFlags& line) {
  return line.max_smem ? std::optional(parse_shared_limit(*line.max_smem)) : std::nullopt;
}

UserTemplate read_template(const BuildFlags& line, Builder& builder, int arch) {
  std::optional<TemplateFile> file = read_template_file(line);
  if (!file) throw InputError("name a file with --template");
  UserTemplate source(std::move(*file), line.own, parse_knobs(line.sets), builder, arch);
  if (const auto& signature = source.signature())
    log_info(printable(fmt::format("{}({}); {}{}", source.kernel(), signature->roles(), source.origins_text(),
                                   absence_note(source.absent_headers()))));
  return source;
}

Workload read_template_workload(WorkloadFlags line, const std::optional<Signature>& signature) {
  if (const auto dtype = signature ? signature->dtype() : std::nullopt; dtype && !line.dtype)
    line.dtype = name_of(*dtype);
  if (const auto out = signature ? signature->out_dtype() : std::nullopt; out && !line.out_dtype)
    line.out_dtype = name_of(*out);
  Workload workload = read_workload(for_a_template(line));
  if (workload.empty()) workload = {parse_entry("4096x4096x4096", read_kind(line))};
  vet_template_workload(workload);
  return workload;
}

}  // namespace gemmtune

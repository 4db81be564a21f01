// The flags that several commands take, as typed, and what they make of them.
#pragma once

#include <filesystem>
#include <optional>

#include "tuner/results/selection.hpp"
#include "tuner/template/user_template.hpp"

namespace gemmtune {

/// Every command has these.
struct CommonFlags {
  std::optional<std::string> db;
  std::optional<std::string> nvrtc;
  bool json = false;
};

std::filesystem::path database_path(const CommonFlags& line);
Database database_to_write(const CommonFlags& line);
std::optional<Database> database_if_present(const CommonFlags& line);

struct WorkloadFlags : CommonFlags {
  std::vector<std::string> shapes;
  std::vector<std::string> shape_files;
  std::optional<std::string> model;
  std::vector<std::string> tokens;
  std::optional<int> tensor_parallel;
  std::optional<int> sequences;
  std::optional<int> batch;
  std::optional<int> groups;
  std::string layout = "nn";
  std::optional<std::string> accumulate;
  std::optional<std::string> dtype;
  std::optional<std::string> out_dtype;
  std::optional<std::string> epilogue;
  bool invariant = false;
  bool fused = false;
  bool column_major = false;
  bool any_type = false;
  bool training = false;
};

/// For shapes that don't say. Throws an InputError if its types don't go together. Its epilogue may have a residual.
Kind read_kind(const WorkloadFlags& line);

/// Empty if the line names none. Warns of the entries that it skips. It may use up standard input, so call it once.
Workload read_workload(const WorkloadFlags& line);

/// For a command or flag that takes one problem. Throws an InputError, in its name, for none, several or a range.
Problem only_problem(const Workload& workload, std::string_view taker);

/// Which results, or which kernels, a command is about.
struct SelectionFlags : WorkloadFlags {
  std::optional<std::string> arch;
  std::optional<std::string> gpu;
  std::vector<std::string> families;
  std::optional<std::string> source_template;
  std::vector<std::string> include_folders;
  TemplateFlags own;  ///< the template's kernel, and its launch
};

std::optional<int> read_arch(const std::optional<std::string>& arch);

/// What `--gpu` names: the GPU that has stored results under that very name, if `stored_too`, or else a card. Throws an
/// InputError if it is neither, or not of `--arch`.
std::optional<Gpu> read_gpu(const SelectionFlags& line, bool stored_too = true);

Selection read_selection(const SelectionFlags& line);

/// Throws an InputError if `output` is empty, any database, or a file that the command reads. The template may get its
/// own text back with other values.
void check_output(const SelectionFlags& line, const std::string& output, bool writes_the_template = false);

/// For the commands that build kernels.
struct BuildFlags : SelectionFlags {
  std::vector<std::string> sets;
  std::optional<std::string> max_smem;
};

std::optional<int> read_shared_limit(const BuildFlags& line);

/// The line must name one.
UserTemplate read_template(const BuildFlags& line, Builder& builder, int arch);

/// The named shapes, or one large square.
/// Its types are the kernel's, unless flags name some.
Workload read_template_workload(WorkloadFlags line, const std::optional<Signature>& signature);

}  // namespace gemmtune

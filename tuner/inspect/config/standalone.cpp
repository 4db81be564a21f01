#include "tuner/inspect/config/standalone.hpp"

#include <algorithm>
#include <set>

#include "kernel_templates/render.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// Appends the template that an `#include` line names, after those that it includes, unless it is `written` already.
void write_out(std::string_view include, std::set<std::string_view>& written, std::string& out) {
  const auto file = std::ranges::find(template_files(), split(include, '"')[1], &SourceFile::path);
  if (!written.insert(file->path).second) return;
  std::string own = concat("// ======== ", file->path, " ========\n");
  for (const std::string_view line : split(file->text, '\n')) {
    if (line.starts_with("#include \"")) {
      write_out(line, written, out);
    } else if (line != "#pragma once" && !(line.empty() && own.ends_with("\n\n"))) {
      own += concat(line, '\n');
    }
  }
  out += own;
}

/// Host code that launches the kernels on one problem, a statement to a line.
class LaunchExample {
 public:
  LaunchExample(const Candidate& candidate, const Task& task)
      : recipe_(candidate.recipe(task)),
        plan_(Plan(recipe_, example_call(task.problem))),
        family_(candidate.family->name()) {
    set_arguments();
    for (const Step& step : recipe_.steps) {
      if (plan_.clusters(step) > 0) launch(step, task.gpu);
    }
  }

  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }

 private:
  void add(const auto&... parts) { lines_.push_back(concat(parts...)); }

  void set_arguments() {
    const Arguments args = plan_.arguments(plan_.call().c);
    add("using namespace gemmtune;");
    add("Arguments args{};");
    add("args.a = (const Half*)a, args.b = (const Half*)b, args.c = (Half*)c, args.alpha = 1, args.beta = 0;");
    add("args.m = ", args.m, ", args.n = ", args.n, ", args.k = ", args.k, ';');
    add("args.lda = ", args.lda, ", args.ldb = ", args.ldb, ", args.ldc = ", args.ldc,
        ", args.c_aligned = ", args.c_aligned, ';');
    add("args.tiles = tile_grid(", args.tiles.rows, ", ", args.tiles.columns, ");");
    repack('a', args.repack_a);
    repack('b', args.repack_b);
    if (recipe_.splits > 1) {
      add("cudaMalloc(&args.partials, ", recipe_.splits * std::int64_t{args.m} * args.partials_ld * sizeof(float),
          ");");
      add("args.partials_ld = ", args.partials_ld, ';');
    }
    describe('a', plan_.shape_a(), recipe_.box_a);
    describe('b', plan_.shape_b(), recipe_.box_b);
    if (args.c_aligned != 0) describe('c', plan_.shape_c(), recipe_.box_c);
  }

  void repack(char matrix, const Repacking& job) {
    if (job.chunks == 0) return;
    const std::string name = concat("args.repack_", matrix);
    const std::int64_t lines = job.chunks / ceil_div(job.width, kChunk);
    add(name, " = {args.", matrix, ", ", job.source_ld, ", nullptr, ", job.packed_ld, ", ", job.chunks, ", ", job.width,
        "};");
    add("cudaMalloc(&", name, ".packed, ", lines * job.packed_ld * kHalfBytes, ");");
    add("args.", matrix, " = ", name, ".packed;");
  }

  void describe(char matrix, const MatrixShape& shape, const Box& box) {
    if (box.width == 0) return;
    const std::string swizzle = box.width == kChunk ? "NONE" : concat(box.width * kHalfBytes, 'B');
    add("const cuuint64_t sizes_", matrix, "[] = {", shape.width, ", ", shape.lines, "}, pitch_", matrix, " = ",
        shape.ld * kHalfBytes, ';');
    add("const cuuint32_t box_", matrix, "[] = {", box.width, ", ", box.lines, "}, steps_", matrix, "[] = {1, 1};");
    add("cuTensorMapEncodeTiled((CUtensorMap*)&args.map_", matrix, ", CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, (void*)args.",
        matrix, ',');
    add("    sizes_", matrix, ", &pitch_", matrix, ", box_", matrix, ", steps_", matrix,
        ", CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_", swizzle, ',');
    add("    CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);");
  }

  void launch(const Step& step, const Gpu& gpu) {
    std::int64_t clusters = plan_.clusters(step);
    if (step.persistent != 0) clusters = std::min<std::int64_t>(clusters, std::max(1, gpu.sm_count / step.cluster));
    const std::string geometry = concat(clusters * step.cluster, ", ", step.threads, ", ", step.shared_bytes);
    const std::string kernel = step.kind == StepKind::multiply ? concat(family_, "::", step.entry) : step.entry;
    if (step.shared_bytes > 0)
      add("cudaFuncSetAttribute(", kernel, ", cudaFuncAttributeMaxDynamicSharedMemorySize, ", step.shared_bytes, ");");
    if (step.cluster == 1) return add(kernel, "<<<", geometry, ">>>(args);");
    add("cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};");
    add("cluster.val.clusterDim = {", step.cluster, ", 1, 1};");
    add("const cudaLaunchConfig_t launch{", geometry, ", nullptr, &cluster, 1};");
    add("cudaLaunchKernelEx(&launch, ", kernel, ", args);");
  }

  Recipe recipe_;
  Plan plan_;
  std::string_view family_;
  std::vector<std::string> lines_;
};

std::string head(const Candidate& candidate, const Task& task) {
  const std::string target = candidate.family->target(task.arch());
  std::string text = concat(
      "// C = alpha * op(A) * op(B) + beta * C on row-major fp16 matrices, written by `gemmtune inspect --emit "
      "cuda`.\n",
      "// ", to_string(candidate.config()), "\n// The constants come first, and the kernel, gemmtune_multiply, last.\n",
      "//\n// Build it:\n//\n//   nvcc -std=c++17 -gencode arch=compute_", target, ",code=sm_", target,
      " -c kernel.cu\n//\n// Launch it on ", to_string(task.problem),
      ", from host code at the end of this file, with device pointers a, b and c");
  text += candidate.recipe(task).box_a.width > 0 ? "\n// (include <cuda.h>, and link with -lcuda):\n//\n" : ":\n//\n";
  const LaunchExample example(candidate, task);
  for (const std::string& line : example.lines()) text += concat("//   ", line, '\n');
  return text +
         "//\n// The kernels take any sizes in this layout; `gemmtune export --with-kernels` has a launcher for any "
         "call.\n\n";
}

}  // namespace

std::string standalone_source(const Candidate& candidate, const Task& task) {
  const std::string rendered = render(candidate, task.problem.kind());
  const std::size_t include = rendered.find("#include");
  std::string text = head(candidate, task) + rendered.substr(0, include);
  text += "#pragma nv_diag_suppress 177  // some of the constants below serve other configs\n\n";
  std::set<std::string_view> written;
  write_out(std::string_view(rendered).substr(include), written, text);
  return text;
}

}  // namespace gemmtune

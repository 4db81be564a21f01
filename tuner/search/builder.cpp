#include "tuner/search/builder.hpp"

#include "runtime/compile/screen.hpp"
#include "runtime/launch/plan.hpp"

namespace gemmtune {
namespace {

void append_sized(const Compiled& sized, const CompiledSizes& sizes, Kernel& kernel) {
  const auto start = round_up<std::size_t>(kernel.image.size(), 64);
  if (screen(sized).status != Status::ok || start >= kRecipeLimit) return;
  Recipe recipe = read_recipe(kernel.recipe).value_or(Recipe{});
  recipe.sizes = sizes;
  recipe.sized_start = static_cast<int>(start);
  kernel.recipe = write_recipe(recipe);
  kernel.image.resize(start);
  kernel.image += sized.image;
}

}  // namespace

CompiledCandidate PendingCandidate::get() const {
  const auto& [compiled, timed_out] = compiled_.get();
  CompiledCandidate built = built_;
  Trial& trial = built.trial;
  if (timed_out) {
    trial.status = Status::timeout;
    trial.reason = compiled.log;
  } else if (screened_ || compiled.image.empty()) {
    screen(compiled).apply_to(trial);
  }
  if (trial.status != Status::ok) return built;
  built.kernel.image = compiled.image;
  if (sized_.valid()) append_sized(sized_.get().compiled, sizes_, built.kernel);
  return built;
}

Builder::Builder(Nvrtc nvrtc, const Command& compile_worker)
    : nvrtc_(std::move(nvrtc)), cache_(nvrtc_.identity()), pool_(compile_worker, cache_) {}

PendingCandidate Builder::start(const Candidate& candidate, const Task& task, const CompileJob& job) {
  CompiledCandidate built{{}, {}, candidate};
  built.trial.config = candidate.config();
  built.trial.source_hash = job.hash();
  built.trial.compiler = nvrtc_.name();
  built.kernel.recipe = write_recipe(candidate.recipe(task));
  built.kernel.oldest_driver = nvrtc_.oldest_driver();
  return {std::move(built), pool_.submit(job), !job.wants_ptx()};
}

PendingCandidate Builder::build(const Candidate& candidate, const Task& task) {
  return start(candidate, task, cubin_job(candidate, task.problem.kind(), task.arch()));
}

PendingCandidate Builder::build_sized(const Candidate& candidate, const Task& task) {
  PendingCandidate pending = build(candidate, task);
  pending.sizes_ = sizes_to_compile(candidate.recipe(task), task.problem, task.gpu.sm_count);
  if (pending.sizes_.m > 0)
    pending.sized_ = pool_.submit(cubin_job(candidate, task.problem.kind(), task.arch(), pending.sizes_));
  return pending;
}

PendingCandidate Builder::build_ptx(const Candidate& candidate, const Task& task) {
  return start(candidate, task, ptx_job(candidate, task.problem.kind(), task.arch()));
}

PendingCandidate Builder::build_general(const Gpu& gpu, const Kind& kind) {
  return build(general_candidate(arch_of(gpu.arch), kind), make_task(dense_problem(0, 0, 0, kind), gpu));
}

bool has_current_source(const Key& key, const Trial& trial) {
  const auto candidate = find_candidate(trial.config);
  return candidate && cubin_job(*candidate, key.problem.kind(), arch_of(key.target.arch)).hash() == trial.source_hash;
}

}  // namespace gemmtune

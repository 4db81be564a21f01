#include "tuner/inspect/template_inspection.hpp"

#include <nlohmann/json.hpp>

#include <fmt/core.h>
#include "support/text.hpp"
#include "tuner/inspect/file/explain.hpp"
#include "tuner/results/results.hpp"
#include "tuner/template/diagnosis.hpp"

namespace gemmtune {
namespace {

using Json = nlohmann::ordered_json;

std::vector<Setting> only_config(const UserTemplate& source) {
  for (const auto& [name, values] : source.knobs()) {
    if (values.size() > 1)
      throw InputError(
          fmt::format("inspect takes one value of {}, not {}; search takes several", name, join(values, ",")));
  }
  return combinations(source.knobs()).front();
}

}  // namespace

TemplateInspection inspect_template(const UserTemplate& source, const Task& task, Builder& builder) {
  const std::vector<Setting> settings = only_config(source);
  const TemplateBuild build(source, settings, task.gpu.arch, {&task.problem, 1}, builder);
  TemplateInspection result{{target_of(task.gpu), task.problem, source.name()}};
  auto checked = build.check_launch(0, task.shared_limit);
  if (const auto* pruned = std::get_if<Pruned>(&checked)) {
    result.pruned = true;
    result.built.trial = {.config = {source.file().name(), settings}, .reason = pruned->reason};
    return result;
  }
  result.built = std::get<CompiledCandidate>(std::move(checked));
  const auto recipe = read_recipe(result.built.kernel.recipe);
  if (!recipe) return result;

  const Step& step = result.launch = recipe->steps.front();
  const KernelResources kernel = build.resources();
  result.footprint = {.gpu = task.gpu,
                      .threads = step.threads,
                      .registers = kernel.registers,
                      .shared_bytes = kernel.shared_bytes + step.shared_bytes,
                      .local = kernel.largest(),
                      .blocks = std::int64_t{step.grid.x} * step.grid.y * step.grid.z};
  if (kernel.uses_local_memory())
    result.causes = explain_local_memory(builder.nvrtc(), source.job(settings, task.gpu.arch, {}), kernel.symbol);
  return result;
}

void recall_failure(TemplateInspection& examined, const Database& database) {
  Trial& trial = examined.built.trial;
  if (examined.pruned || trial.status != Status::ok) return;
  const std::vector<Trial> trials = database.trials(examined.key);
  const auto last = std::ranges::find(trials.rbegin(), trials.rend(), trial.source_hash, &Trial::source_hash);
  if (last == trials.rend() || !failure_stands(*last, trial, 0)) return;
  trial.status = last->status;
  trial.reason = "in a search, " + last->reason;
}

void time_template(TemplateInspection& examined, const UserTemplate& source, const std::optional<Database>& database,
                   Supervisor supervisor) {
  Trial& trial = examined.built.trial;
  const Kernel& kernel = examined.built.kernel;
  std::vector<Runner> runners{{"this config", kernel}};
  if (const auto winner = database ? database->winner(examined.key) : std::nullopt; winner && database)
    runners.push_back({"the stored winner", database->kernel(winner->kernel_hash)});

  Measurement& measurement =
      examined.race.emplace(time_trial(supervisor, examined.key.problem, runners)).measurements.front();
  trial.timing = measurement.timing;
  if (measurement.verdict.ok()) return;
  trial.status = measurement.verdict.status;
  trial.reason = measurement.verdict.reason =
      diagnose(measurement.verdict, source, trial.config, kernel, examined.key.problem, supervisor);
}

std::string emitted(std::string_view form, const TemplateInspection& examined, const UserTemplate& source,
                    Builder& builder) {
  const Trial& trial = examined.built.trial;
  if (form == "cuda") return tuned_source(source.file(), source.kernel(), trial.config.settings);
  if (!examined.footprint) throw Error(fmt::format("there is no {} to write: {}", form, trial.reason));
  if (form == "cubin") return examined.built.kernel.image;
  CompileJob job = source.job(trial.config.settings, examined.key.target.arch, {});
  job.target.replace(0, job.target.find('_'), "compute");
  std::string ptx = builder.compile(job).get().compiled.image;
  std::erase(ptx, '\0');
  return ptx;
}

std::string inspection_text(const TemplateInspection& examined, const Gpu& gpu) {
  const auto& [target, problem, name] = examined.key;
  const Trial& trial = examined.built.trial;
  std::string status = examined.pruned ? "pruned: " : fmt::format("rejected ({}): ", examined.status());
  if (examined.status() == "ok") status = examined.race ? "ok" : "ok as far as the compiler can tell; --time checks it";

  std::string text =
      labelled("template", printable(name)) +
      labelled("config", trial.config.settings.empty() ? "the file's own values" : settings_text(trial.config)) +
      labelled("shape", fmt::format("{} on {}", to_string(problem), to_string(target))) +
      labelled("status", status + printable(trial.reason));
  if (examined.footprint) {
    text += labelled("compiler", trial.compiler) + labelled("launch", launch_text(examined.launch)) +
            footprint_text(*examined.footprint);
  }
  if (!examined.causes.empty()) text += "\nWhere the local memory comes from\n" + examined.causes;
  if (examined.race && (examined.race->measurements.size() > 1 || trial.timing))
    text += '\n' + time_trial_text(*examined.race, gpu);
  return text;
}

std::string inspection_json(const TemplateInspection& examined) {
  const Trial& trial = examined.built.trial;
  Json json = Json::parse(trial_record(examined.key, trial).json());
  json.update({{"status", examined.status()},
               {"reason", trial.reason},
               {"compiler", trial.compiler.empty() ? Json() : Json(trial.compiler)},
               {"race", examined.race ? time_trial_json(*examined.race) : Json()}});
  if (examined.footprint) {
    const auto sides = [](const Extent& extent) { return Json::array({extent.x, extent.y, extent.z}); };
    json.update({{"block", sides(examined.launch.block)}, {"grid", sides(examined.launch.grid)}});
    json.update(footprint_json(*examined.footprint));
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace gemmtune

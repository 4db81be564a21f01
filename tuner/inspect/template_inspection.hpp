// What `gemmtune inspect --template` finds out about one config of a user's template.
#pragma once

#include "db/database.hpp"
#include "tuner/inspect/footprint.hpp"
#include "tuner/template/launch_check.hpp"

namespace gemmtune {

/// One config of a template, as a search would judge it.
struct TemplateInspection {
  Key key;
  CompiledCandidate built;
  bool pruned = false;                 ///< then the trial has only a config and a reason
  std::optional<Footprint> footprint;  ///< these two, if it compiled and can be launched
  Step launch;
  std::string causes;  ///< of its local memory
  std::optional<TimeTrial> race;

  [[nodiscard]] std::string status() const { return pruned ? "pruned" : to_string(built.trial.status); }
};

/// Throws an InputError if a knob has several values.
TemplateInspection inspect_template(const UserTemplate& source, const Task& task, Builder& builder);

/// Takes the verdict of a search that saw it fail on this GPU.
void recall_failure(TemplateInspection& examined, const Database& database);

/// Checks it, and races it against the stored winner and cuBLAS.
void time_template(TemplateInspection& examined, const UserTemplate& source, const std::optional<Database>& database,
                   Supervisor supervisor);

std::string emitted(std::string_view form, const TemplateInspection& examined, const UserTemplate& source,
                    Builder& builder);
std::string inspection_text(const TemplateInspection& examined, const Gpu& gpu);
std::string inspection_json(const TemplateInspection& examined);

}  // namespace gemmtune

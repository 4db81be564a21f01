// A config's inspection as text and as JSON, and its kernel written out.
#include <algorithm>
#include <nlohmann/json.hpp>

#include <fmt/format.h>
#include "support/text.hpp"
#include "tuner/inspect/config/inspection.hpp"
#include "tuner/inspect/config/standalone.hpp"
#include "tuner/results/results.hpp"

namespace gemmtune {
namespace {

using Json = nlohmann::ordered_json;

/// A config that can't be built still has threads and shared memory, unless its very tile is wrong.
std::optional<KernelProfile> profile_of(const InspectedKernel& inspected, const Task& task) {
  if (!inspected.candidate || !has_sound_tile(*inspected.candidate, task)) return std::nullopt;
  return inspected.candidate->family->profile(inspected.candidate->values, task);
}

std::string smem_of(const SmemVariant& variant) { return variant.inspected.config.settings.at(SMEM).value; }

/// Why it has no kernel that a search would time; empty if it has.
std::string obstacle(const InspectedKernel& inspected) {
  const auto limit = std::ranges::find(inspected.broken, Rule::Kind::limit, &BrokenRule::kind);
  return limit != inspected.broken.end() ? limit->reason : inspected.screening.reason;
}

std::string origin_text(const Inspection& inspection) {
  if (const std::optional<Winner>& winner = inspection.stored) {
    const std::optional<Timing>& timing = winner->trial.timing;
    return timing ? fmt::format("the stored winner, measured at {} us on {}", fixed(timing->microseconds, 2),
                                to_string(winner->key.target))
                  : fmt::format("the stored estimate for the {}: ranked by the cost model, never run or timed",
                                printable(assumed_card(winner->key.target)));
  }
  if (inspection.chosen.empty()) return "your --set";
  std::vector<std::string> set;
  for (const Setting& setting : inspection.subject.config.settings) {
    if (std::ranges::count(inspection.chosen, setting.name) == 0) set.push_back(setting.name);
  }
  if (inspection.subject.breaks_a_limit())
    return fmt::format("{} is legal; this comes nearest",
                       set.empty() ? "no config" : "no config with your " + join(set, " "));
  return set.empty() ? "the cost model" : fmt::format("your {}, and the cost model for the rest", join(set, " "));
}

std::string rule_text(const BrokenRule& rule) {
  if (rule.kind == Rule::Kind::limit) return labelled("limit", rule.reason);
  return labelled(
      "advice",
      fmt::format("{}{}{}", rule.reason,
                  rule.waived ? "; waived, since you set " : "; a search skips it unless you set ", rule.parameter));
}

std::string past_text(const PastTrial& past) {
  const Trial& trial = past.trial;
  std::string outcome =
      trial.status == Status::ok ? "passed" : fmt::format("{} ({})", to_string(trial.status), trial.reason);
  if (trial.timing) outcome = fmt::format("measured at {} us", fixed(trial.timing->microseconds, 2));
  return labelled(
      "last search",
      fmt::format("{}{}{} with {}{}", outcome, past.target.is_estimate() ? " when compiled for " : " on ",
                  to_string(past.target), trial.compiler, past.stale ? "; the templates have changed since" : ""));
}

std::string verdict_text(const Inspection& inspection) {
  const auto [status, reason] = inspection.verdict();
  const std::string text = labelled(
      "status", status == "ok" || status == "pruned" ? status : fmt::format("rejected ({}): {}", status, reason));
  return text + join(inspection.subject.broken, "", rule_text) + join(inspection.past, "", past_text);
}

std::string resources_text(const Inspection& inspection) {
  const InspectedKernel& subject = inspection.subject;
  if (subject.footprint) return labelled("compiler", subject.compiler) + footprint_text(*subject.footprint);
  const auto profile = profile_of(subject, inspection.task);
  if (!profile) return "";
  return labelled("block", fmt::format("{} threads", profile->threads)) +
         labelled("shared memory", fmt::format("{} bytes a block, of at most {}", grouped(profile->shared_bytes),
                                               grouped(inspection.task.shared_limit)));
}

bool copies_async(const std::vector<SharedAccess>& accesses) {
  return std::ranges::count(accesses, SharedInstruction::async_copy, &SharedAccess::instruction) > 0;
}

std::string ways_text(int ways) { return ways == 1 ? "none" : fmt::format("{}-way", ways); }

std::vector<std::string> traffic_row(std::vector<std::string> cells, const SharedTraffic& traffic, std::string note) {
  for (const std::int64_t count : {traffic.instructions, traffic.wavefronts, traffic.ideal, traffic.conflicts()})
    cells.push_back(grouped(count));
  cells.push_back(std::move(note));
  return cells;
}

std::string accesses_text(const std::vector<SharedAccess>& accesses) {
  Table table(
      {"access", "instruction", ">bytes", "conflict", ">instructions", ">wavefronts", ">ideal", ">conflicts", ""});
  const auto add = [&](const SharedAccess& access, const std::string& note) {
    table.add(
        traffic_row({access.name, to_string(access.instruction), fmt::to_string(access.bytes), ways_text(access.ways)},
                    access.traffic, note));
  };
  std::vector<std::string> uncounted;
  for (const SharedAccess& access : accesses) {
    if (!access.is_counted()) {
      uncounted.push_back(
          fmt::format("{}{}", access.name, access.instruction == SharedInstruction::tma ? " (TMA)" : " (wgmma)"));
    } else if (!access.is_for_residual) {
      add(access, "");
    }
  }
  table.add(traffic_row({"total", "", "", ""}, total_traffic(accesses), ""));
  for (const SharedAccess& access : accesses) {
    if (access.is_for_residual && access.is_counted()) add(access, "only if beta isn't 0");
  }
  return fmt::format(
      "Bank conflicts in one call, computed from the kernel's layouts\n{}{}{}", table.text(),
      copies_async(accesses)
          ? "cp.async takes wavefronts only to write zeros past an edge; what it copies is written as it arrives.\n"
          : "",
      uncounted.empty() ? "" : fmt::format("Not counted, as no lane addresses them: {}\n", join(uncounted, ", ")));
}

/// SMEM changes the operands' tiles alone, so without their accesses the counts would make every value look alike.
bool counts_operands(const Inspection& inspection) {
  return std::ranges::all_of(inspection.accesses, &SharedAccess::is_counted);
}

/// What the counts allow one to say, which is less than a race does.
std::string variants_advice(const Inspection& inspection) {
  std::vector<const SmemVariant*> best;
  for (const SmemVariant& variant : inspection.variants) {
    if (variant.inspected.is_clean()) best.push_back(&variant);
  }
  if (best.size() < 2) return "";
  const std::string measure = inspection.race ? "\n" : " To measure it, add --time on a GPU.\n";
  if (!counts_operands(inspection))
    return "The difference lies in what TMA and the tensor cores do, which isn't counted." + measure;

  // The zeros past an edge leave a few conflicts in any layout.
  const std::int64_t fewest =
      std::ranges::min(best, {}, [](const SmemVariant* one) { return one->traffic.wavefronts; })->traffic.wavefronts;
  const auto cost = [fewest](const SmemVariant* variant) {
    const Footprint footprint = variant->inspected.footprint.value_or(Footprint{});
    return std::tuple(std::max(variant->traffic.wavefronts, fewest + fewest / 20), -footprint.occupancy().blocks_per_sm,
                      variant->fetches.sectors, footprint.shared_bytes);
  };
  const auto least = cost(std::ranges::min(best, {}, cost));
  std::erase_if(best, [&](const SmemVariant* variant) { return cost(variant) != least; });
  return fmt::format("By wavefronts, then blocks per SM, sectors and size, choose {}.{}",
                     join(best, " or ", [](const SmemVariant* variant) { return smem_of(*variant); }), measure);
}

std::string variants_text(const Inspection& inspection) {
  Table table({"SMEM", "worst conflict", ">wavefronts", ">conflicts", ">sectors fetched", ">ideal", ">shared bytes",
               ">registers", ">blocks per SM", ""});
  const auto count = [shown = counts_operands(inspection)](const std::string& cell) { return shown ? cell : ""; };
  const auto sectors = [](std::int64_t number) { return number > 0 ? grouped(number) : ""; };
  for (const SmemVariant& variant : inspection.variants) {
    const InspectedKernel& inspected = variant.inspected;
    std::string note = inspected.screening.status == Status::local_memory ? "local memory" : obstacle(inspected);
    if (inspected.config == inspection.subject.config) note = "this config";
    if (const std::optional<Footprint>& footprint = inspected.footprint) {
      table.add({smem_of(variant), count(ways_text(variant.ways)), count(grouped(variant.traffic.wavefronts)),
                 count(grouped(variant.traffic.conflicts())), sectors(variant.fetches.sectors),
                 sectors(variant.fetches.ideal), grouped(footprint->shared_bytes), fmt::to_string(footprint->registers),
                 fmt::to_string(footprint->occupancy().blocks_per_sm), note});
    } else {
      table.add({smem_of(variant), "", "", "", "", "", "", "", "", note});
    }
  }
  return fmt::format("Pad or swizzle? The same config under each\n{}{}{}", table.text(),
                     copies_async(inspection.accesses) ? "Sectors are the 32 bytes that cp.async fetches from the L2; "
                                                         "padding starts every second line in the middle of one.\n"
                                                       : "",
                     variants_advice(inspection));
}

Json traffic_json(const SharedTraffic& traffic) {
  return {{"instructions", traffic.instructions},
          {"wavefronts", traffic.wavefronts},
          {"ideal_wavefronts", traffic.ideal},
          {"conflicts", traffic.conflicts()}};
}

/// The fields are there either way, but null unless they are `known`.
Json if_known(bool known, Json fields) {
  if (!known) std::fill(fields.begin(), fields.end(), nullptr);
  return fields;
}

Json access_json(const SharedAccess& access) {
  Json json{{"name", access.name},
            {"instruction", to_string(access.instruction)},
            {"calls", access.is_for_residual ? "beta_nonzero" : "all"}};
  json.update(if_known(access.is_counted(), {{"bytes", access.bytes}, {"ways", access.ways}}));
  json.update(if_known(access.is_counted(), traffic_json(access.traffic)));
  return json;
}

Json variant_json(const SmemVariant& variant) {
  const InspectedKernel& inspected = variant.inspected;
  const Footprint footprint = inspected.footprint.value_or(Footprint{});
  Json json{{"smem", smem_of(variant)},
            {"status", inspected.breaks_a_limit() ? "pruned" : to_string(inspected.screening.status)},
            {"reason", obstacle(inspected)}};
  const bool built = inspected.footprint.has_value();
  json.update(if_known(built, {{"shared_bytes", footprint.shared_bytes},
                               {"registers", footprint.registers},
                               {"blocks_per_sm", built ? footprint.occupancy().blocks_per_sm : 0},
                               {"ways", variant.ways}}));
  json.update(if_known(built, traffic_json(variant.traffic)));
  json.update(if_known(variant.fetches.ideal > 0,
                       {{"sectors", variant.fetches.sectors}, {"ideal_sectors", variant.fetches.ideal}}));
  return json;
}

Json rule_json(const BrokenRule& rule) {
  return {{"kind", rule.kind == Rule::Kind::limit ? "limit" : "advice"},
          {"reason", rule.reason},
          {"parameter", rule.parameter},
          {"waived", rule.waived}};
}

Json past_json(const PastTrial& past) {
  const Trial& trial = past.trial;
  return {{"gpu", past.target.is_estimate() ? Json() : Json(past.target.gpu)},
          {"status", to_string(trial.status)},
          {"reason", trial.reason},
          {"time_us", trial.timing ? Json(trial.timing->microseconds) : Json()},
          {"compiler", trial.compiler},
          {"stale", past.stale}};
}

Json array_of(const auto& items, auto convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

/// The fields that every command's JSON starts with. A time is this run's if it was timed, else the stored one.
Json common_json(const Inspection& inspection) {
  Key key;
  key.target.arch = inspection.task.gpu.arch;
  key.problem = inspection.task.problem;
  Trial trial{.config = inspection.subject.config};
  if (inspection.stored) std::tie(key, trial) = std::tie(inspection.stored->key, inspection.stored->trial);
  if (inspection.race) {
    key.target = target_of(inspection.task.gpu);
    trial.timing = inspection.race->measurements.front().timing;
  }
  return Json::parse(trial_record(key, trial).json());
}

Json resources_json(const Inspection& inspection) {
  const InspectedKernel& subject = inspection.subject;
  Json json = if_known(subject.footprint.has_value(),
                       footprint_json(subject.footprint.value_or(Footprint{inspection.task.gpu, 1})));
  if (const auto profile = profile_of(subject, inspection.task); profile && !subject.footprint)
    json.update({{"threads", profile->threads}, {"shared_bytes", profile->shared_bytes}});
  return json;
}

}  // namespace

std::string inspection_text(const Inspection& inspection) {
  const InspectedKernel& subject = inspection.subject;
  const Task& task = inspection.task;
  std::string text =
      labelled("config", to_string(subject.config)) + labelled("from", origin_text(inspection)) +
      labelled("shape", fmt::format("{} on {}", to_string(task.problem), to_string(target_of(task.gpu)))) +
      verdict_text(inspection) + resources_text(inspection);
  if (const std::optional<InspectedKernel>& twin = inspection.clean_twin)
    text += labelled("clean twin",
                     fmt::format("with {} it has no local memory", changed_settings(subject.config, twin->config)));
  if (!inspection.accesses.empty()) text += '\n' + accesses_text(inspection.accesses);
  if (!inspection.variants.empty()) text += '\n' + variants_text(inspection);
  if (!inspection.local_memory_causes.empty())
    text += "\nWhere the local memory comes from\n" + inspection.local_memory_causes;
  if (inspection.race) text += '\n' + time_trial_text(*inspection.race, task.gpu);
  return text;
}

std::string inspection_json(const Inspection& inspection) {
  const InspectedKernel& subject = inspection.subject;
  const auto [status, reason] = inspection.verdict();
  const std::optional<InspectedKernel>& twin = inspection.clean_twin;
  Json json = common_json(inspection);
  json.update(resources_json(inspection));
  json.update(
      {{"compiler", subject.compiler.empty() ? Json() : Json(subject.compiler)},
       {"stored", inspection.stored.has_value()},
       {"stale", inspection.stale},
       {"chosen", inspection.chosen},
       {"status", status},
       {"reason", reason},
       {"broken_rules", array_of(subject.broken, rule_json)},
       {"trials", array_of(inspection.past, past_json)},
       {"clean_twin", twin ? Json::parse(Record().add("config", twin->config).json())["config"] : Json()},
       {"local_memory_causes", inspection.local_memory_causes.empty() ? Json() : Json(inspection.local_memory_causes)},
       {"shared_accesses", array_of(inspection.accesses, access_json)},
       {"shared_total", inspection.accesses.empty() ? Json() : traffic_json(total_traffic(inspection.accesses))},
       {"smem_variants", array_of(inspection.variants, variant_json)},
       {"race", inspection.race ? time_trial_json(*inspection.race) : Json()}});
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string emitted(std::string_view form, const Inspection& inspection, Builder& builder) {
  const InspectedKernel& subject = inspection.subject;
  const auto refusal = [&](std::string_view why) {
    return Error(fmt::format("there is no {} to write: {}", form, why));
  };
  if (subject.breaks_a_limit() || (form == "cubin" && subject.kernel.image.empty()))
    throw refusal(inspection.verdict().second);
  if (form == "cubin") {
    const Recipe recipe = read_recipe(subject.kernel.recipe).value_or(Recipe{});
    return subject.kernel.image.substr(
        0, recipe.is_sized() ? static_cast<std::size_t>(recipe.sized_start) : std::string::npos);
  }
  if (!subject.candidate) throw refusal("today's templates don't have the stored config; --emit cubin still works");
  const Task& task = inspection.task;
  if (form == "cuda") return standalone_source(*subject.candidate, task);

  Compiled ptx = builder.compile(ptx_job(*subject.candidate, task.problem.kind(), task.arch())).get().compiled;
  if (ptx.image.empty()) throw refusal(quote(trim(ptx.log)));
  std::erase(ptx.image, '\0');
  return ptx.image;
}

}  // namespace gemmtune

// Writing records to parameters, and reading them from columns.
#include "db/rows.hpp"

#include <algorithm>
#include <cmath>

#include "kernel_templates/family.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune::rows {
namespace {

void require(bool holds, const char* complaint) {
  if (!holds) throw Error(complaint);
}

template <class Described>
std::string columns_of() {
  std::string columns;
  Described::fields([&columns](std::string_view name) {
    // Format 1 named these two before they had any use.
    if (name == "dtype") name = "input_type";
    if (name == "out_dtype") name = "output_type";
    columns += concat(columns.empty() ? "" : ", ", name);
  });
  return columns;
}

void bind_fields(sqlite::Statement& statement, const auto& described) {
  write_fields(described, [&statement](const char* /*name*/, const auto& value) { statement.bind(value); });
}

template <class Described>
Described read_described(sqlite::Statement& row) {
  return read_fields<Described>([&row]<class Value>(const char* /*name*/, const Value& /*like*/) {
    if constexpr (std::is_integral_v<Value>) {
      return row.integer();
    } else {
      return row.text_view();
    }
  });
}

bool is_finite_and_positive(double value) { return std::isfinite(value) && value > 0; }

// One row that can't be read back would fail every later lookup, so it mustn't get in.
void bind_config(sqlite::Statement& statement, const Config& config) {
  const std::string settings = settings_text(config);
  require(!config.family.empty() && parse_config(config.family, settings) == config, "a config is malformed");
  statement.bind(config.family, settings);
}

Config read_config(sqlite::Statement& row) {
  const std::string family = row.text();
  require(!family.empty(), "a config has no family");
  return parse_config(family, row.text_view());
}

/// A family or parameter that today's templates lack may be another version's. But a parameter never loses a value.
void require_known_values(const Config& config, const std::function<std::string()>& owner) {
  const auto family = std::ranges::find(families(), config.family, &Family::name);
  if (family == families().end()) return;
  for (const auto& [name, value] : config.settings) {
    const Parameter* parameter = (*family)->find_parameter(name);
    if (parameter != nullptr && !parameter->read(value))
      throw Error(concat(owner(), " has ", quote(concat(name, '=', value)), ", as no ", config.family, " kernel does"));
  }
}

std::optional<Timing> read_timing(sqlite::Statement& row) {
  if (row.skip_null()) {
    require(row.skip_null() && row.skip_null() && row.skip_null(), "a timing has no time");
    return std::nullopt;
  }
  Timing timing{row.real(), row.real(), row.count(), row.text()};
  require(is_finite_and_positive(timing.microseconds), "a time is not finite and positive");
  require(timing.spread >= 0, "a spread is negative");
  return timing;
}

}  // namespace

std::string key_columns() { return concat("arch, gpu, sm_count, card, ", columns_of<Problem>(), ", template"); }

std::string general_kernel_columns() {
  return concat("arch, ", columns_of<Kind>(),
                ", family, settings, source_hash, registers, kernel_hash, compiler, checked");
}

std::string is_describable() {
  const std::string epilogues = join(all_epilogues(), "', '", [](Epilogue epilogue) { return name_of(epilogue); });
  return concat(
      "input_type IN ('f16', 'bf16') AND output_type IN (input_type, 'f32') AND (batch = 1 OR groups = 0) AND epilogue "
      "IN ('",
      epilogues, "')");
}

std::string spell_out(std::string sql) {
  const std::pair<std::string_view, std::string> lists[] = {
      {"$KIND", columns_of<Kind>()},
      {"$KEY", key_columns()},
      {"$WINNER", "$TRIAL, cublas_ratio, kernel_hash"},
      {"$TRIAL", concat("made_at, ", kTrial)},
      {"$GENERAL", concat(general_kernel_columns(), ", oldest_driver")},
      {"$KERNEL", concat("kernel_hash, ", kKernel)},
      {"$RATES", "arch, gpu, sm_count, clock_mhz, tensor_rate, memory_gb_per_s, l2_rate"},
  };
  for (const auto& [name, columns] : lists) {
    for (auto at = sql.find(name); at != std::string::npos; at = sql.find(name)) sql.replace(at, name.size(), columns);
  }
  return sql;
}

std::string parameters_for(std::string_view columns) {
  return concat('(', join(split(columns, ','), ", ", [](std::string_view) { return '?'; }), ')');
}

void bind(sqlite::Statement& statement, const Key& key) {
  const auto& [target, problem, source_template] = key;
  statement.bind(target.arch, target.gpu, target.sm_count, target.card);
  bind_fields(statement, problem);
  statement.bind(source_template);
}

Key read_key(sqlite::Statement& row) {
  Key key{.target = {row.count(), row.text(), row.count(), row.text()},
          .problem = read_described<Problem>(row),
          .source_template = row.text()};
  require(key.target.arch > 0, "an architecture is 0");
  require(key.target.is_estimate() || key.target.sm_count > 0, "a GPU has no SMs");
  validate(key.problem);
  return key;
}

void bind(sqlite::Statement& statement, const Trial& trial) {
  bind_config(statement, trial.config);
  require(std::min({trial.driver, trial.registers, trial.stack_bytes, trial.spill_bytes}) >= 0, "a count is negative");
  statement.bind(to_string(trial.status), trial.reason, trial.source_hash, trial.compiler, trial.driver,
                 trial.registers, trial.stack_bytes, trial.spill_bytes);
  if (const auto& timing = trial.timing) {
    require(timing->spread >= 0 && timing->samples >= 0, "a timing's spread or samples make no sense");
    statement.bind(timing->microseconds, timing->spread, timing->samples, timing->method);
  } else {
    statement.bind(std::nullopt, std::nullopt, std::nullopt, std::nullopt);
  }
}

Trial read_trial(sqlite::Statement& row, const Target& target) {
  Trial trial{.config = read_config(row), .status = parse_status(row.text_view())};
  for (std::string* text : {&trial.reason, &trial.source_hash, &trial.compiler}) *text = row.text();
  for (int* count : {&trial.driver, &trial.registers, &trial.stack_bytes, &trial.spill_bytes}) *count = row.count();
  trial.timing = read_timing(row);
  require(!target.is_estimate() || !trial.timing, "an estimate has a time");
  return trial;
}

Winner read_winner(sqlite::Statement& row) {
  Winner winner;
  winner.key = read_key(row);
  winner.trial = read_trial(row, winner.key.target);
  if (!row.skip_null()) winner.cublas_ratio = row.real();
  winner.kernel_hash = row.text();
  require(winner.trial.status == Status::ok, "a winner failed its trial");
  require(winner.trial.local_bytes() == 0, "a winner uses local memory");
  require(winner.key.target.is_estimate() || winner.trial.timing, "a winner on a GPU has no time");
  require(is_finite_and_positive(winner.cublas_ratio.value_or(1)), "a ratio is not finite and positive");
  if (winner.key.source_template.empty())
    require_known_values(winner.trial.config, [&] { return "the winner for " + to_string(winner.key.problem); });
  return winner;
}

void bind(sqlite::Statement& statement, const GeneralKernel& general) {
  require(general.arch > 0 && general.registers >= 0, "a general kernel's architecture or registers make no sense");
  statement.bind(general.arch);
  bind_fields(statement, general.kind);
  bind_config(statement, general.config);
  statement.bind(general.source_hash, general.registers, general.kernel_hash, general.compiler,
                 general.checked ? 1 : 0);
}

GeneralKernel read_general_kernel(sqlite::Statement& row) {
  GeneralKernel general{.arch = row.count(),
                        .kind = read_described<Kind>(row),
                        .config = read_config(row),
                        .source_hash = row.text(),
                        .registers = row.count(),
                        .kernel_hash = row.text(),
                        .compiler = row.text(),
                        .checked = row.count() != 0};
  validate(general.kind);
  require_known_values(general.config, [] { return "a general kernel"; });
  return general;
}

void bind(sqlite::Statement& statement, const Kernel& kernel) {
  statement.bind(sqlite::Blob{kernel.image}, kernel.recipe, kernel.oldest_driver);
}

Kernel read_kernel(sqlite::Statement& row) {
  return {.image = row.blob(), .recipe = row.text(), .oldest_driver = row.count()};
}

}  // namespace gemmtune::rows

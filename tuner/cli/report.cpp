// gemmtune report
#include <fmt/core.h>
#include "tuner/cli/subcommand.hpp"
#include "tuner/report/page.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/output.hpp"
#include "tuner/results/output_file.hpp"

namespace gemmtune {
namespace {

struct ReportFlags : SelectionFlags {
  std::string output = "-";
};

std::vector<report::Section> read_sections(const Database& database, const Selection& selection) {
  report::Survey survey;
  for (const Winner& winner : selection.winners(database)) survey.add(winner);
  database.for_each_trial([&](const Key& key, const Trial& trial) {
    if (selection.includes(key, trial.config)) survey.add(key, trial);
  });
  std::vector<report::Section> sections = std::move(survey).finish();
  const std::map<Target, MeasuredRates> rates = database.rates();
  for (report::Section& section : sections) {
    if (rates.contains(section.target)) section.rates = rates.at(section.target);
    for (report::Shape& shape : section.shapes) shape.name = selection.entry_for(shape.problem).name;
  }
  return sections;
}

int run_report(const ReportFlags& line) {
  const Selection selection = read_selection(line);
  const std::filesystem::path path = database_path(line);
  check_output(line, line.output);

  const std::vector<report::Section> sections = read_sections(Database::open_to_read(path), selection);
  if (sections.empty())
    throw Error(fmt::format("nothing to report: no result in {} matches; `gemmtune search` adds some", path.string()));
  const std::string page = report::page(sections, line.families);
  write_output(line.output, page);
  if (line.output != "-") log_info(fmt::format("Wrote {} ({} bytes)", line.output, grouped(std::ssize(page))));
  return 0;
}

}  // namespace

Subcommand report_command() {
  Subcommand command{"report", "Chart the stored results on one self-contained web page",
                     "  gemmtune report -o report.html\n  gemmtune report --arch sm_90 --family mma -o mma.html"};
  ReportFlags& line = command.runs(run_report, false);
  command.takes_output(line.output);
  command.takes_selection(line);
  command.takes_template(line);
  return command;
}

}  // namespace gemmtune

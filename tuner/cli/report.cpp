// gemmtune report
#include "support/text.hpp"
#include "tuner/cli/common.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/cli/output.hpp"
#include "tuner/cli/output_file.hpp"
#include "tuner/report/page.hpp"

namespace gemmtune {
namespace {

std::vector<report::Section> read_sections(const Database& database, const Selection& selection) {
  report::Survey survey;
  for (const Winner& winner : selection.winners(database)) survey.add(winner);
  database.for_each_trial([&](const Key& key, const Trial& trial) {
    if (selection.includes(key, trial.config)) survey.add(key, trial);
  });
  std::vector<report::Section> sections = std::move(survey).finish();
  for (report::Section& section : sections) {
    for (report::Shape& shape : section.shapes) shape.name = selection.entry_for(shape.problem).name;
  }
  return sections;
}

}  // namespace

int run_report(const CommandLine& line) {
  const Selection selection(line);
  const std::filesystem::path path = database_path(line);
  check_output(line, false);

  const std::vector<report::Section> sections = read_sections(Database::open_to_read(path), selection);
  if (sections.empty())
    throw Error(concat("nothing to report: no result in ", path.string(), " matches; `gemmtune search` adds some"));
  const std::string page = report::page(sections, line.families);
  write_output(line.output, page);
  if (line.output != "-") log_info(concat("Wrote ", line.output, " (", grouped(std::ssize(page)), " bytes)"));
  return 0;
}

}  // namespace gemmtune

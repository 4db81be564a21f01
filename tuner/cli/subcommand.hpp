// A command's flags and help as plain data, which main.cpp hands to the parser.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <variant>

#include "tuner/cli/flags.hpp"

namespace gemmtune {

struct Flag {
  enum class Form : std::uint8_t { plain, with_commas, one_value_each, required, rest };
  using Value = std::variant<bool*, int*, unsigned*, std::string*, std::optional<int>*, std::optional<std::string>*,
                             std::vector<std::string>*>;

  std::string name;
  Value value;
  std::string placeholder;
  std::string help;
  Form form = Form::plain;
  std::string needs;  ///< another flag, which was declared before it
  std::optional<std::pair<int, int>> range;
};

class Subcommand {
 public:
  std::string name;
  std::string summary;
  std::string examples;
  std::deque<Flag> flags;
  std::function<int()> run;  ///< returns the exit code

  /// Returns the options that `function` will get, with the common flags declared.
  template <class Options>
  Options& runs(int (*function)(const Options&), bool takes_json = true) {
    const auto options = std::make_shared<Options>();
    run = [function, options] { return function(*options); };
    takes_common_flags(*options, takes_json);
    return *options;
  }

  Flag& option(std::string spelling, Flag::Value value, std::string placeholder, std::string help);
  Flag& flag(std::string spelling, bool& value, std::string help);

  void takes_shapes(WorkloadFlags& line);
  void takes_gpu(SelectionFlags& line, std::string help);
  void takes_device(std::optional<int>& device);
  void takes_output(std::string& output);

  /// The shapes, `--arch` and `--family`.
  void takes_selection(SelectionFlags& line, std::string arch_help = "Only results for this architecture");
  void takes_template(SelectionFlags& line, std::string help = "Only the results of this template, as it is now");
  void takes_narrowing(BuildFlags& line);

 private:
  void takes_common_flags(CommonFlags& line, bool takes_json);
};

// Each has a file of its own.
Subcommand search_command();
Subcommand exec_command();
Subcommand show_command();
Subcommand lookup_command();
Subcommand bench_command();
Subcommand verify_command();
Subcommand export_command();
Subcommand shapes_command();
Subcommand merge_command();
Subcommand inspect_command();
Subcommand report_command();

}  // namespace gemmtune

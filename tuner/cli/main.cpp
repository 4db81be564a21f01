// The command line: its parser, and the one place where errors become exit codes.
#include <CLI/CLI.hpp>

#include <fmt/core.h>
#include "db/sqlite.hpp"
#include "support/text.hpp"
#include "tuner/cli/machine.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/process/interrupt.hpp"
#include "tuner/results/console.hpp"

namespace gemmtune {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

void declare(CLI::App& command, const Flag& flag) {
  CLI::Option* option = std::visit(
      [&]<class Value>(Value* value) {
        if constexpr (std::is_same_v<Value, bool>) {
          return command.add_flag(flag.name, *value, flag.help);
        } else {
          return command.add_option(flag.name, *value, flag.help);
        }
      },
      flag.value);
  option->option_text(flag.placeholder);
  if (!flag.needs.empty()) option->needs(flag.needs);
  if (flag.range) option->check(CLI::Range(flag.range->first, flag.range->second));
  if (flag.form == Flag::Form::with_commas) option->delimiter(',');
  if (flag.form == Flag::Form::one_value_each) option->allow_extra_args(false);
  if (flag.form == Flag::Form::required) option->required();
}

void declare(CLI::App& app, const Subcommand& subcommand, int& exit_code) {
  CLI::App& command = *app.add_subcommand(subcommand.name, subcommand.summary);
  command.footer("Examples:\n" + subcommand.examples);
  for (const Flag& flag : subcommand.flags) declare(command, flag);
  command.add_flag_callback("-q,--quiet", [] { set_quiet(true); }, "Log only warnings and errors");
  command.callback([&exit_code, run = subcommand.run] { exit_code = run(); });
}

/// Gives a flag of the form `rest` its words as they are, where the parser would take some for flags or lists. They
/// start after `--`, or else at the first that is no flag, nor a flag's value. Returns how many are left to parse.
int set_rest_aside(const Subcommand& command, int argc, char** argv) {
  const auto rest = std::ranges::find(command.flags, Flag::Form::rest, &Flag::form);
  if (rest == command.flags.end() || argc < 2 || command.name != argv[1]) return argc;
  int end = 2;
  while (end < argc && argv[end][0] == '-' && argv[end] != std::string_view("--")) {
    const auto flag = std::ranges::find(command.flags, argv[end], &Flag::name);
    end += flag == command.flags.end() || std::holds_alternative<bool*>(flag->value) ? 1 : 2;
  }
  if (end >= argc) return argc;
  std::get<std::vector<std::string>*>(rest->value)->assign(argv + end + (argv[end][0] == '-' ? 1 : 0), argv + argc);
  return end;
}

int run(int argc, char** argv) {
  if (argc == 4 && std::string_view(argv[1]) == "--worker") return run_worker(argv[2], argv[3]);

  sqlite::outwait_all_locks([](const std::filesystem::path& path, bool is_news) {
    if (is_news) log_warning(fmt::format("waiting for another process, which has locked {}", path.string()));
    InterruptsHeld::give_way();  // nothing is written to the file until the lock is had
  });
  CLI::App app("gemmtune finds the fastest fp16 or bf16 GEMM kernel for your shapes on your NVIDIA GPU.", "gemmtune");
  app.set_version_flag("--version", "gemmtune " GEMMTUNE_VERSION);
  app.footer("`gemmtune COMMAND --help` has more. Exit codes: 0 done, 1 failed, 2 bad usage or input.");
  app.get_formatter()->column_width(32);
  app.require_subcommand(0, 1);
  int exit_code = 0;
  for (const auto command : {search_command, exec_command, show_command, lookup_command, bench_command, verify_command,
                             export_command, shapes_command, merge_command, inspect_command, report_command}) {
    const Subcommand subcommand = command();
    declare(app, subcommand, exit_code);
    argc = set_rest_aside(subcommand, argc, argv);
  }
  const std::string commands =
      join(app.get_subcommands({}), ", ", [](const CLI::App* command) { return command->get_name(); });
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty())
      throw InputError(fmt::format("{}; start with a command: {}", error.what(), commands));
    throw InputError(
        fmt::format("{}; see `gemmtune {} --help`", error.what(), app.get_subcommands().front()->get_name()));
  }
  if (app.get_subcommands().empty())
    throw InputError(fmt::format("name a command: {}; --help describes them", commands));
  return exit_code;
}

}  // namespace
}  // namespace gemmtune

int main(int argc, char** argv) {
  try {
    return gemmtune::run(argc, argv);
  } catch (const gemmtune::InputError& error) {
    gemmtune::log_error(error.what());
    return gemmtune::kBadInput;
  } catch (const std::exception& error) {
    gemmtune::log_error(error.what());
    return gemmtune::kFailed;
  }
}

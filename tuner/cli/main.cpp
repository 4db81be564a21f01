// The command line: its commands, flags and help, and the one place where errors become exit codes.
#include <CLI/CLI.hpp>

#include "db/sqlite.hpp"
#include "support/text.hpp"
#include "tuner/cli/commands.hpp"
#include "tuner/cli/common.hpp"
#include "tuner/cli/console.hpp"
#include "tuner/process/interrupt.hpp"

namespace gemmtune {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

std::string parameters_help() {
  std::string text = "Parameters for --set:";
  for (const Family* family : families()) {
    text += concat("\n\n  ", family->name(), ", where ", family->tile_owner(), " computes TM x TN");
    for (const Parameter& parameter : family->parameters()) {
      text += concat("\n    ", parameter.name, std::string(11 - parameter.name.size(), ' '), parameter.meaning, ": ",
                     join(parameter.values, " ", [&](int value) { return parameter.spell(value); }));
    }
  }
  return text;
}

/// One subcommand, and the flags that it shares with others.
class Subcommand {
 public:
  Subcommand(CLI::App& app, CommandLine& line, const std::string& name, const std::string& summary,
             const std::string& examples)
      : command_(app.add_subcommand(name, summary)), line_(line) {
    command_->footer("Examples:\n" + examples);
    option("--db", line.db, "FILE", "The database [$GEMMTUNE_DB, else ~/.local/share/gemmtune/gemmtune.db]");
    option("--nvrtc", line.nvrtc, "PATH", "The libnvrtc.so to compile with [$GEMMTUNE_NVRTC]");
    flag("--json", line.json, "Print the results as JSON");
    flag("-q,--quiet", line.quiet, "Log only warnings and errors");
  }

  template <class T>
  CLI::Option* option(const std::string& name, T& value, const std::string& kind, const std::string& help) {
    return command_->add_option(name, value, help)->option_text(kind);
  }

  void flag(const std::string& name, bool& value, const std::string& help) { command_->add_flag(name, value, help); }

  /// For a command whose output is not a list of results.
  void takes_no_json() { command_->remove_option(command_->get_option("--json")); }

  void takes_shapes() {
    option("--shape", line_.shapes, "MxNxK[:LAYOUT]",
           "A row-major problem, as in 16x4096x4096:nt, or a range of M, as in 1..4096x6144x4096:nt; may be repeated");
    option("--shapes", line_.shape_files, "FILE", "A table, a TunableOp file or a cuBLASLt log; - is standard input");
    option("--layout", line_.layout, "nn|nt|tn|tt", "For shapes that name none [nn]");
    flag("--column-major", line_.column_major, "Tables hold BLAS arguments");
    flag("--any-type", line_.any_type, "Take the shapes of bf16, fp8 and other calls as fp16 ones");
    CLI::Option* model = option("--model", line_.model, "FILE", "The linear layers of a Hugging Face config.json");
    option("--tokens", line_.tokens, "N,N|A..B", "The model's rows at once, as in 1,16,2048 or 1..4096")
        ->delimiter(',')
        ->needs(model);
    option("--tp", line_.tensor_parallel, "N", "The model is split over this many GPUs [1]")->needs(model);
    command_->add_flag("--training", line_.training, "Add each layer's two gradient GEMMs")
        ->needs(model)
        ->option_text(" ");
    option("--accumulate", line_.accumulate, "f32|f16", "The type of the sums [f32]");
  }

  void takes_arch(const std::string& help) { option("--arch", line_.arch, "sm_XX", help); }
  void takes_device() { option("--device", line_.device, "N", "The GPU to use [the first]"); }

  void takes_devices() {
    const auto read = [&line = line_](const std::string& word) {
      line.all_devices = word == "all";
      if (int index = 0; CLI::detail::lexical_cast(word, index)) line.device = index;
      if (!line.all_devices && !line.device) throw CLI::ValidationError("--device", "give a number, or all");
    };
    command_->add_option_function<std::string>("--device", read, "The GPU to use, or all of them [the first]")
        ->option_text("N|all");
  }

  void takes_families() {
    option("--family", line_.families, "NAME", "Only these kernel families: " + join(families(), ", ", &Family::name))
        ->delimiter(',');
  }

  /// Returns `--template`, for flags that need it.
  CLI::Option* takes_template(const std::string& help) {
    CLI::Option* file = option("--template", line_.source_template, "FILE", help);
    option("--kernel", line_.kernel, "NAME", "Which of the template's kernels, if it has several")->needs(file);
    option("-I", line_.include_folders, "DIR", "Where the template's headers are, if not beside it")
        ->allow_extra_args(false)
        ->needs(file);
    return file;
  }

  void takes_narrowing() {
    option("--set", line_.sets, "NAME=V,V", "Only these values of a parameter; `search --help` lists them");
    option("--max-smem", line_.max_smem, "SIZE", "Only kernels that fit this much shared memory, as in 99KiB");
  }

  void runs(int (*run)(const CommandLine&), int& exit_code) {
    command_->callback([run, &line = line_, &exit_code] {
      set_quiet(line.quiet);
      exit_code = run(line);
    });
  }

 private:
  CLI::App* command_;
  CommandLine& line_;
};

void declare_commands(CLI::App& app, CommandLine& line, int& exit_code) {
  Subcommand search(app, line, "search", "Find and store the fastest kernel for each shape",
                    "  gemmtune search --shape 4096x4096x4096 --shape 16x4096x4096:nt\n"
                    "  gemmtune search --shape 1..4096x6144x4096:nt\n"
                    "  gemmtune search --arch sm_86 --shapes shapes.csv\n"
                    "  gemmtune search --family mma --set BM=64,128 --set SMEM=pad,swizzle\n"
                    "  gemmtune search --template my.cu --set BM=64,128 --set TM=4,8\n\n" +
                        parameters_help());
  search.takes_shapes();
  search.takes_arch("Tune for this architecture; without such a GPU, store estimates");
  search.takes_devices();
  search.takes_families();
  search.takes_narrowing();
  CLI::Option* own = search.takes_template("Tune the kernel in this CUDA file, over every combination of --set");
  search.option("--block", line.block, "X,Y,Z", "The template's block, in C++ [BN/TN, BM/TM]")->needs(own);
  search.option("--grid", line.grid, "X,Y,Z", "Its grid, in C++ that may use M, N and K [N/BN, M/BM, rounded up]")
      ->needs(own);
  search.option("--smem", line.smem, "BYTES", "Its dynamic shared memory, in C++ [0]")->needs(own);
  search.option("--strategy", line.strategy, "guided|exhaustive",
                "The model's favourites and their neighbours, or all [guided]");
  search.option("--budget", line.budget, "TIME", "Finish within this time, as in 30s; every shape still gets a winner");
  search.option("--shard", line.shard, "I/N",
                "Only the Ith of N shares of the shapes, counted from 1; `merge` joins them");
  search.flag("--compile-only", line.compile_only,
              "Fill the cache with what a search is likely to try, and store nothing");
  search.flag("--require-gpu", line.require_gpu, "Fail rather than store estimates");
  search.flag("--retune", line.retune, "Search anew, even where the same search has finished");
  search.runs(run_search, exit_code);

  Subcommand show(app, line, "show", "List the stored winners",
                  "  gemmtune show\n  gemmtune show --trials --shape 4096x4096x4096 --json");
  show.takes_shapes();
  show.takes_arch("Only results for this architecture");
  show.takes_families();
  show.takes_template("Only the results of this template, as it is now");
  show.flag("--trials", line.trials, "List every candidate, and what became of it");
  show.runs(run_show, exit_code);

  Subcommand lookup(
      app, line, "lookup", "Say which kernel the library would run for a shape, and why",
      "  gemmtune lookup --shape 16x4096x4096:nt\n  gemmtune lookup --shape 4096x4096x4096 --arch sm_86 --json");
  lookup.takes_shapes();
  lookup.takes_arch("For this architecture, even without such a GPU");
  lookup.takes_device();
  lookup.flag("--never-compile", line.never_compile, "As for a handle that uses stored kernels alone");
  lookup.runs(run_lookup, exit_code);

  Subcommand bench(app, line, "bench", "Race the library's kernels, tuned or not, against cuBLAS or another database's",
                   "  gemmtune bench\n  gemmtune bench --shapes benchmarks/suite.csv --back-to-back\n"
                   "  gemmtune bench --shape 1000x6144x4096:nt --db range.db --against exact.db");
  bench.takes_shapes();
  bench.takes_arch("Use a GPU of this architecture");
  bench.takes_device();
  bench.takes_families();
  bench.takes_template("Only the results of this template, as it is now");
  bench.option("--rounds", line.rounds, "N", "Turns that each contender gets [24]")->check(CLI::Range(2, 1000));
  bench.flag("--back-to-back", line.back_to_back, "Leave out the empty kernel that runs before each call");
  bench.option("--against", line.against, "FILE", "Race this database's kernels too, in place of the best of cuBLASLt");
  bench.runs(run_bench, exit_code);

  Subcommand verify(app, line, "verify", "Check stored or random kernels on awkward problems",
                    "  gemmtune verify\n  gemmtune verify --samples 100 --arch sm_75");
  verify.takes_shapes();
  verify.takes_arch("Kernels for this architecture; an older one's run through PTX");
  verify.takes_device();
  verify.takes_families();
  verify.takes_template("Only the results of this template, as it is now");
  verify.option("--samples", line.samples, "N", "Check N random configs, not the stored winners")
      ->check(CLI::Range(1, 100'000));
  verify.takes_narrowing();
  verify.option("--seed", line.seed, "N", "For the random configs and problems [1]");
  verify.runs(run_verify, exit_code);

  Subcommand exporter(app, line, "export",
                      "Write the winners as a header: constexpr configs, or the kernels themselves",
                      "  gemmtune export -o configs.hpp\n"
                      "  gemmtune export --with-kernels --require-measured -o kernels.hpp\n"
                      "  gemmtune export --defines --shape 4096x4096x4096 --arch sm_86\n"
                      "  gemmtune export --template my.cu -o tuned.cu");
  exporter.takes_no_json();
  exporter.option("-o,--output", line.output, "FILE", "Where to write it [standard output]");
  exporter.takes_shapes();
  exporter.takes_arch("Only results for this architecture");
  exporter.option("--gpu", line.gpu, "NAME", "Only results measured on the GPU of this name, as `show` prints it");
  exporter.takes_families();
  exporter.takes_template("Write this template back with its winner's values");
  exporter.flag("--require-measured", line.require_measured,
                "Fail rather than export an estimate or leave out a shape");
  exporter.option("--namespace", line.name_space, "NAME", "The header's namespace [gemmtune_export]");
  exporter.flag("--with-kernels", line.with_kernels, "Embed the cubins, and code that runs them with the driver alone");
  exporter.flag("--defines", line.defines, "Write one shape's config as macros");
  exporter.runs(run_export, exit_code);
}

void declare_file_commands(CLI::App& app, CommandLine& line, int& exit_code) {
  Subcommand shapes(app, line, "shapes", "Print a workload as it is read",
                    "  gemmtune shapes cublaslt.log\n  gemmtune shapes --model config.json --tokens 1,16,2048 --tp 8");
  shapes.option("files", line.inputs, "FILE...", "As for --shapes");
  shapes.takes_shapes();
  shapes.runs(run_shapes, exit_code);

  Subcommand merge(app, line, "merge", "Add the results of other databases to one",
                   "  gemmtune merge --db all.db shard-*.db");
  merge.option("files", line.inputs, "FILE...", "The databases to read; they aren't changed")->required();
  merge.runs(run_merge, exit_code);
}

int run_inspect(const CommandLine& line) {
  if (line.source_template) return run_inspect_template(line);
  return line.source_file ? run_inspect_file(line) : run_inspect_config(line);
}

void declare_explaining_commands(CLI::App& app, CommandLine& line, int& exit_code) {
  Subcommand inspect(app, line, "inspect", "Explain a config, or the kernels in a CUDA file; exit 1 on local memory",
                     "  gemmtune inspect my.cu --arch sm_86 -I include -D BM=64\n"
                     "  gemmtune inspect --shape 4096x4096x4096\n"
                     "  gemmtune inspect --arch sm_86 --family mma --set SMEM=pad --emit cuda -o kernel.cu\n"
                     "  gemmtune inspect --family simt --set UNROLL=1 --time\n"
                     "  gemmtune inspect --template my.cu --set TM=8 --time");
  inspect.option("file", line.source_file, "FILE", "A CUDA file, which is compiled but never run; - is standard input");
  inspect.takes_arch("For this architecture, even without such a GPU");
  inspect.takes_device();
  CLI::Option* own = inspect.option("--template", line.source_template, "FILE",
                                    "One config of this GEMM kernel, as `search --template` would build it");
  inspect.option("--kernel", line.kernel, "NAME", "Only this kernel of the file");
  inspect.option("-I", line.include_folders, "DIR", "Look for the file's headers here too")->allow_extra_args(false);
  inspect.option("-D", line.macros, "NAME[=V]", "Define a macro for the file")->allow_extra_args(false);
  inspect.option("--block", line.block, "X[,Y[,Z]]", "The threads in a block");
  inspect.option("--grid", line.grid, "X[,Y[,Z]]", "The blocks in a template's grid")->needs(own);
  inspect.option("--smem", line.smem, "BYTES", "The dynamic shared memory of a block [0]");
  inspect.option("--nvcc", line.nvcc, "PATH", "The nvcc to compile the file with");
  inspect.takes_shapes();
  inspect.takes_families();
  inspect.takes_narrowing();
  inspect.option("--emit", line.emit, "cuda|ptx|cubin", "Write the config's kernel out");
  inspect.option("-o,--output", line.output, "FILE", "Where --emit writes [standard output]");
  inspect.flag("--time", line.time, "Time the config on a GPU, even if it was rejected; nothing is stored");
  inspect.runs(run_inspect, exit_code);

  Subcommand report(app, line, "report", "Chart the stored results on one self-contained web page",
                    "  gemmtune report -o report.html\n  gemmtune report --arch sm_90 --family mma -o mma.html");
  report.takes_no_json();
  report.option("-o,--output", line.output, "FILE", "Where to write it [standard output]");
  report.takes_shapes();
  report.takes_arch("Only results for this architecture");
  report.takes_families();
  report.takes_template("Only the results of this template, as it is now");
  report.runs(run_report, exit_code);
}

int run(int argc, char** argv) {
  if (argc == 4 && std::string_view(argv[1]) == "--worker") return run_worker(argv[2], argv[3]);

  sqlite::outwait_all_locks([](const std::filesystem::path& path, bool is_news) {
    if (is_news) log_warning(concat("waiting for another process, which has locked ", path.string()));
    InterruptsHeld::give_way();  // nothing is written to the file until the lock is had
  });
  CLI::App app("gemmtune finds the fastest fp16 GEMM kernel for your shapes on your NVIDIA GPU.", "gemmtune");
  app.set_version_flag("--version", "gemmtune " GEMMTUNE_VERSION);
  app.footer("`gemmtune COMMAND --help` has more. Exit codes: 0 done, 1 failed, 2 bad usage or input.");
  app.get_formatter()->column_width(32);
  app.require_subcommand(0, 1);
  CommandLine line;
  int exit_code = 0;
  declare_commands(app, line, exit_code);
  declare_file_commands(app, line, exit_code);
  declare_explaining_commands(app, line, exit_code);

  const std::string commands =
      join(app.get_subcommands({}), ", ", [](const CLI::App* command) { return command->get_name(); });
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty()) throw InputError(concat(error.what(), "; start with a command: ", commands));
    throw InputError(concat(error.what(), "; see `gemmtune ", app.get_subcommands().front()->get_name(), " --help`"));
  }
  if (app.get_subcommands().empty()) throw InputError(concat("name a command: ", commands, "; --help describes them"));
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

// gemmtune exec
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include <fmt/core.h>
#include "support/environment.hpp"
#include "support/text.hpp"
#include "tuner/cli/searching.hpp"
#include "tuner/cli/subcommand.hpp"
#include "tuner/inspect/file/user_file.hpp"
#include "tuner/results/console.hpp"

namespace gemmtune {
namespace {

/// Programs whose N or K changes at every step make thousands of problems.
constexpr const char* kUsualBudget = "10m";

struct ExecFlags : SearchFlags {
  std::vector<std::string> command;
  bool tune = false;
};

std::filesystem::path drop_in_path() {
  const std::filesystem::path prefix = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  for (const char* folder : {"lib", GEMMTUNE_LIBRARY_FOLDER}) {
    std::filesystem::path path = prefix / folder / "libgemmtune_cublas.so";
    if (!std::filesystem::exists(path)) continue;
    if (path.string().find_first_of(" :") == std::string::npos) return path;
    throw InputError(fmt::format("LD_PRELOAD can't name {}, for its space or colon; install gemmtune elsewhere",
                                 quote(path.string())));
  }
  throw Error(fmt::format("libgemmtune_cublas.so is missing from {}", (prefix / "lib").string()));
}

/// Becomes the program, or exits as a shell does if it can't.
[[noreturn]] void become_program(const ExecFlags& line, const std::filesystem::path& drop_in) {
  constexpr int kNotFound = 127;
  constexpr int kNotRunnable = 126;
  const std::optional<std::string> preloaded = environment_variable("LD_PRELOAD");
  setenv("LD_PRELOAD", ((preloaded ? *preloaded + ':' : "") + drop_in.string()).c_str(), 1);
  if (line.db) setenv("GEMMTUNE_DB", std::filesystem::absolute(database_path(line)).c_str(), 1);
  if (line.nvrtc) setenv("GEMMTUNE_NVRTC", line.nvrtc->c_str(), 1);
  if (line.invariant) setenv("GEMMTUNE_INVARIANT", "1", 1);
  if (is_quiet()) setenv("GEMMTUNE_QUIET", "1", 1);
  std::vector<std::string> words = line.command;
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments[0], arguments.data());
  const int error = errno;
  log_error(fmt::format("can't run {}: {}", quote(words[0]), std::strerror(error)));
  _exit(error == ENOENT ? kNotFound : kNotRunnable);
}

/// The terminal's own signals reach the program anyway; but of a hangup, it tells only the session's leader.
bool is_to_pass_on(const siginfo_t& signal) {
  if (signal.si_signo == SIGHUP && getsid(0) == getpid()) return true;
  return signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL;
}

/// Runs the program to its end, and returns its wait status. Signals that are sent to this process go on to it.
int run_recorded(const ExecFlags& line, const std::filesystem::path& drop_in, const std::string& recording) {
  sigset_t awaited;
  sigset_t before;
  sigfillset(&awaited);
  for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&awaited, number);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // to know whether any of its processes outlives it
  const pid_t child = fork();
  if (child < 0) throw Error(fmt::format("can't start a process: {}", std::strerror(errno)));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    setenv("GEMMTUNE_RECORD", recording.c_str(), 1);
    become_program(line, drop_in);
  }
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) != child;) {
    siginfo_t signal{};
    if (ended <= 0 && sigwaitinfo(&awaited, &signal) > 0 && is_to_pass_on(signal)) kill(child, signal.si_signo);
  }
  std::signal(SIGPIPE, SIG_IGN);  // the Ctrl-C that ended the program may have ended the reader of its output too
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return status;
}

bool has_living_children() {
  pid_t ended = 1;
  while (ended > 0) ended = waitpid(-1, nullptr, WNOHANG);
  return ended == 0;
}

std::string new_recording() {
  std::string path = std::filesystem::absolute(environment_variable("TMPDIR").value_or("/tmp")) / "gemmtune-XXXXXX.csv";
  const int file = mkstemps(path.data(), 4);
  if (file < 0) throw Error(fmt::format("can't make {}: {}", quote(path), std::strerror(errno)));
  close(file);
  return path;
}

/// Whether nothing in it is left to tune. Standard output and the exit status stay the program's.
bool tune_recording(SearchFlags line, const std::string& recording) try {
  if (std::ranges::count(whole_file(recording), '\n') < 2) {
    log_warning("the program made no call that gemmtune could take, so there is nothing to tune");
    return true;
  }
  log_info(fmt::format("The program's calls stay in {} until they are tuned", recording));
  line.shape_files = {recording};
  line.require_gpu = line.ranges = true;
  line.budget = line.budget.value_or(kUsualBudget);
  line.against_lt = !line.invariant;
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return run_search(line) == 0;
} catch (const std::exception& error) {
  log_error(fmt::format("the program's calls weren't tuned: {}", error.what()));
  return false;
}

/// The recording goes only once it is tuned, and no process could add to it.
void tune_and_tidy(const ExecFlags& line, const std::string& recording) {
  const bool is_tuned = tune_recording(line, recording);
  if (is_tuned && !has_living_children()) {
    std::remove(recording.c_str());
    return;
  }
  log_warning(fmt::format("{}; to tune what is left, run `gemmtune search --ranges --against-lt --shapes {}`{}",
                          is_tuned ? "some of the program's processes are still running" : "not all is tuned",
                          recording, line.db || line.device ? " with the same --db and --device" : ""));
}

/// What would stop the search is better known before the program has run.
void vet_tuning(SearchFlags line) {
  read_search_limits(line);
  line.require_gpu = true;
  Machine machine;
  find_devices(line, machine, {});
  database_to_write(line);
}

int run_exec(const ExecFlags& line) {
  if (line.command.empty()) throw InputError("name a program, as in `gemmtune exec -- python3 model.py`");
  const std::filesystem::path drop_in = drop_in_path();
  if (!line.tune && line.db && !std::filesystem::exists(database_path(line)))
    log_warning(fmt::format("there is no database {}, so nothing is tuned", quote(*line.db)));
  if (!line.tune) become_program(line, drop_in);

  vet_tuning(line);
  const std::string recording = new_recording();
  const int status = run_recorded(line, drop_in, recording);
  tune_and_tidy(line, recording);
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  std::fflush(nullptr);
  prctl(PR_SET_DUMPABLE, 0);  // or its core would replace the program's
  std::signal(WTERMSIG(status), SIG_DFL);
  std::raise(WTERMSIG(status));
  return 1;
}

}  // namespace

Subcommand exec_command() {
  Subcommand command{"exec", "Run a CUDA program, taking the cuBLAS calls on which gemmtune is faster",
                     "  gemmtune exec --tune -- python3 model.py\n"
                     "  gemmtune exec -- python3 model.py\n"};
  ExecFlags& line = command.runs(run_exec, false);
  command.flag("--tune", line.tune, "Record its calls and tune them once it ends, for the next run");
  command.flag("--invariant", line.invariant, "Take every call, so that a row has the same bits in any batch");
  command.option("--budget", &line.budget, "TIME", "How long tuning may take, as in 90s [10m]").needs = "--tune";
  command.option("--device", &line.device, "N|all", "The GPU to tune on [the first]").needs = "--tune";
  command.option("program", &line.command, "-- PROGRAM ARGS...", "What to run").form = Flag::Form::rest;
  return command;
}

}  // namespace gemmtune

#include "tuner/inspect/file/temp_dir.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

#include <fmt/core.h>
#include "support/environment.hpp"
#include "support/text.hpp"
#include "tuner/inspect/file/user_file.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLog = "gemmtune.log";

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// As the leader of a new process group.
pid_t spawn_in(const fs::path& folder, Command command, const sigset_t& blocked) {
  std::vector<std::string> variables{"TMPDIR=" + folder.string()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.emplace_back(*variable);
  }

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addchdir_np(&files, folder.c_str());
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, kLog, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &blocked);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, command[0].c_str(), &files, &attributes, null_terminated(command).data(),
                                null_terminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw InputError(fmt::format("can't run {}: {}", quote(command[0]), std::strerror(error)));
  return pid;
}

}  // namespace

TempDir::TempDir() {
  const fs::path parent = fs::absolute(environment_variable("TMPDIR").value_or("/tmp"));
  sigemptyset(&held_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&held_, number);  // as it is under nohup
  }
  pthread_sigmask(SIG_BLOCK, &held_, &held_before_);

  std::string name = parent / "gemmtune-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    const std::string why = std::strerror(errno);
    pthread_sigmask(SIG_SETMASK, &held_before_, nullptr);
    throw InputError(fmt::format("can't make a folder in {}: {}; set TMPDIR to another", quote(parent.string()), why));
  }
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  pthread_sigmask(SIG_SETMASK, &held_before_, nullptr);
}

void TempDir::write(const fs::path& name, std::string_view text) const {
  fs::create_directories((path_ / name).parent_path());
  if (!(std::ofstream(path_ / name, std::ios::binary) << text << std::flush))
    throw InputError(fmt::format("can't write in {}; set TMPDIR to another folder", quote(path_.string())));
}

TempDir::Outcome TempDir::run(const Command& command, Seconds patience) const {
  constexpr timespec kTick{0, 5'000'000};
  const pid_t pid = spawn_in(path_, command, held_before_);
  const auto deadline = Clock::now() + patience;
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    const int interrupt = sigtimedwait(&held_, nullptr, &kTick);
    if (interrupt < 0 && Clock::now() < deadline) continue;
    kill(-pid, SIGKILL);
    waitpid(pid, &status, 0);
    if (interrupt < 0) throw DeadlineMissed(fmt::format("it didn't finish in {} s", std::lround(patience.count())));
    std::raise(interrupt);  // to be taken once the folder is gone
    throw Error("interrupted");
  }
  return {status == 0, whole_file(path_ / kLog)};
}

}  // namespace gemmtune

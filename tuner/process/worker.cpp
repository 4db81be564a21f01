#include "tuner/process/worker.hpp"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/core.h>
#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>

namespace gemmtune {
namespace {

constexpr int kWorkerSocket = 3;

/// Returns an error number, or 0.
int spawn(Command command, int socket, pid_t& pid) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kWorkerSocket);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);  // standard output is for results

  // In a process group of its own it is spared the terminal's Ctrl-C, which would look like a candidate's crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  const int error = posix_spawn(&pid, arguments[0], &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

const Channel& Worker::start() {
  int sockets[2];
  int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 ? 0 : errno;
  if (error == 0) {
    error = spawn(command_, sockets[1], pid_);
    close(sockets[1]);
    if (error == 0) return channel_.emplace(sockets[0]);
    close(sockets[0]);
  }
  throw Error(fmt::format("can't start a worker process: {}", std::strerror(error)));
}

Message Worker::ask(const Message& request, Seconds patience) {
  const Channel& channel = channel_ ? *channel_ : start();
  const auto deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(patience, Seconds(1e6)));
  try {
    channel.send(request, deadline);
    return channel.receive(deadline);
  } catch (const ChannelClosed&) {
    throw WorkerDied("the worker " + stop());
  } catch (const DeadlineMissed&) {
    stop();
    throw DeadlineMissed(fmt::format("it didn't finish in {} s", std::lround(std::ceil(patience.count()))));
  }
}

std::string Worker::stop() {
  if (!channel_) return "wasn't running";
  kill(pid_, SIGKILL);
  channel_.reset();
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) return fmt::format("ended on a signal: {}", strsignal(WTERMSIG(status)));
  return fmt::format("exited with status {}", WEXITSTATUS(status));
}

void serve(const std::function<Message(const Message&)>& answer) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // a worker stuck in a kernel must not outlive its parent
  const Channel channel(kWorkerSocket);
  try {
    while (true) channel.send(answer(channel.receive()));
  } catch (const ChannelClosed&) {
    return;
  }
}

}  // namespace gemmtune

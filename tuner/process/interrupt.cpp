#include "tuner/process/interrupt.hpp"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <string_view>

namespace gemmtune {
namespace {

constexpr int kInterrupts[] = {SIGINT, SIGTERM};
std::string_view last_words;
std::atomic<int> holders = 0;
std::atomic<bool> dying = false;
thread_local InterruptsHeld* held_by_thread = nullptr;

extern "C" void on_interrupt(int number) {
  dying = true;
  while (holders > 0) poll(nullptr, 0, 1);  // other threads are in their transactions
  [[maybe_unused]] const auto written = write(STDERR_FILENO, last_words.data(), last_words.size());
  // Dying of the signal, rather than exiting, tells a calling shell to stop too.
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void exit_on_interrupt(const char* farewell) {
  last_words = farewell;
  for (const int number : kInterrupts) std::signal(number, on_interrupt);
}

InterruptsHeld::InterruptsHeld() {
  hold();
  held_by_thread = this;
}

InterruptsHeld::~InterruptsHeld() {
  held_by_thread = nullptr;
  release();
}

void InterruptsHeld::give_way() {
  if (held_by_thread == nullptr) return;
  held_by_thread->release();
  held_by_thread->hold();
}

void InterruptsHeld::hold() {
  sigset_t held;
  sigemptyset(&held);
  for (const int number : kInterrupts) sigaddset(&held, number);
  pthread_sigmask(SIG_BLOCK, &held, &before_);
  ++holders;
  if (!dying) return;
  --holders;
  while (true) pause();
}

void InterruptsHeld::release() const {
  --holders;
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

}  // namespace gemmtune

#include "runtime/library/fork_guard.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace gemmtune {
namespace {

// Counters rather than a shared mutex, which a child couldn't unlock, and which busy threads could keep from a fork.
std::atomic<int> guarded_threads = 0;
std::atomic<int> waiting_forks = 0;
thread_local int guards_of_thread = 0;

void wait_until_zero(const std::atomic<int>& count) {
  while (count != 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

// The driver itself may fork inside a guard, to run a helper program. That fork mustn't wait for its own thread.
void before_fork() {
  if (guards_of_thread > 0) return;
  ++waiting_forks;
  wait_until_zero(guarded_threads);
}

void after_fork_in_parent() {
  if (guards_of_thread == 0) --waiting_forks;
}

void after_fork_in_child() {
  guarded_threads = guards_of_thread > 0 ? 1 : 0;
  waiting_forks = 0;
}

[[gnu::constructor]] void watch_for_forks() { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

}  // namespace

ForkGuard::ForkGuard() {
  if (guards_of_thread++ > 0) return;
  for (++guarded_threads; waiting_forks != 0; ++guarded_threads) {
    --guarded_threads;
    wait_until_zero(waiting_forks);
  }
}

ForkGuard::~ForkGuard() {
  if (--guards_of_thread == 0) --guarded_threads;
}

}  // namespace gemmtune

// Ctrl-C and `kill` end the program at once, except in the middle of a database transaction.
#pragma once

#include <csignal>

namespace gemmtune {

/// From now on an interrupt prints `farewell`, which must be a literal, and exits.
void exit_on_interrupt(const char* farewell);

/// While one lives, in any thread, an interrupt waits; threads that are started meanwhile never take one. They don't
/// nest. A transaction cut short would be undone by the next writer, but until then it locks read-only users out.
class InterruptsHeld {
 public:
  InterruptsHeld();
  InterruptsHeld(const InterruptsHeld&) = delete;
  InterruptsHeld& operator=(const InterruptsHeld&) = delete;
  ~InterruptsHeld();

  /// Lets a waiting interrupt end the program now, as far as this thread is concerned.
  static void give_way();

 private:
  void hold();
  void release() const;

  sigset_t before_{};
};

}  // namespace gemmtune

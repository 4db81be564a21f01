// Parts of a test that need a process of their own.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "tests/db/samples.hpp"

namespace gemmtune::test {

/// Runs `body` in a new process, which exits with 0 if that threw nothing and met its expectations.
class Child {
 public:
  explicit Child(const Action& body) {
    std::fflush(nullptr);
    id_ = fork();
    if (id_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (id_ > 0) return;
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }

  [[nodiscard]] bool succeeds() const { return wait() == 0; }
  [[nodiscard]] bool is_killed() const { return testing::KilledBySignal(SIGKILL)(wait()); }

 private:
  [[nodiscard]] int wait() const {
    int status = -1;
    waitpid(id_, &status, 0);
    return status;
  }

  pid_t id_ = 0;
};

/// Permissions don't bind root.
inline bool succeeds_unprivileged(const Action& body) {
  const Child child([&] {
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0) {
      ASSERT_TRUE(setgid(kNobody) == 0 && setuid(kNobody) == 0);
    }
    body();
  });
  return child.succeeds();
}

}  // namespace gemmtune::test

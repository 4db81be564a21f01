// Runs programs as a user's shell would.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "tests/scratch_folder.hpp"

namespace gemmtune::test {

struct Ran {
  int exit_code;
  std::string out;
  std::string err;
};

/// Runs a shell command in `folder`, which also holds the default database. All tests share one cache.
inline Ran run_in(const ScratchFolder& folder, const std::string& command) {
  const std::string script = "cd '" + folder.path().string() +
                             R"(' && export GEMMTUNE_DB="$PWD/results.db" GEMMTUNE_CACHE=')" SHARED_CACHE "' && { " +
                             command + "; } >out 2>err";
  const int status = std::system(script.c_str());
  return {WEXITSTATUS(status), read_file(folder / "out"), read_file(folder / "err")};
}

}  // namespace gemmtune::test

// A fixture for whole searches, with real worker processes that play the compiler and the GPU.
#pragma once

#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/matchers.hpp"
#include "tests/scratch_folder.hpp"
#include "tuner/search/search.hpp"

namespace gemmtune::test {

using Cues = std::vector<std::string>;

inline std::string depth_of(const Trial& trial) { return trial.config.settings.at(STAGES).value; }

/// Five candidates, told apart by STAGES. The general kernel, which has two stages, is never one of them.
class Searching : public ::testing::Test {
 protected:
  Searching() {
    setenv("GEMMTUNE_CACHE", (folder_ / "cache").c_str(), 1);
    options_.families = {&family_named("mma")};
    options_.narrowing =
        parse_narrowing({"BM=32", "BN=32", "BK=32", "TM=16", "TN=16", "STAGES=3,4,5,6,8", "SMEM=swizzle", "UNROLL=full",
                         "UNROLL_K=full", "SLICES=1", "SPLIT_K=1", "BAND=1", "UNALIGNED=repack", "STREAM_K=0"},
                        options_.families);
    gpu_.name = "Scripted GPU";
  }

  [[nodiscard]] Command worker(const std::string& role, const Cues& cues) const {
    Command command{SCRIPTED_WORKER, role, folder_.path()};
    command.insert(command.end(), cues.begin(), cues.end());
    return command;
  }

  std::vector<Outcome> run(const Cues& gpu_cues = {}, const Cues& compiler_cues = {}) {
    std::filesystem::remove(folder_ / "journal");
    Builder builder(Nvrtc(), worker("compile", compiler_cues));
    RemoteGpu remote(worker("gpu", gpu_cues), Seconds(2));
    Database database = Database::open_to_write(folder_ / "results.db");
    const Device device{gpu_, gpu_.name.empty() ? nullptr : &remote, 0, driver_};
    return search(workload_, options_, device, builder, database,
                  {.on_warning = [this](std::string_view warning) { warnings_.emplace_back(warning); }});
  }

  /// Runs it in another process, for a cue to kill. Returns whether one did.
  bool run_until_killed(const Cues& gpu_cues) {
    const pid_t child = fork();
    if (child == 0) _exit(static_cast<int>(run(gpu_cues).size()));
    int status = 0;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status);
  }

  void set_shapes(const std::vector<std::string>& shapes) {
    workload_.clear();
    for (const std::string& shape : shapes) workload_.push_back(parse_entry(shape));
  }

  /// Hundreds of candidates: more than a guided search tries, yet quick to survey.
  void widen() {
    for (const char* name : {"UNROLL_K", "BK", "TM", "TN", "BAND"}) options_.narrowing.erase(name);
  }

  void start_afresh() const { std::filesystem::remove(folder_ / "results.db"); }

  [[nodiscard]] Database stored() const { return Database::open_to_read(folder_ / "results.db"); }
  [[nodiscard]] std::string journal() const { return read_file(folder_ / "journal"); }
  [[nodiscard]] std::string winning_depth() const { return depth_of(stored().winners().at(0).trial); }

  /// The last trial of each candidate.
  [[nodiscard]] std::map<std::string, Trial> trials() const {
    std::map<std::string, Trial> last;
    stored().for_each_trial([&](const Key&, const Trial& trial) { last[depth_of(trial)] = trial; });
    return last;
  }

  /// Oldest first.
  [[nodiscard]] std::vector<Trial> trials_of(const Problem& problem) const {
    return stored().trials({target_of(gpu_), problem, ""});
  }

  void execute(const char* sql) const {
    sqlite3* file = nullptr;
    sqlite3_open((folder_ / "results.db").c_str(), &file);
    EXPECT_EQ(sqlite3_exec(file, sql, nullptr, nullptr, nullptr), SQLITE_OK) << sqlite3_errmsg(file);
    sqlite3_close(file);
  }

  ScratchFolder folder_;
  Gpu gpu_ = arch_of(86).typical_gpu();
  int driver_ = 99000;
  SearchOptions options_;
  Workload workload_{{parse_shape("100x64x512"), "", ""}};
  std::vector<std::string> warnings_;
};

}  // namespace gemmtune::test

// A worker process that plays a compiler or a GPU, and misbehaves on cue:
//
//   scripted_worker compile|gpu FOLDER [CUE ACTION]...
//
// A kernel's image is its source. An action happens to any kernel whose source, or any problem whose name, contains
// its cue; an action that is a number is the kernel's time. FOLDER/journal lists what was checked and raced.
// With the cue "a final", "meet 3" holds a final until three workers beside FOLDER are in one. With "the GPU", it is
// "shared" always, or "shared at first", or "unsteady" in its speed, or "at its limit". In sustained turns, a kernel
// whose action is "80 90" takes the second time.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>
#include <utility>

#include "tuner/measure/remote.hpp"

namespace gemmtune {
namespace {

class Script {
 public:
  explicit Script(std::vector<std::string> words) : words_(std::move(words)) {}

  [[nodiscard]] std::string action_for(const std::string& subject) const {
    for (std::size_t i = 0; i + 1 < words_.size(); i += 2) {
      if (subject.find(words_[i]) != std::string::npos) return words_[i + 1];
    }
    return "";
  }

 private:
  std::vector<std::string> words_;
};

/// An image's first cubin, without the padding or the sized one that follow it.
std::string without_sizes(const std::string& image) {
  return image.substr(0, std::min(image.find('\0'), image.find("#define GEMMTUNE_SIZES")));
}

void hang() {
  while (true) pause();
}

void meet(const std::string& action, const std::filesystem::path& folder) {
  if (!action.starts_with("meet ")) return;
  const std::filesystem::path meeting = folder.parent_path() / "meeting";
  std::filesystem::create_directories(meeting / folder.filename());
  while (std::distance(std::filesystem::directory_iterator(meeting), {}) < std::stoi(action.substr(5)))
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

Message compile(const Script& script, const std::string& source) {
  const std::string action = script.action_for(source);
  if (action == "hang") hang();
  if (action == "crash") std::raise(SIGKILL);
  if (static int builds = 0; action == "never build alike") {
    const std::string build = std::to_string(getpid()) + '.' + std::to_string(++builds);
    return {build, "", build};
  }
  if (action == "refuse") return {"", "kernel.cu(1): error: refused", ""};
  return {action == "build differently" ? source + "// anew" : source,
          std::string(action == "spill" ? "64" : "0") +
              " bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\nUsed 32 registers",
          ""};
}

class ScriptedGpu final : public GpuService {
 public:
  ScriptedGpu(Script script, std::filesystem::path folder) : script_(std::move(script)), folder_(std::move(folder)) {}

  Inventory inventory() override {
    Gpu gpu = arch_of(90).typical_gpu();
    gpu.name = "Scripted GPU";
    return {{gpu}, 99000, ""};
  }
  void warm_up(int /*device*/) override {}
  void open(int device, const std::string& /*probes*/) override {
    note("open");
    std::ofstream(folder_ / "devices", std::ios::app) << device << '\n';
  }

  std::optional<MeasuredRates> measure_rates() override {
    if (script_.action_for("the GPU") != "without tensor cores") return std::nullopt;
    return MeasuredRates{1665, 7, 120, 20};
  }

  void prepare(const Check& check) override {
    if (script_.action_for(to_string(check.problem)) == "fail its reference") throw Error("the launch timed out");
  }

  Verdict check(const Kernel& kernel, const std::vector<Check>& checks) override {
    const std::string problem = to_string(checks.front().problem);
    note("check " + problem);
    prepare(checks.front());
    if (script_.action_for(problem) == "kill the parent") kill(getppid(), SIGKILL);
    if (script_.action_for(problem) == "too large") throw OutOfGpuMemory("no room");

    const std::string action = script_.action_for(kernel.image);
    if (action == "fail on " + problem) return {Status::wrong_result, "9 elements are wrong"};
    if (action == "sum in another order") return {.bits = 1};
    if (action == "hang") hang();
    if (action == "crash") std::raise(SIGKILL);
    if (action == "break the GPU") std::ofstream(folder_ / "broken") << "yes";
    if (action == "trap" || std::filesystem::exists(folder_ / "broken")) throw Error("illegal instruction");
    if (action == "round badly" || action == "vary") {  // neither shows on inputs whose sums are exact
      if (checks.front().inputs == Inputs::sparse) return {};
      return {Status::wrong_result, action == "vary" ? kUnrepeatable : "9 elements are wrong"};
    }
    damaged_ = damaged_ || action == "scribble" || (action == "fail awkward problems" && checks.size() > 2);
    return damaged_ ? Verdict{Status::wrong_result, "it wrote outside C"} : Verdict{};
  }

  RaceSamples race(const Race& race) override {
    note((race.rules.is_sustained() ? "sustain " : "race ") + to_string(race.problem) + " of " +
         std::to_string(race.kernels.size()));
    if (race.rules.with_cublas) meet(script_.action_for("a final"), folder_);
    const std::string cue = script_.action_for(to_string(race.problem));
    if (cue == "kill the parent in a final" && race.rules.with_cublas) kill(getppid(), SIGKILL);
    if ((cue == "fail in cuBLAS" && race.rules.with_cublas) || (cue == "fail together" && race.kernels.size() > 1))
      throw Error("the launch timed out");
    const auto rounds = static_cast<std::size_t>(race.rules.rounds);
    RaceSamples samples{{}, Samples(race.rules.with_cublas ? rounds : 0, 50), {}};
    for (const Kernel& kernel : race.kernels) {
      const std::string action = script_.action_for(kernel.image);
      if (action == "trap in a race") throw Error("illegal address");
      char* end = nullptr;
      double cued = std::strtod(action.c_str(), &end);
      if (race.rules.is_sustained() && end != action.c_str() && *end == ' ') cued = std::strtod(end, &end);
      const double usual =
          action.empty() ? 100.0 + static_cast<double>(std::hash<std::string>{}(without_sizes(kernel.image)) % 100) : 1;
      samples.kernels.emplace_back(rounds, end == action.c_str() ? usual : cued);
      for (std::size_t round = 0; round < rounds && script_.action_for("the GPU") == "unsteady"; round += 2)
        samples.kernels.back()[round] *= 10;
    }
    if (race.rules.is_sustained()) {
      samples.resting_mhz = 1980;
      samples.clocks_mhz.assign(race.kernels.size(),
                                Samples(rounds, script_.action_for("the GPU") == "at its limit" ? 1400 : 1975));
    }
    return samples;
  }

  bool is_shared() override {
    const std::string action = script_.action_for("the GPU");
    return action == "shared" || (action == "shared at first" && !std::exchange(was_probed_, true));
  }

 private:
  void note(const std::string& line) const { std::ofstream(folder_ / "journal", std::ios::app) << line << '\n'; }

  Script script_;
  std::filesystem::path folder_;
  bool was_probed_ = false;
  bool damaged_ = false;  ///< as after a stray write, nothing in this process is right again
};

}  // namespace
}  // namespace gemmtune

int main(int argc, char** argv) {
  using namespace gemmtune;
  const Script script({argv + 3, argv + argc});
  if (std::string_view(argv[1]) == "compile") {
    serve([&](const Message& request) { return compile(script, request.at(0)); });
  } else {
    ScriptedGpu gpu(script, argv[2]);
    serve_gpu(gpu);
  }
}

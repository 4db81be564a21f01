// record_sustained FILE: times a varied field on the shapes where energy and the last wave decide, in short turns, and
// then its leaders in long ones. It goes on from what FILE holds.
#include <fstream>
#include <iostream>

#include "tests/model/harness.hpp"
#include "tuner/measure/power_limit.hpp"
#include "tuner/search/explorer.hpp"

namespace gemmtune::study {
namespace {

struct Subject {
  const char* shape;
  bool held_out = false;
  bool small_mma = false;
};

// None that the model is fitted on is in a benchmark. Many have an M that lies just past the edge of a common tile.
constexpr Subject kSubjects[] = {
    {"4096x3072x8192:nt"},
    {"136x8192x8192:nt"},
    {"640x3072x3072:nt"},
    {"260x5120x13824:nt"},
    {"3000x5120x2560:nt"},
    {"390x10240x8192:nt"},
    {"16384x1024x512:nt"},
    {"200x2560x9728:nt"},
    {"523x27648x5120:nt"},
    {"777x2048x11008:nt"},
    {"1024x1024x16384:nt"},
    {"145x22016x2048:nt"},
    {"900x7168x2048:nt"},
    {"6144x12288x3072:nt"},
    {"330x1536x8960:nt"},
    {"64x8192x8192:nt"},
    {"6x14336x4096:nt"},
    {"170x3072x1024:nt"},
    {"640x3072x3072:nt", false, true},
    {"1500x2560x9728:nt", false, true},
    {"260x5120x5120:nt", false, true},
    {"1000x4608x3584:nt", true},
    {"2048x6144x4096:nt", true},
    {"256x4096x14336:nt", true},
    {"12608x2304x768:nt", true},
    {"273x6144x4096:nt", true},
    {"650x4096x14336:nt", true},
};

Task task_of(const Subject& subject, const Gpu& gpu) {
  return make_task(parse_shape(subject.shape), gpu,
                   subject.small_mma ? std::optional(kSmallSharedBytes) : std::nullopt);
}

/// The model's favourites as a search would vary them, and its best for each way to lay tiles over the problem.
std::vector<Candidate> field_for(const Subject& subject, const Task& task) {
  const std::vector<const Family*> family{subject.small_mma ? &mma_family() : &wgmma_family()};
  std::vector<Candidate> field = Explorer(task, {family}).most_promising(32);
  const auto tiling = [&](const Candidate& one) {
    const KernelProfile kernel = one.family->profile(one.values, task);
    return Tiling{kernel.tile_m, kernel.tile_n, kernel.cluster_k, kernel.split_k};
  };
  for (const auto& [streams, count] : {std::pair("0", 16U), {"1", 8U}}) {
    const std::vector<Space> spaces = spaces_of(family, task, {{"STREAM_K", {streams}}});
    std::ranges::copy(best_by_tiling(spaces, tiling, count), std::back_inserter(field));
  }
  return field;
}

/// The fastest of each tile, split and cluster, since those are what differ in energy.
std::vector<Candidate> unlike_leaders(const Times& times, const Task& task) {
  constexpr std::size_t kCount = 14;
  std::set<Tiling> seen;
  std::vector<Candidate> leaders = fastest(times);
  std::erase_if(leaders, [&](const Candidate& one) {
    const KernelProfile kernel = one.family->profile(one.values, task);
    return !seen.insert({kernel.tile_m, kernel.tile_n, kernel.cluster_size(), kernel.streams ? 0 : kernel.split_k})
                .second;
  });
  leaders.resize(std::min(leaders.size(), kCount));
  return leaders;
}

void record(const std::filesystem::path& path) {
  Harness harness;
  Recording recording = std::filesystem::exists(path) ? read_recording(path) : Recording{harness.gpu(), {}};
  const auto waiting =
      std::span(kSubjects).subspan(std::ranges::count(recording.shapes, false, &RecordedShape::sustained));
  std::vector<std::vector<Candidate>> fields;
  for (const Subject& subject : waiting) {
    const Task task = task_of(subject, recording.gpu);
    harness.order(fields.emplace_back(field_for(subject, task)), task.problem);
  }
  for (auto field = fields.begin(); const Subject& subject : waiting) {
    const Task task = task_of(subject, recording.gpu);
    const Problem& problem = task.problem;
    const Times times = harness.race(*field++, problem, {.rounds = 4, .turn_ms = 0.4});
    recording.shapes.push_back({problem, subject.held_out, times});
    std::vector<Candidate> leaders = unlike_leaders(times, task);
    if (!subject.small_mma && harness.reaches_power_limit(leaders.front(), problem))
      recording.shapes.push_back({problem, subject.held_out, harness.race(leaders, problem, sustained({}, 2)), true});
    std::ofstream file(path);
    write_recording(recording, file);
    std::cerr << "recorded " << subject.shape << '\n';
  }
}

}  // namespace
}  // namespace gemmtune::study

int main(int argc, char** argv) try {
  if (argc != 2) throw gemmtune::Error("usage: record_sustained FILE");
  gemmtune::study::record(argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

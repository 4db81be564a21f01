// record_trials FILE: times tens of thousands of configs on the first GPU, and writes them as a recording.
// It goes on from what FILE holds.
#include <algorithm>
#include <deque>
#include <fstream>
#include <iostream>
#include <utility>

#include "tests/model/harness.hpp"
#include "tests/model/scores.hpp"
#include "tuner/search/explorer.hpp"

namespace gemmtune::study {
namespace {

/// Every shape gets the model's favourites, the leaders' neighbours, and whatever else was compiled and looks fit.
enum Extra : unsigned {
  kHeldOut = 1,
  kYardstick = 2,  ///< 1,000 random configs, and the exhaustive corner
  kSmallMma = 4,   ///< the same steps again, among the mma configs that fit sm_86
};
constexpr unsigned kAll = kHeldOut | kYardstick | kSmallMma;

// Most are nt, so that they can share their kernels. None that the model is fitted on is in the benchmark suite.
const std::vector<std::pair<const char*, unsigned>> kShapes{
    {"2048x2048x2048:nt", kAll},
    {"1000x4608x3584:nt", kAll},
    {"8x6144x4096:nt", kAll},
    {"128x4096x4096:nt", kAll},
    {"16x256x7168:nt", kAll},
    {"1023x1023x1023:nt", kHeldOut | kYardstick},
    {"512x4096x4096:nt", kHeldOut | kYardstick},
    {"1x4096x4096:nt", kHeldOut | kYardstick},
    {"64x4608x3584:nt", kHeldOut | kYardstick},
    {"12608x2304x768:nt", kHeldOut | kYardstick},
    {"197x768x768:nt", kHeldOut | kYardstick},
    {"2048x16x4096:nt", kHeldOut | kYardstick},
    {"2048x4096x14336:nt", kHeldOut},
    {"16x28672x4096:nt", kHeldOut},
    {"16x1280x8192:nt", kHeldOut},
    {"1024x1024x1024:nn", kHeldOut},
    {"768x768x32768:tn", kHeldOut},
    {"4x14336x4096:nt", kSmallMma},
    {"96x2560x2560:nt", kSmallMma},
    {"640x3072x3072:nt", kSmallMma},
    {"3000x5120x2560:nt", kSmallMma},
    {"77x768x768:nt", kSmallMma},
    {"24x2048x8192:nt", kSmallMma},
    {"2x5120x5120:nt", 0},
    {"12x3584x18944:nt", 0},
    {"48x8192x8192:nt", 0},
    {"16x1024x4096:nt", 0},
    {"160x7168x2048:nt", 0},
    {"320x5120x5120:nt", 0},
    {"384x1536x8960:nt", 0},
    {"1500x1280x1280:nt", 0},
    {"16384x1024x512:nt", 0},
    {"4096x3072x8192:nt", 0},
    {"200x200x256:nt", 0},
    {"32x64x4096:nt", 0},
    {"4096x64x1024:nt", 0},
    {"512x30522x768:nt", 0},
    {"777x777x777:nt", 0},
    {"384x384x384:nn", 0},
    {"4096x2048x5632:nn", 0},
    {"1024x1024x16384:tn", 0},
    {"128x128x8192:tn", 0},
};

constexpr RaceRules kQuick{.rounds = 6, .turn_ms = 0.3, .rounds_per_stage = 2, .tie = 0.01};

/// The families have about their shares of the whole space, and the loops are unrolled, since hardly any other config
/// escapes local memory. Without advice, shapes get the same draws and share the kernels; but where C is large, a
/// needless split of K takes most of a second.
std::vector<Candidate> random_configs(const Task& task) {
  const bool large = task.problem.m * task.problem.n > 1 << 23;
  std::mt19937 random(1);
  std::set<Candidate> drawn;
  for (const auto& [name, count] : {std::pair("wgmma", 820U), {"mma", 160U}, {"simt", 40U}}) {
    const Space advised(family_named(name), task, {{"UNROLL", {"full"}}, {"UNROLL_K", {"full"}}});
    const Space space = large ? advised : advised.without_advice();
    for (const std::size_t before = drawn.size(); drawn.size() < before + count;)
      drawn.insert(space.sample(random).value());
  }
  return {drawn.begin(), drawn.end()};
}

/// One shape's trials in one space.
struct Study {
  RecordedShape* shape;
  Task task;
  std::vector<const Family*> families;
  std::vector<Space> spaces;
  std::vector<Candidate> anchors;  ///< they run in every race, which ties the races' times together

  Study(RecordedShape* recorded, Task what, std::vector<const Family*> among)
      : shape(recorded), task(std::move(what)), families(std::move(among)) {
    for (const Family* family : families) spaces.emplace_back(*family, task);
  }

  [[nodiscard]] const Space* space_of(const Candidate& candidate) const {
    const auto found = std::ranges::find_if(spaces, [&](const Space& space) { return space.contains(candidate); });
    return found == spaces.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::vector<Candidate> leaders(std::size_t count) const {
    std::vector<Candidate> found;
    for (const Candidate& candidate : fastest(shape->times)) {
      if (found.size() < count && space_of(candidate)) found.push_back(candidate);
    }
    return found;
  }

  [[nodiscard]] std::vector<Candidate> most_promising(const std::vector<Candidate>& candidates,
                                                      std::size_t count) const {
    std::set<std::pair<double, Candidate>> ranked;
    for (const Candidate& one : candidates) {
      if (!shape->times.contains(one) && space_of(one)) ranked.emplace(one.predicted_us(task), one);
    }
    std::vector<Candidate> found;
    for (auto next = ranked.begin(); next != ranked.end() && found.size() < count; ++next)
      found.push_back(next->second);
    return found;
  }

  [[nodiscard]] std::vector<Candidate> neighbours(std::size_t count) const {
    std::vector<Candidate> nearby;
    for (const Candidate& leader : leaders(2))
      std::ranges::copy(space_of(leader)->neighbours(leader), std::back_inserter(nearby));
    return most_promising(nearby, count);
  }
};

class Recorder {
 public:
  explicit Recorder(std::filesystem::path path) : path_(std::move(path)), recording_{harness_.gpu(), {}} {
    for (const auto& [shape, extras] : kShapes)
      recording_.shapes.push_back({parse_shape(shape), (extras & kHeldOut) != 0, {}});
    if (std::filesystem::exists(path_)) recording_ = read_recording(path_);
    for (std::size_t i = 0; i < kShapes.size(); ++i) {
      RecordedShape* shape = &recording_.shapes.at(i);
      const Task task = make_task(shape->problem, recording_.gpu);
      studies_.push_back({shape, task, {&wgmma_family(), &mma_family()}});
      if ((kShapes[i].second & kYardstick) != 0) yardsticks_.push_back(&studies_.back());
      if ((kShapes[i].second & kSmallMma) != 0)
        studies_.push_back({shape, make_task(shape->problem, task.gpu, kSmallSharedBytes), {&mma_family()}});
    }
  }

  /// Work is ordered well ahead of its races, so that the cores and the GPU are both kept busy.
  void run() {
    for (Study& study : studies_) {
      const std::vector<Candidate> favourites = Explorer(study.task, {study.families}).most_promising(48);
      study.anchors.assign(favourites.begin(), favourites.begin() + 4);
      order(study, favourites);
    }
    for (Study* study : yardsticks_) {
      order(*study, corner(study->task));
      order(*study, random_configs(study->task));
    }
    race_orders("favourites");

    for (const auto& [compiled, nearby] : {std::pair(250U, 32U), {100U, 24U}}) {
      for (Study& study : studies_)
        order(study, study.most_promising(harness_.stock(study.task.problem.layout), compiled));
      for (Study& study : studies_) order(study, study.neighbours(nearby));
      race_orders("neighbours");
    }

    for (const Study& study : studies_) {
      race(study, study.leaders(40), {}, {.rounds = 8, .turn_ms = 0.5});
      race(study, study.leaders(8), {}, {.rounds = 12, .turn_ms = 2});
    }
    save();
  }

 private:
  static std::vector<Candidate> corner(const Task& task) {
    std::vector<Candidate> all;
    Space(wgmma_family(), task, exhaustive_corner()).enumerate(Space::Breadth::all, [&](const Candidate& candidate) {
      all.push_back(candidate);
      return true;
    });
    return all;
  }

  void order(Study& study, std::vector<Candidate> candidates) {
    std::erase_if(candidates, [&](const Candidate& one) { return study.shape->times.contains(one); });
    harness_.order(candidates, study.task.problem);
    orders_.emplace_back(&study, std::move(candidates));
  }

  void race_orders(std::string_view stage) {
    constexpr std::ptrdiff_t kField = 48;
    for (const auto& [study, candidates] : std::exchange(orders_, {})) {
      for (auto first = candidates.begin(); first != candidates.end();) {
        const auto last = first + std::min(kField, candidates.end() - first);
        race(*study, {std::exchange(first, last), last}, study->anchors, kQuick);
      }
      std::cerr << stage << ": " << to_string(study->task.problem) << " has " << study->shape->times.size()
                << " trials\n";
      save();
    }
  }

  /// The new times are scaled to agree, on the whole, with those that any of the field had before. A race with anchors
  /// only adds times; one without replaces them.
  void race(const Study& study, std::vector<Candidate> field, const std::vector<Candidate>& anchors,
            const RaceRules& rules) {
    Times& known = study.shape->times;
    field.insert(field.end(), anchors.begin(), anchors.end());
    const Times times = harness_.race(field, study.task.problem, rules);
    std::vector<double> drifts;
    for (const auto& [candidate, us] : times) {
      const auto before = known.contains(candidate) ? known.at(candidate) : std::nullopt;
      if (us && before) drifts.push_back(*us / *before);
    }
    const double drift = drifts.empty() ? 1 : geometric_mean(drifts);
    for (const auto& [candidate, us] : times) {
      if (anchors.empty() || !known.contains(candidate))
        known[candidate] = us ? std::optional(*us / drift) : std::nullopt;
    }
  }

  void save() const {
    std::ofstream file(path_);
    write_recording(recording_, file);
  }

  std::filesystem::path path_;
  Harness harness_;
  Recording recording_;
  std::deque<Study> studies_;
  std::vector<Study*> yardsticks_;
  std::vector<std::pair<Study*, std::vector<Candidate>>> orders_;
};

}  // namespace
}  // namespace gemmtune::study

int main(int argc, char** argv) try {
  if (argc != 2) throw gemmtune::Error("usage: record_trials FILE");
  gemmtune::study::Recorder(argv[1]).run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

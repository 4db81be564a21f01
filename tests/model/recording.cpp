#include "tests/model/recording.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune::study {
namespace {

Candidate read_values(const Family& family, std::istream& words) {
  Candidate candidate{&family};
  for (const Parameter& parameter : family.parameters()) {
    std::string word;
    words >> word;
    const auto value = parameter.read(word);
    if (!value) throw Error(concat(family.name(), " has no ", parameter.name, '=', word, " now; record anew"));
    candidate.values[parameter.id] = *value;
  }
  return candidate;
}

}  // namespace

std::vector<Candidate> fastest(const Times& times, std::size_t count) {
  std::vector<Candidate> timed;
  for (const auto& [candidate, us] : times) {
    if (us) timed.push_back(candidate);
  }
  std::ranges::stable_sort(timed, {}, [&](const Candidate& candidate) { return times.at(candidate); });
  timed.resize(std::min(count, timed.size()));
  return timed;
}

const Narrowing& exhaustive_corner() {
  static const Narrowing corner{
      {"BM", {"16", "64", "128"}}, {"BN", {"64", "128"}},     {"BK", {"64", "128"}},      {"TM", {"16", "64", "128"}},
      {"TN", {"64", "128"}},       {"STAGES", {"3", "6"}},    {"SMEM", {"swizzle"}},      {"UNROLL", {"full"}},
      {"UNROLL_K", {"full"}},      {"CLUSTER_K", {"1", "4"}}, {"CLUSTER_M", {"1", "2"}},  {"CLUSTER_N", {"1"}},
      {"SPLIT_K", {"1"}},          {"BAND", {"1"}},           {"READ_ONCE", {"neither"}}, {"STREAM_K", {"0"}},
  };
  return corner;
}

void write_recording(const Recording& recording, std::ostream& out) {
  const Gpu& gpu = recording.gpu;
  out << "gpu " << std::quoted(gpu.name)
      << concat(' ', gpu.arch, ' ', gpu.sm_count, ' ', gpu.clock_mhz, ' ', gpu.memory_gb_per_s, ' ', gpu.l2_kib)
      << (gpu.renumbers_clusters ? "\n" : " scattered\n");

  std::map<Candidate, std::ostringstream> trials;
  for (int index = 0; const RecordedShape& shape : recording.shapes) {
    out << (shape.held_out ? "score " : "fit ") << to_string(shape.problem)
        << (shape.sustained ? " sustained\n" : "\n");
    for (const auto& [candidate, us] : shape.times)
      trials[candidate] << ' ' << index << '=' << std::setprecision(4) << us.value_or(0);
    ++index;
  }
  for (const auto& [candidate, times] : trials) {
    const Config config = candidate.config();
    out << config.family << ' ' << join(config.settings, " ", &Setting::value) << times.str() << '\n';
  }
}

Recording read_recording(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw Error("can't read " + path.string());
  Recording recording;
  for (std::string line, word; std::getline(file, line);) {
    std::istringstream words(line);
    words >> word;
    if (word == "gpu") {
      Gpu& gpu = recording.gpu;
      words >> std::quoted(gpu.name) >> gpu.arch >> gpu.sm_count >> gpu.clock_mhz >> gpu.memory_gb_per_s >> gpu.l2_kib;
      gpu.renumbers_clusters = !line.ends_with(" scattered");
    } else if (word == "fit" || word == "score") {
      std::string shape;
      words >> shape;
      recording.shapes.push_back({parse_shape(shape), word == "score", {}, line.ends_with(" sustained")});
    } else {
      const Candidate candidate = read_values(family_named(word), words);
      std::size_t shape = 0;
      for (double us = 0; words >> shape && words.ignore() >> us;)
        recording.shapes.at(shape).times[candidate] = us > 0 ? std::optional(us) : std::nullopt;
    }
  }
  return recording;
}

}  // namespace gemmtune::study

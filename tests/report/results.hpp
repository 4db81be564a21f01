// Made-up results to report on.
#pragma once

#include "tests/db/samples.hpp"
#include "tuner/report/survey.hpp"

namespace gemmtune::test {

inline Trial timed(std::string_view settings, double microseconds, std::string_view family = "mma") {
  Trial trial = timed_trial(microseconds);
  trial.config = parse_config(family, settings);
  return trial;
}

/// As a search without a GPU leaves it.
inline Trial screened(const Config& config) {
  return {.config = config, .source_hash = "0123", .compiler = "NVRTC 13.0", .registers = 77};
}

inline Trial rejected(std::string_view settings, Status status, std::string_view reason = "") {
  Trial trial = screened(parse_config("mma", settings));
  trial.status = status;
  trial.reason = reason;
  trial.driver = status == Status::wrong_result || status == Status::fault ? 13000 : 0;
  return trial;
}

inline Key with_template(Key key, std::string_view name = "my.cu:kernel@0123abcd") {
  key.source_template = name;
  return key;
}

class WithResults : public testing::Test {
 protected:
  void add(const std::vector<Trial>& trials, const Key& key = measured_key()) {
    for (const Trial& trial : trials) survey_.add(key, trial);
  }

  void store_winner(const Trial& trial, std::optional<double> cublas_ratio, const Key& key = measured_key()) {
    survey_.add(Winner{key, trial, cublas_ratio});
    survey_.add(key, trial);
  }

  /// Nothing can be added after this.
  const std::vector<report::Section>& sections() {
    if (sections_.empty()) sections_ = std::move(survey_).finish();
    return sections_;
  }

  const report::Section& section() { return sections().at(0); }
  const report::Shape& shape() { return section().shapes.at(0); }
  const std::vector<report::Entry>& entries() { return shape().runs.begin()->second; }

 private:
  report::Survey survey_;
  std::vector<report::Section> sections_;
};

}  // namespace gemmtune::test

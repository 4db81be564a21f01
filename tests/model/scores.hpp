// How well the cost model, and the search that it guides, do on recorded trials.
#pragma once

#include <random>

#include "tests/model/recording.hpp"
#include "tuner/search/options.hpp"

namespace gemmtune::study {

/// The trials of one shape that a search with these options could have made.
struct Field {
  Task task;
  SearchOptions options;
  Times times;
  double best_us = 0;
};

enum class Scope : std::uint8_t {
  whole,      ///< every family
  small_mma,  ///< the mma configs that fit sm_86, on the shapes that were recorded for it
  corner,     ///< `exhaustive_corner`, on the shapes that have all of it
  sustained,  ///< every family, in long turns; all the other scopes are in short ones
};

std::vector<Field> fields(const Recording& recording, Scope scope, bool held_out);

/// The best time over that of the model's first choice among those that were timed.
double first_choice_score(const Field& field);

struct Replay {
  double score;  ///< the best time over that of the winner
  std::size_t tries;
};

/// A guided search that chooses among the recorded configs alone, and races them with a GPU's noise.
Replay replay(const Field& field, std::mt19937& random);

double geometric_mean(const std::vector<double>& scores);

}  // namespace gemmtune::study

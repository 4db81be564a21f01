// The cost model's own choice, for problems that nobody tuned.
#pragma once

#include <vector>

#include "kernel_templates/family.hpp"

namespace gemmtune {

/// A similar problem that stands for many, so that a size which changes with every call costs few compiles. Its sizes
/// are rounded up to three binary digits, and its matrices are aligned where the problem's are.
Problem representative(const Problem& problem);

/// The configs that the model ranks highest, best first, each with another tile in case the screen rejects the one
/// before. The last is the general config.
std::vector<Candidate> model_choices(Task task);

}  // namespace gemmtune

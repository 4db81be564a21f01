// The three kinds of export. Each is a function of the database alone, so the same one gives the same bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "db/database.hpp"

namespace gemmtune {

// There must be a winner, and this version must be able to read every kernel's recipe.

/// constexpr configs, and a constexpr lookup.
std::string config_header(const Database& database, std::vector<Winner> winners, std::string_view name_space);

/// The cubins, the launcher and a dispatcher. A measured one of the `neighbours` may stand before an estimate.
std::string kernel_header(const Database& database, const std::vector<Winner>& winners,
                          const std::vector<Winner>& neighbours, const std::vector<GeneralKernel>& general_kernels,
                          std::string_view name_space);

/// A macro for each parameter. Throws an InputError if a parameter's name can't be a macro's.
std::string defines_header(const Database& database, const Winner& winner);

/// The same for a user's template, whose values are written as they are: each must be a number or a word.
std::string template_defines_header(const Winner& winner, const Step& launch);

}  // namespace gemmtune

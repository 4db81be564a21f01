// The first half of a merge: the inputs' rows, checked and copied into temporary tables beside the output's own.
//
// So there may be any number of inputs, and no input is locked while the output is.
#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "db/sqlite.hpp"

namespace gemmtune {

/// Opens the output, in which each table gets a twin, `staged_NAME`. Its `source` numbers the inputs from 1. An input's
/// trials of a key are left out if the output has them all.
std::unique_ptr<sqlite::Connection> stage_inputs(std::span<const std::filesystem::path> inputs,
                                                 const std::filesystem::path& output);

}  // namespace gemmtune

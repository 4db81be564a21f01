// Points a loaded library's calls of an imported function at another, as a preload would have.
#pragma once

#include <string_view>
#include <vector>

namespace gemmtune::torch {

/// The entries of the global offset table through which a library whose file name starts with `library` calls
/// `function`.
std::vector<void**> import_slots(std::string_view library, std::string_view function);

/// Returns what the slot held. Throws std::system_error if it can't be written.
void* redirect(void** slot, void* function);

}  // namespace gemmtune::torch

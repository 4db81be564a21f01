// Stand-ins for the host's headers, which users' files include and NVRTC doesn't have or can't compile.
#pragma once

#include <string_view>

namespace gemmtune {

/// What device code takes from such headers, often without including them.
std::string_view stand_in_declarations();

/// Whether it is one of the standard library's, or one of the toolkit's that are for the host alone.
bool is_host_header(std::string_view name);

/// Most are empty, since the host code that needs them is left out.
std::string_view stand_in_for(std::string_view name);

}  // namespace gemmtune

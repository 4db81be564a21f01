// What follows from a record alone.
#include "db/records.hpp"

#include <algorithm>
#include <array>

#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

constexpr std::array<std::string_view, 6> kStatusNames = {"ok",           "compile_error", "local_memory",
                                                          "wrong_result", "fault",         "timeout"};

}  // namespace

std::string to_string(Status status) { return std::string(kStatusNames.at(static_cast<std::size_t>(status))); }

Status parse_status(std::string_view name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end()) throw Error(concat("unknown status ", quote(name)));
  return static_cast<Status>(found - kStatusNames.begin());
}

bool failure_stands(const Trial& earlier, const Trial& today, int driver) {
  if (earlier.status == Status::ok || earlier.source_hash != today.source_hash || earlier.compiler != today.compiler)
    return false;
  if (earlier.status == Status::wrong_result) return true;
  return earlier.driver == 0 ? earlier.status == today.status : driver == 0 || earlier.driver == driver;
}

std::string Kernel::hash() const { return content_hash({image, recipe, to_text(oldest_driver)}); }

bool Winner::was_disturbed() const {
  return trial.timing && (trial.timing->gpu_was_shared() || 100 * trial.timing->spread > kWidestIdleSpreadPercent);
}

}  // namespace gemmtune

// How much of a workload a database has been tuned for.
#pragma once

#include "runtime/lookup/catalog.hpp"
#include "tuner/workload/workload.hpp"

namespace gemmtune {

/// A line or a record for each entry. A range is as good as its worst value of M. Nothing is compiled.
void print_coverage(Catalog& catalog, const Workload& workload, bool json);

}  // namespace gemmtune

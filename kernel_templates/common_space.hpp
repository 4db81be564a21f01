// Parameters, rules and steps that several families declare alike.
#pragma once

#include "kernel_templates/family.hpp"

namespace gemmtune {

Parameter smem_parameter();
Parameter unroll_parameter();
Parameter unroll_k_parameter(int start);
Parameter split_k_parameter(std::size_t id);
Parameter stream_k_parameter(std::size_t id);
Parameter band_parameter(std::size_t id);
Parameter unaligned_parameter(std::size_t id);

/// The block's tile is made of whole TM x TN tiles, and isn't far larger than the problem.
std::vector<Rule> tiling_rules(const Task& task);

Rule shared_memory_rule(std::size_t last, const Task& task, std::function<int(const Values&)> bytes);

/// Advice against cutting K into `parts` where that can't help.
Rule splitting_rule(std::size_t last, const Task& task, std::function<int(const Values&)> parts);

/// For a parameter that splits K unless it is `unsplit`.
Rule invariance_rule(std::size_t id, const Task& task, int unsplit = 1);

Rule streaming_rule(std::size_t id, const Task& task);
Rule band_rule(std::size_t id, const Task& task);
Rule unaligned_rule(std::size_t id, const Task& task);

/// Whether every row of C starts and ends on a 16-byte boundary.
bool has_aligned_c(const Problem& problem);

/// The bytes of a `Pipeline` (device/pipeline.cuh).
int pipeline_bytes(const Values& values, Layout layout);

/// How much longer than ideal a `Pipeline`'s tiles take to read, for their bank conflicts.
double bank_conflict_factor(const Values& values);

/// How much longer a kernel may be expected to take for its rolled loops, a rolled K loop costing it `rolled_k`.
double rolled_loop_factor(const Values& values, double rolled_k = 1.1);

/// The recipe of a kernel with this profile, but for its tensor maps.
Recipe recipe_for(const KernelProfile& profile, const Task& task);

}  // namespace gemmtune

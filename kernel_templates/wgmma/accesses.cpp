// Where the lanes of the wgmma kernel go in shared memory. They touch it only on the way out (output.cuh and
// boxes.cuh).
#include "kernel_templates/common_space.hpp"
#include "kernel_templates/wgmma/family.hpp"

namespace gemmtune::wgmma {
namespace {

/// `stage_sums`, for `columns` of a slab. Where its corner lies moves every lane alike, which changes no conflict.
SharedAccess staging(const Geometry& shape, SumsLayout staged, int columns, std::int64_t times) {
  const bool swapped = shape.swap != 0;
  SharedAccess stores{"stage sums", SharedInstruction::store, swapped ? 4 : 8};
  for (int pair = 0; pair < columns / 4; ++pair) {
    for (int half = 0; half < (swapped ? 2 : 1); ++half) {
      stores.add(times, kWarpgroupSize, [&](u32 thread) {
        const u32 down = thread / kWarpSize * 16 + thread % kWarpSize / 4 + pair % 2 * 8;
        const u32 across = pair / 2 * 8 + thread % 4 * 2 + half;
        return swapped ? staged.offset(across, down) : staged.offset(down, across);
      });
    }
  }
  return stores;
}

/// `fill_box`, or `add_residual`
SharedAccess box_access(const char* name, SharedInstruction instruction, const Geometry& shape, std::int64_t strips) {
  SharedAccess access{name, instruction, kChunkBytes};
  for (int first = 0; first < shape.box_strip(); first += 16) {
    access.add(strips, kWarpgroupSize, [&](u32 thread) -> std::optional<u32> {
      const u32 lane = thread % kWarpSize;
      if (lane >= 16 && shape.box_strip() < 16) return std::nullopt;
      const u32 down = thread / kWarpSize * 16 + lane / 8 % 2 * 8;
      const u32 across = first + lane / 16 * 8;
      return shape.swap != 0 ? shape.box().offset(across + lane % 8, down)
                             : shape.box().offset(down + lane % 8, across);
    });
  }
  return access;
}

}  // namespace

std::vector<SharedAccess> shared_accesses(const Values& v, const Task& task) {
  const Problem& problem = task.problem;
  const Geometry shape = geometry(v, problem);
  const std::int64_t jobs = count_call(wgmma_family().profile(v, task), task.problem).jobs;
  const std::int64_t slabs = jobs * shape.team() * shape.slabs();
  const bool to_scratch = v[SPLIT_K] > 1;
  std::vector<SharedAccess> all{{"fill A", SharedInstruction::tma},
                                {"fill B", SharedInstruction::tma},
                                {"load A", SharedInstruction::wgmma},
                                {"load B", SharedInstruction::wgmma}};

  if (const int layers = v[CLUSTER_K]; layers > 1) {
    const SumsLayout staged{v[BM], v[BN]};
    all.push_back(staging(shape, staged, shape.width(), slabs));
    all.push_back(drain_reads(staged, layers, shape.turn_of_b(), layers * shape.team() * kWarpgroupSize, problem,
                              to_scratch, jobs / layers));
    all.back().instruction = SharedInstruction::cluster_load;
    return all;
  }

  if (v[STORE] == kStoreByTma && has_aligned_c(problem)) {
    const std::int64_t strips = jobs * shape.team() * shape.box_strips();
    all.push_back({.name = "fill residual", .instruction = SharedInstruction::tma, .is_for_residual = true});
    all.emplace_back(box_access("load residual", SharedInstruction::load_matrices, shape, strips)).is_for_residual =
        true;
    all.push_back(box_access("stage C", SharedInstruction::store_matrices, shape, strips));
    all.push_back({"drain C", SharedInstruction::tma});
    return all;
  }
  const SumsLayout strip = shape.strip_of_sums();
  const std::int64_t strips = slabs * (shape.width() / shape.sums_strip());
  all.push_back(staging(shape, strip, shape.sums_strip(), strips));
  all.push_back(drain_reads(strip, 1, strip.columns / shape.products, kWarpgroupSize, problem, to_scratch, strips));
  return all;
}

}  // namespace gemmtune::wgmma

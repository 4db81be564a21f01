#include "kernel_templates/shared_access.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <utility>

#include "kernel_templates/common_space.hpp"
#include "kernel_templates/device/schedule.hpp"

namespace gemmtune {
namespace {

constexpr int kBanks = 32;
constexpr int kBankBytes = 4;

using LaneAddresses = std::array<std::optional<u32>, kWarpSize>;

bool pairs_agree(const LaneAddresses& lanes, int distance) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    if (lanes[lane] && lanes[lane ^ distance] && lanes[lane] != lanes[lane ^ distance]) return false;
  }
  return true;
}

/// The most words that a phase needs of any one bank. Lanes that need the same word share it.
int wavefronts_of(std::span<const std::optional<u32>> phase, int bytes) {
  std::set<u32> words;
  for (const std::optional<u32> address : phase) {
    if (!address) continue;
    for (int byte = 0; byte < bytes; byte += kBankBytes) words.insert((*address + byte) / kBankBytes);
  }
  std::array<int, kBanks> depths{};
  for (const u32 word : words) ++depths[word % kBanks];
  return std::ranges::max(depths);
}

/// A warp is served in phases of as many adjacent lanes as make 128 bytes, and only lanes of one phase can conflict.
/// For `ldmatrix` that is the eight rows of a matrix. A plain load has phases of twice as many lanes if every lane
/// reads what its neighbour does, or every lane what the one two away does, and those phases have no conflict.
int lanes_per_phase(SharedInstruction instruction, int bytes, const LaneAddresses& lanes) {
  const int usual = std::min(kWarpSize, kBanks * kBankBytes / bytes);
  const bool is_plain_load = instruction == SharedInstruction::load || instruction == SharedInstruction::cluster_load;
  if (usual == kWarpSize || !is_plain_load || !(pairs_agree(lanes, 1) || pairs_agree(lanes, 2))) return usual;
  for (int lane = 0; lane < kWarpSize; lane += 2 * usual) {
    if (wavefronts_of(std::span(lanes).subspan(lane, std::size_t{2} * usual), bytes) > 1) return usual;
  }
  return 2 * usual;
}

/// An operand's tile, made of a part from each of its matrices.
struct FilledTile {
  TileLayout layout;
  bool k_major;
  int parts;
};

/// `TileCopier`'s patch of threads sweeps each part. Counts the chunks that start outside its first `lines` and
/// `columns`.
void count_fill(SharedAccess& fill, FilledTile tile, int threads, std::int64_t times, u32 lines = 0, u32 columns = 0) {
  if (times == 0) return;
  const int height = tile.layout.lines / (tile.k_major ? tile.parts : 1);
  const int width = tile.layout.width / (tile.k_major ? 1 : tile.parts);
  const int across = power_of_two_in(width / kChunk, kWarpSize);
  for (int part = 0; part < tile.parts; ++part) {
    for (int top = 0; top < height; top += threads / across) {
      for (int left = 0; left < width; left += across * kChunk) {
        fill.add(times, threads, [&](u32 thread) -> std::optional<u32> {
          const u32 line = top + thread / across;
          const u32 column = left + thread % across * kChunk;
          if (std::cmp_greater_equal(line, height) || (line < lines && column < columns)) return std::nullopt;
          return tile.k_major ? tile.layout.offset(part * height + line, column)
                              : tile.layout.offset(line, part * width + column);
        });
      }
    }
  }
}

/// A side of an operand in tiles: how much of a tile lies inside it, and in how many tiles.
std::array<std::pair<u32, std::int64_t>, 2> cut(std::int64_t size, int tile) {
  return {{{tile, size / tile}, {size % tile, size % tile > 0 ? 1 : 0}}};
}

/// Two chunks come in one sector, unless their line starts in mid-sector in shared memory: then each fetches it.
Fetches count_fetches(const TileLayout& tile, const MatrixShape& operand, std::int64_t reads) {
  constexpr int kSectorBytes = 32;
  const auto sectors = ceil_div<std::int64_t>(operand.width * kHalfBytes, kSectorBytes);
  const auto chunks = ceil_div<std::int64_t>(operand.width, kChunk);
  const std::int64_t shifted = tile.pitch() % kSectorBytes == 0 ? 0 : operand.lines / 2;
  return {reads * (operand.lines * sectors + shifted * (chunks - sectors)), reads * operand.lines * sectors};
}

SharedAccess operand_fill(bool is_a, const Values& v, const Task& task, const KernelProfile& kernel) {
  const Problem& problem = task.problem;
  const bool k_major = is_a ? !problem.trans_a() : problem.trans_b();
  const FilledTile tile{operand_layout(v[is_a ? BM : BN], v[BK], k_major, v[SMEM]), k_major,
                        is_a ? 1 : problem.products()};
  const auto [jobs, steps] = count_call(kernel, problem);
  SharedAccess fill{is_a ? "fill A" : "fill B", SharedInstruction::store, kChunkBytes};

  // The ring runs on past the end of K, with zeros. Without `cp.async`, the last of those never leave the registers.
  if (task.gpu.arch < 80 || kernel.needs == OperandNeeds::nothing) {
    count_fill(fill, tile, kernel.threads, steps + jobs * (v[STAGES] - 1));
    return fill;
  }
  fill.instruction = SharedInstruction::async_copy;
  SharedAccess every_copy = fill;
  count_fill(every_copy, tile, kernel.threads, steps + jobs * v[STAGES]);
  count_fill(fill, tile, kernel.threads, jobs * v[STAGES]);
  const auto readers = ceil_div<std::int64_t>(is_a ? problem.columns() : problem.m, v[is_a ? BN : BM]);
  for (const auto& [extent, tiles] : cut(is_a ? problem.m : problem.n, v[is_a ? BM : BN] / tile.parts)) {
    for (const auto& [depth, stages] : cut(problem.k, v[BK]))
      count_fill(fill, tile, kernel.threads, readers * tiles * stages, k_major ? extent : depth,
                 k_major ? depth : extent);
  }
  fill.fetches = count_fetches(tile.layout, is_a ? problem.a() : problem.b(), readers * tile.parts);
  fill.traffic.instructions = every_copy.traffic.instructions;
  return fill;
}

}  // namespace

std::string to_string(SharedInstruction instruction) {
  constexpr std::array kNames{
      "ld.shared", "st.shared", "cp.async", "ldmatrix", "stmatrix", "ld.shared::cluster", "cp.async.bulk.tensor",
      "wgmma"};
  return kNames.at(static_cast<std::size_t>(instruction));
}

SharedTraffic& SharedTraffic::operator+=(const SharedTraffic& other) {
  instructions += other.instructions;
  wavefronts += other.wavefronts;
  ideal += other.ideal;
  return *this;
}

void SharedAccess::add(std::int64_t times, int threads, const Address& address) {
  for (int first = 0; first < threads; first += kWarpSize) {
    LaneAddresses lanes;
    for (int lane = 0; lane < kWarpSize; ++lane) lanes[lane] = address(first + lane);
    if (lanes == LaneAddresses{}) continue;
    traffic.instructions += times;
    const int phase = lanes_per_phase(instruction, bytes, lanes);
    for (int lane = 0; lane < kWarpSize; lane += phase) {
      const int wavefronts = wavefronts_of(std::span(lanes).subspan(lane, phase), bytes);
      traffic += {0, times * wavefronts, times * std::min(wavefronts, 1)};
      ways = std::max(ways, wavefronts);
    }
  }
}

SharedTraffic total_traffic(const std::vector<SharedAccess>& accesses) {
  SharedTraffic total;
  for (const SharedAccess& access : accesses) {
    if (!access.is_for_residual) total += access.traffic;
  }
  return total;
}

Fetches total_fetches(const std::vector<SharedAccess>& accesses) {
  Fetches total;
  for (const SharedAccess& access : accesses)
    total = {total.sectors + access.fetches.sectors, total.ideal + access.fetches.ideal};
  return total;
}

CallCounts count_call(const KernelProfile& kernel, const Problem& problem) {
  const auto tiles_along = [](std::int64_t size, std::int64_t tile, std::int64_t cluster) {
    return round_up(ceil_div(size, tile), cluster);
  };
  const std::int64_t tiles = tiles_along(problem.m, kernel.tile_m, kernel.cluster_m) *
                             tiles_along(problem.columns(), kernel.tile_n, kernel.cluster_n);
  return {tiles * kernel.split_k * kernel.cluster_k, tiles * ceil_div<std::int64_t>(problem.k, kernel.depth)};
}

std::vector<SharedAccess> pipeline_fills(const Values& v, const Task& task, const KernelProfile& kernel) {
  return {operand_fill(true, v, task, kernel), operand_fill(false, v, task, kernel)};
}

SharedAccess drain_reads(SumsLayout staged, int parts, int turn, int threads, const Problem& problem, bool to_scratch,
                         std::int64_t times) {
  const int products = problem.products();
  const int run_length = to_scratch || has_aligned_c(problem) ? kQuad : 1;
  const u32 runs_per_row = staged.columns / products / run_length;
  const u32 runs = staged.rows * runs_per_row;
  const u32 batch = smaller<u32>(kDrainBatch / products, ceil_div<u32>(runs, threads));
  SharedAccess reads{"drain sums", SharedInstruction::load, run_length * static_cast<int>(sizeof(float))};
  for (u32 first = 0; first < runs; first += batch * threads) {
    for (u32 i = 0; i < batch; ++i) {
      // One part or product is like another, a whole number of words further on.
      reads.add(times * parts * products, threads, [&](u32 thread) -> std::optional<u32> {
        if (first + thread >= runs) return std::nullopt;
        const u32 run = smaller(first + thread + i * threads, runs - 1);
        const u32 column = run % runs_per_row * run_length;
        return staged.offset(run / runs_per_row, column / turn * products * turn + column % turn);
      });
    }
  }
  return reads;
}

}  // namespace gemmtune

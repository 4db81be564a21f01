// TMA's tiled copies in two and three dimensions, as the PTX manual and the driver's define them.
#include "tests/kernels/emulator/tma.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "kernel_templates/device/ptx_hopper.cuh"
#include "tests/kernels/emulator/machine.hpp"

namespace gemmtune {

using namespace emulator;

namespace {

/// What a TensorMap holds here.
struct Tensor {
  Half* data;
  MatrixShape shape;
  Stack stack;
  Box box;
};

/// A box of a tensor, and its place in shared memory, where its lines lie without gaps but for the swizzle.
class Transfer {
 public:
  Transfer(const TensorMap& map, BoxCorner<true> at, bool many, u32 address)
      : column_(at.column), line_(at.line), address_(address) {
    require_stream_order("TMA");
    std::memcpy(static_cast<void*>(&tensor_), &map, sizeof(tensor_));
    if (tensor_.data == nullptr) fail("TMA is given a tensor map that was never filled in");
    if (many != (tensor_.stack.count > 0)) fail("a TMA instruction has other dimensions than its map");
    if (many && (at.matrix < 0 || at.matrix >= tensor_.stack.count)) fail("a TMA box lies in matrix ", at.matrix);
    if (many) tensor_.data += at.matrix * tensor_.stack.stride;
    if (at.column % kChunk != 0) fail("a TMA box starts at column ", at.column, ", which is not on a 16-byte boundary");
    if (address % 128 != 0) fail("a TMA box is not aligned to 128 bytes in shared memory");
  }

  [[nodiscard]] int bytes() const { return tensor_.box.lines * span(); }

  /// Visits each chunk with its shared address, and those of its elements that lie inside the tensor.
  void for_each_chunk(auto visit) const {
    for (int down = 0; down < tensor_.box.lines; ++down) {
      for (int across = 0; across < tensor_.box.width; across += kChunk) {
        const i64 line = i64{line_} + down;
        const i64 column = i64{column_} + across;
        std::span<Half> inside;
        if (line >= 0 && line < tensor_.shape.lines && column >= 0 && column < tensor_.shape.width) {
          inside = std::span(tensor_.data + line * tensor_.shape.ld + column,
                             smaller<i64>(tensor_.shape.width - column, kChunk));
        }
        visit(swizzled(address_ + down * span() + across * kHalfBytes, span()), inside);
      }
    }
  }

 private:
  [[nodiscard]] int span() const { return tensor_.box.width * kHalfBytes; }

  Tensor tensor_{};
  int column_;
  int line_;
  u32 address_;
};

void start_load(const Transfer& transfer, Block& block, u32 barrier) {
  MemoryBarrier& signalled = block.published_barrier_at(barrier);
  transfer.for_each_chunk([&](u32 address, auto) { block.shared.start_write(address); });
  block.cluster->tma_loads.emplace_back([transfer, &block, &signalled] {
    transfer.for_each_chunk([&](u32 address, std::span<Half> inside) {
      std::array<Half, kChunk> chunk{};
      std::ranges::copy(inside, chunk.begin());
      std::memcpy(block.shared.finish_write(address), chunk.data(), kChunkBytes);
    });
    signalled.count(0, transfer.bytes());  // the zeros count too
  });
}

}  // namespace

TensorMap emulator::encode_tensor_map(const void* data, const MatrixShape& shape, const Stack& stack, const Box& box) {
  if (reinterpret_cast<u64>(data) % kChunkBytes != 0 || shape.ld % kChunk != 0 || stack.stride % kChunk != 0) {
    fail("a tensor's base and stride must be multiples of 16 bytes");
  }
  if (shape.lines < 1 || shape.width < 1 || shape.ld < shape.width) fail("a tensor is empty, or its lines overlap");
  if (!std::has_single_bit<u32>(box.width) || box.width < kChunk || box.width > 64 || box.lines < 1 ||
      box.lines > 256) {
    fail("TMA has no box of ", box.lines, " lines of ", box.width, " elements");
  }
  const Tensor tensor{static_cast<Half*>(const_cast<void*>(data)), shape, stack, box};
  TensorMap map{};
  std::memcpy(&map, &tensor, sizeof(tensor));
  return map;
}

void emulator::tma_load(u32 address, const TensorMap& map, BoxCorner<true> at, bool many, u32 barrier) {
  if (address / kRankStride != barrier / kRankStride) fail("a TMA box and its barrier are in different blocks");
  start_load({map, at, many, address}, block_of_rank(address / kRankStride), barrier);
}

void emulator::tma_multicast(u32 address, const TensorMap& map, BoxCorner<true> at, bool many, u32 barrier,
                             u32 blocks) {
  for (u32 rank = 0; rank < 16; ++rank) {
    if ((blocks >> rank) % 2 != 0) start_load({map, at, many, address}, block_of_rank(rank), barrier);
  }
}

void emulator::tma_store(const TensorMap& map, BoxCorner<true> at, bool many, u32 address) {
  if (at.column < 0 || at.line < 0) fail("a TMA store starts before its tensor");
  const Transfer transfer(map, at, many, address);
  SharedMemory& shared = own_shared(address);
  transfer.for_each_chunk([&](u32 chunk, auto) { shared.start_read(chunk); });
  self().tma_stores.add([transfer, &shared] {
    transfer.for_each_chunk([&](u32 chunk, std::span<Half> inside) {
      std::copy_n(shared.finish_read(chunk), inside.size_bytes(), std::as_writable_bytes(inside).begin());
    });
  });
}

void commit_tma_stores() { self().tma_stores.commit(); }

void emulator::await_tma_store_reads(int pending) {
  self().tma_stores.finish_all_but(pending, [](const auto& store) { store(); });
}

void publish_to_tma() { self().writer.seen_by_async = self().writer.writes; }

}  // namespace gemmtune

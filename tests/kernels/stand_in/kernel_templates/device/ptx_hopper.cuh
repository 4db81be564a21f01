// Stands in for device/ptx_hopper.cuh on the host. What is only declared here is defined in emulator/ptx_hopper.cpp
// and emulator/tma.cpp.
#pragma once

#include "kernel_templates/device/arguments.hpp"
#include "tests/kernels/stand_in/builtins.hpp"

#pragma GCC visibility push(default)
namespace gemmtune {

namespace emulator {

void shrink_registers_to(int registers);
void grow_registers_to(int registers);
const void* cluster_to_read(u32 address, u32 bytes);
void tma_load(u32 address, const TensorMap& map, BoxCorner<true> at, bool many, u32 barrier);
void tma_multicast(u32 address, const TensorMap& map, BoxCorner<true> at, bool many, u32 barrier, u32 blocks);
void tma_store(const TensorMap& map, BoxCorner<true> at, bool many, u32 address);
void await_tma_store_reads(int pending);
void store_matrices(u32 address, const Words<4>& matrices, bool transpose, int count);

}  // namespace emulator

int warp_index();
bool elect_one();
void sync_named(int id, int threads);
void signal_named(int id, int threads);

void cluster_arrive();
void cluster_arrive_relaxed();
void cluster_wait();
u32 address_in_block(u32 address, u32 rank);

void barrier_init(u32 barrier, int arrivals);
void publish_barriers();
void barrier_arrive(u32 barrier);
void barrier_arrive_remote(u32 barrier);
void barrier_arrive_expecting(u32 barrier, int bytes);
void barrier_wait(u32 barrier, u32 parity);

void commit_tma_stores();
void publish_to_tma();

}  // namespace gemmtune
#pragma GCC visibility pop

namespace gemmtune {

inline u32 lane_afresh() { return threadIdx.x % kWarpSize; }
inline u32 block_afresh() { return blockIdx.x; }
inline void prefetch_tensor_map(const TensorMap& /*map*/) {}

template <bool MANY>
void tma_prefetch(const TensorMap& /*map*/, BoxCorner<MANY> /*at*/) {}

template <bool MANY>
void tma_load(u32 address, const TensorMap& map, BoxCorner<MANY> at, u32 barrier, bool /*read_once*/) {
  emulator::tma_load(address, map, {at.column, at.line, at.matrix}, MANY, barrier);
}

template <bool MANY>
void tma_multicast(u32 address, const TensorMap& map, BoxCorner<MANY> at, u32 barrier, u32 blocks, bool /*read_once*/) {
  emulator::tma_multicast(address, map, {at.column, at.line, at.matrix}, MANY, barrier, blocks);
}

template <bool MANY>
void tma_store(const TensorMap& map, BoxCorner<MANY> at, u32 address) {
  emulator::tma_store(map, {at.column, at.line, at.matrix}, MANY, address);
}

template <int REGISTERS>
void shrink_registers_to() {
  emulator::shrink_registers_to(REGISTERS);
}

template <int REGISTERS>
void grow_registers_to() {
  emulator::grow_registers_to(REGISTERS);
}

template <int N>
Floats<N> load_from_cluster(u32 address) {
  Floats<N> values;
  __builtin_memcpy(&values, emulator::cluster_to_read(address, sizeof(values)), sizeof(values));
  return values;
}

template <int PENDING>
void await_tma_store_reads() {
  emulator::await_tma_store_reads(PENDING);
}

template <bool TRANSPOSE, int COUNT>
void store_matrices(u32 address, const Words<COUNT>& matrices) {
  Words<4> all{};
  for (int i = 0; i < COUNT; ++i) all[i] = matrices[i];
  emulator::store_matrices(address, all, TRANSPOSE, COUNT);
}

}  // namespace gemmtune

#include "tuner/measure/guard_pages.hpp"

#include <bit>

#include "tuner/measure/cuda_device.hpp"

namespace gemmtune {
namespace {

constexpr std::size_t kUnmappedBytes = (std::size_t{1} << 32) * sizeof(float);

struct MappingDriver {
  template <class... Parameters>
  using Function = MeasuringDriver::Function<Parameters...>;
  using Pages = CUmemGenericAllocationHandle;
  using Flags = unsigned long long;

  Function<std::size_t*, const CUmemAllocationProp*, CUmemAllocationGranularity_flags> page_size{
      "cuMemGetAllocationGranularity"};
  Function<Pages*, std::size_t, const CUmemAllocationProp*, Flags> create{"cuMemCreate"};
  Function<Pages> release{"cuMemRelease"};
  Function<CUdeviceptr*, std::size_t, std::size_t, CUdeviceptr, Flags> reserve{"cuMemAddressReserve"};
  Function<CUdeviceptr, std::size_t> unreserve{"cuMemAddressFree"};
  Function<CUdeviceptr, std::size_t, std::size_t, Pages, Flags> map{"cuMemMap"};
  Function<CUdeviceptr, std::size_t> unmap{"cuMemUnmap"};
  Function<CUdeviceptr, std::size_t, const CUmemAccessDesc*, std::size_t> set_access{"cuMemSetAccess"};
};

const MappingDriver& mapping_driver() {
  static const MappingDriver functions;
  return functions;
}

}  // namespace

// Any failure but a lack of memory ends the worker, which frees whatever this had got by then.
GuardPages::GuardPages(double bytes) {
  const MappingDriver& driver = mapping_driver();
  device_.type = CU_MEM_LOCATION_TYPE_DEVICE;
  cuda::driver().current_device(&device_.id);
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = device_;
  std::size_t page = 0;
  driver.page_size(&page, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM);

  MappingDriver::Pages pages = 0;
  claim_memory(bytes, [&](std::size_t wanted) {
    size_ = round_up(wanted, page);
    return driver.create.attempt(&pages, size_, &kind, 0);
  });
  driver.reserve(&start_, size_ + 2 * kUnmappedBytes, page, 0, 0);
  start_ += kUnmappedBytes;
  driver.map(start_, size_, 0, pages, 0);
  driver.release(pages);  // they last as long as they are mapped
  allow(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only the first use of mapping_driver() can throw, and that is past
GuardPages::~GuardPages() {
  mapping_driver().unmap.attempt(start_, size_);
  mapping_driver().unreserve.attempt(start_ - kUnmappedBytes, size_ + 2 * kUnmappedBytes);
}

void* GuardPages::data() const { return std::bit_cast<void*>(start_); }

void GuardPages::forbid_writing() const { allow(CU_MEM_ACCESS_FLAGS_PROT_READ); }

void GuardPages::allow(CUmemAccess_flags access) const {
  const CUmemAccessDesc rule{device_, access};
  mapping_driver().set_access(start_, size_, &rule, 1);
}

}  // namespace gemmtune

#include "tuner/template/stand_ins.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace gemmtune {
namespace {

// NVRTC itself has printf, assert, memcpy, size_t and the mathematical functions. The integers are spelled as in the
// toolkit's <cuda/std/cstdint>, which declares them again.
constexpr const char* kDeclarations = R"(#pragma once
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef long long intptr_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
typedef unsigned long long uintptr_t;
typedef unsigned short ushort;
typedef unsigned uint;
#define INT_MAX 2147483647
#define FLT_MAX 3.40282347e+38F
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
namespace std {
namespace chrono {}
namespace chrono_literals {}
namespace literals {}
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::ptrdiff_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t, ::size_t;
template <class _T> constexpr const _T& min(const _T& a, const _T& b) { return b < a ? b : a; }
template <class _T> constexpr const _T& max(const _T& a, const _T& b) { return a < b ? b : a; }
}
)";

constexpr std::string_view kHostHeaders =
    "algorithm array assert.h atomic bits/stdc++.h cassert cfloat chrono climits cmath cstddef cstdint cstdio cstdlib "
    "cstring ctime cuda.h cuda_profiler_api.h filesystem float.h fstream functional "
    "getopt.h inttypes.h iomanip iostream limits limits.h list map math.h memory numeric omp.h optional random set "
    "sstream stdbool.h stddef.h stdexcept stdint.h stdio.h stdlib.h string string.h sys/time.h thread time.h tuple "
    "type_traits unistd.h unordered_map utility vector";

constexpr std::string_view kHostLibraries =
    "cublas.h cublas_ cublasLt cudaTypedefs cudnn cufft curand.h cusolver cusparse nccl nvml nvToolsExt nvtx3/ thrust/";

constexpr const char* kDriver = R"(#ifndef GEMMTUNE_TENSOR_MAP
#define GEMMTUNE_TENSOR_MAP
typedef struct alignas(64) CUtensorMap_st { unsigned long long opaque[16]; } CUtensorMap;
#endif
)";

constexpr const char* kTypeTraits = R"(#pragma once
#include <cuda/std/type_traits>
namespace std { using namespace ::cuda::std; }
)";

}  // namespace

std::string_view stand_in_declarations() { return kDeclarations; }

bool is_host_header(std::string_view name) {
  const auto starts_it = [name](std::string_view start) { return name.starts_with(start); };
  return std::ranges::count(split(kHostHeaders, ' '), name) > 0 ||
         std::ranges::any_of(split(kHostLibraries, ' '), starts_it);
}

std::string_view stand_in_for(std::string_view name) {
  if (name == "cuda.h") return kDriver;
  return name == "type_traits" ? kTypeTraits : "";
}

}  // namespace gemmtune

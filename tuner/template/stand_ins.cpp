#include "tuner/template/stand_ins.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"
#include "tuner/template/tokens.hpp"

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
}
)";

constexpr std::string_view kHostHeaders =
    "algorithm array assert.h atomic bits/stdc++.h cassert cfloat chrono climits cmath cstddef cstdint cstdio cstdlib "
    "cstring ctime cublasLt.h cublas_v2.h cuda.h cuda_profiler_api.h curand.h filesystem float.h fstream functional "
    "getopt.h inttypes.h iomanip iostream limits limits.h list map math.h memory numeric omp.h optional random set "
    "sstream stdbool.h stddef.h stdexcept stdint.h stdio.h stdlib.h string string.h sys/time.h thread time.h tuple "
    "type_traits unistd.h unordered_map utility vector";

constexpr const char* kAlgorithm = R"(#ifndef GEMMTUNE_ALGORITHM
#define GEMMTUNE_ALGORITHM
namespace std {
template <class _T> constexpr const _T& min(const _T& a, const _T& b) { return b < a ? b : a; }
template <class _T> constexpr const _T& max(const _T& a, const _T& b) { return a < b ? b : a; }
}
#endif
)";

constexpr const char* kTypeTraits = R"(#pragma once
#include <cuda/std/type_traits>
namespace std { using namespace ::cuda::std; }
)";

/// Under their own names they would also answer the toolkit's `#include "atomic"`, which means a file beside it.
constexpr std::string_view kFolder = "gemmtune/";

const char* stand_in_for(std::string_view name) {
  if (name.ends_with("algorithm")) return kAlgorithm;
  return name.ends_with("type_traits") ? kTypeTraits : "";
}

bool has_stand_in(std::string_view name) { return std::ranges::count(split(kHostHeaders, ' '), name) > 0; }

}  // namespace

std::vector<HeaderText> stand_in_headers(const TemplateFile& file) {
  Names names;
  const auto add = [&](std::string_view source, std::string_view folder) {
    for (const std::string_view name : included_names(source)) {
      if (has_stand_in(name)) names.insert(fmt::format("{}{}", folder, name));
    }
  };
  add(file.text(), kFolder);
  for (const SourceHeader& header : file.headers()) add(header.text, "");  // they aren't rewritten

  std::vector<HeaderText> headers{{std::string(kStandInHeader), kDeclarations}};
  for (const std::string& name : names) headers.push_back({name, stand_in_for(name)});
  return headers;
}

std::string including_stand_ins(std::string_view source) {
  std::string text(source);
  for (std::size_t grown = 0; const std::string_view name : included_names(source)) {
    if (!has_stand_in(name)) continue;
    text.insert(static_cast<std::size_t>(name.data() - source.data()) + grown, kFolder);
    grown += kFolder.size();
  }
  return text;
}

}  // namespace gemmtune

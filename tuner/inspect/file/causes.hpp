// The causes of local memory, each with its usual cure.
#pragma once

#include <string_view>

namespace gemmtune {

enum class Cause {
  loop_index,
  alternating_index,
  guarded_flip,
  thread_index,
  data_index,
  argument_index,
  branch_index,
  other_index,
  pointer,
  recursion,
  address_passed,
  other_call,
  printf,
  math,
  alloca,
  spill,
  unknown,
};

struct CauseText {
  std::string_view kind;    ///< in JSON: `index`, `call`, `spill` or `unknown`
  std::string_view detail;  ///< in JSON
  std::string_view summary;
  std::string_view cure;
  std::string_view other_cure;  ///< once the mechanical part of that has failed
};

CauseText text_of(Cause cause);

}  // namespace gemmtune

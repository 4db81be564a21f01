// The declarations of a user's file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tuner/template/tokens.hpp"

namespace gemmtune {

/// A function, a class, an alias or a variable that is inside no other.
struct Declaration {
  std::string name;
  std::string scope;  ///< `outer::inner::`, or empty
  bool is_kernel = false;
  bool is_launcher = false;  ///< a host function with a `<<<`
  bool has_body = false;
  bool is_template = false;
  bool is_macro_call = false;                   ///< as in `PYBIND11_MODULE(name, m) {...}`
  std::vector<std::string> parameters;          ///< of a function: the last word of each
  std::vector<std::string> required_arguments;  ///< its template parameters that have no default
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// This reads brackets, not C++. What it isn't sure of, it passes over, and so that is always kept.
std::vector<Declaration> outline(Tokens tokens);

/// Null if the offset is in none.
const Declaration* declaration_at(const std::vector<Declaration>& declarations, std::size_t offset);

}  // namespace gemmtune

#include "tuner/inspect/file/user_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>
#include <regex>
#include <sstream>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostMib = 16;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string read_source(std::istream& stream, const std::string& name) {
  std::string text((kMostMib << 20) + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (stream.bad() || (stream.fail() && !stream.eof()))
    throw InputError(fmt::format("can't read {}: {}", quote(name), std::strerror(errno)));
  if (!stream.eof())
    throw InputError(fmt::format("{} is larger than {} MiB, the limit for a source", quote(name), kMostMib));
  text.resize(static_cast<std::size_t>(stream.gcount()));

  // NVRTC would stop at the first NUL, and find no fault with what it never saw.
  if (text.find('\0') != std::string::npos)
    throw InputError(quote(name) + " holds NUL bytes; if it is CUDA source, save it as UTF-8");

  // The two compilers would count lines differently where a carriage return stands alone.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  text.shrink_to_fit();
  return text;
}

void check_macro(const std::string& macro) {
  static const std::regex name(R"([A-Za-z_]\w*(\([\w, .]*\))?)");
  const std::string before_value = macro.substr(0, macro.find('='));
  if (before_value.size() > 256 || !std::regex_match(before_value, name) || macro.find('\n') != std::string::npos)
    throw InputError(fmt::format("-D takes NAME or NAME=VALUE, on one line, not {}", quote(macro)));
}

}  // namespace

std::string read_source(const fs::path& path) {
  std::ifstream stream(path, std::ios::binary);
  return read_source(stream, path.string());
}

std::vector<fs::path> include_paths(const std::vector<std::string>& include_folders) {
  std::vector<fs::path> paths;
  for (const std::string& folder : include_folders) {
    if (std::error_code unreadable; !fs::is_directory(folder, unreadable))
      throw InputError(fmt::format("-I {} is not a folder", quote(folder)));
    paths.push_back(fs::canonical(folder));
  }
  return paths;
}

UserFile read_user_file(const std::string& path, const std::vector<std::string>& include_folders,
                        const std::vector<std::string>& macros) {
  for (const std::string& macro : macros) check_macro(macro);
  UserFile file{"<stdin>", "", fs::current_path(), include_paths(include_folders), macros};
  if (path == "-") {
    file.text = read_source(std::cin, file.name);
  } else {
    file.name = path;
    file.text = read_source(path);
    file.folder = fs::canonical(fs::absolute(path).parent_path());
  }
  if (file.text.starts_with(kByteOrderMark)) file.mark = kByteOrderMark;
  file.text.erase(0, file.mark.size());
  return file;
}

std::vector<std::string> read_compiler_flags(const std::vector<std::string>& lists) {
  static const std::regex alone("use_fast_math|extra-device-vectorization|restrict");
  static const std::regex with_value("maxrregcount|rdc|relocatable-device-code|ftz|prec-div|prec-sqrt|fmad");
  static const std::regex whole(
      "maxrregcount=[0-9]{1,3}|(relocatable-device-code|ftz|prec-div|prec-sqrt|fmad)=(true|false)");
  constexpr std::size_t kLongest = 64;
  std::istringstream words(join(lists, " "));
  std::vector<std::string> flags;
  for (std::string word; words >> word;) {
    std::string flag = word.substr(std::min(word.find_first_not_of('-'), word.size()), kLongest);
    if (std::string value; std::regex_match(flag, with_value) && words >> value)
      flag += '=' + value.substr(0, kLongest);
    if (flag.starts_with("rdc=")) flag.replace(0, 3, "relocatable-device-code");
    if (!word.starts_with('-') || !(std::regex_match(flag, alone) || std::regex_match(flag, whole)))
      throw InputError(
          fmt::format("--flags can't pass on {}; it takes -maxrregcount=N, --use_fast_math, --restrict, "
                      "--extra-device-vectorization, "
                      "and -rdc, --ftz, --prec-div, --prec-sqrt or --fmad with =true or =false",
                      quote(word)));
    flags.push_back("--" + flag);
  }
  return flags;
}

std::string whole_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace gemmtune

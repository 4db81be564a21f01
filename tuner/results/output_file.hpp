// Where -o leads: what it may replace, and writing it all at once or not at all.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace gemmtune {

/// A file that a command reads, and what it is to the user: "the template".
struct InputFile {
  std::filesystem::path path;
  std::string role;
};

/// Throws an InputError if `output` is one of the inputs under any name, or an SQLite database.
void refuse_to_overwrite(const std::string& output, const std::vector<InputFile>& inputs);

/// `-` is standard output. A file is replaced, keeping its permissions and any link to it; a descriptor that the
/// caller opened is written through. Throws an InputError if the file can't be written at all, and an Error if writing
/// fails; either way a file that was to be replaced is left as it was.
void write_output(const std::string& output, std::string_view bytes);

}  // namespace gemmtune

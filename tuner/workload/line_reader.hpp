// Streams a file a line at a time, in bounded memory, and knows which line it is on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <string>
#include <string_view>
#include <vector>

namespace gemmtune {

/// std::getline won't do: it knows one line ending, and holds a line of any length. Here LF, CRLF and CR all end a
/// line. Its InputErrors, like those of the readers above it, leave it to the caller to name the file and the line.
class LineReader {
 public:
  static constexpr std::size_t kLongestLine = std::size_t{16} << 20;

  explicit LineReader(std::istream& input) : input_(input) {}

  /// Moves to the next line; false at the end of the file.
  bool next();

  /// The same, for a line that continues a record: `number` stays where the record began.
  bool next_of_record();

  [[nodiscard]] std::string_view text() const { return line_; }

  /// False for a last line without a line ending.
  [[nodiscard]] bool is_ended() const { return ending_ != '\0'; }

  /// Counted from 1, as an editor does.
  [[nodiscard]] std::int64_t number() const { return number_; }

 private:
  /// Whether any bytes are left.
  bool fill();
  void finish_crlf();

  std::istream& input_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{64} * 1024);
  std::string_view unread_;
  std::string line_;
  std::int64_t number_ = 0;
  std::int64_t line_feeds_ = 0;
  std::int64_t carriage_returns_ = 0;
  char ending_ = '\n';
};

}  // namespace gemmtune

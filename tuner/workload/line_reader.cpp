#include "tuner/workload/line_reader.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fmt/core.h>
#include "support/error.hpp"

namespace gemmtune {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

bool LineReader::next() {
  finish_crlf();
  // In a file that has line feeds, a lone CR only redraws a progress bar.
  number_ = (line_feeds_ > 0 ? line_feeds_ : carriage_returns_) + 1;
  return next_of_record();
}

bool LineReader::next_of_record() {
  finish_crlf();
  line_.clear();
  ending_ = '\0';
  while (ending_ == '\0' && fill()) {
    const auto length = static_cast<std::size_t>(
        std::ranges::find_if(unread_, [](char byte) { return byte == '\n' || byte == '\r'; }) - unread_.begin());
    if (line_.size() + length > kLongestLine) {
      throw InputError(fmt::format("the line is longer than {} MiB; is this the right file?", kLongestLine >> 20));
    }
    line_ += unread_.substr(0, length);
    if (length < unread_.size()) ending_ = unread_[length];
    unread_.remove_prefix(std::min(length + 1, unread_.size()));
  }
  if (ending_ == '\n') ++line_feeds_;
  if (ending_ == '\r') ++carriage_returns_;
  // Files joined by cat have a mark wherever one of them began.
  if (line_.starts_with(kByteOrderMark)) line_.erase(0, kByteOrderMark.size());
  return ending_ != '\0' || !line_.empty();
}

bool LineReader::fill() {
  if (unread_.empty()) {
    input_.read(buffer_.data(), std::ssize(buffer_));
    if (input_.bad()) throw InputError(fmt::format("can't read it ({})", std::generic_category().message(errno)));
    unread_ = {buffer_.data(), static_cast<std::size_t>(input_.gcount())};
  }
  return !unread_.empty();
}

void LineReader::finish_crlf() {
  if (ending_ != '\r' || !fill() || unread_.front() != '\n') return;
  unread_.remove_prefix(1);
  ending_ = '\n';
  ++line_feeds_;
}

}  // namespace gemmtune

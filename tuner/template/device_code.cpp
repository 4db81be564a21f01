#include "tuner/template/device_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/text.hpp"
#include "tuner/template/excerpt.hpp"
#include "tuner/template/stand_ins.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

/// Under their own names, stand-ins would also answer the toolkit's `#include "atomic"`, which means a file beside it.
constexpr std::string_view kStandInFolder = "gemmtune/";

std::string_view without_mark(std::string_view source) { return source.substr(start_of(source)); }

class Preparer {
 public:
  explicit Preparer(const UserSources& sources) : sources_(sources) {
    note_spellings(sources.text, sources.folders.front());
    for (const auto& [path, text] : sources.headers) note_spellings(text, path.parent_path());
  }

  DeviceCode prepare(Names roots) && {
    std::vector<std::pair<const SourceHeader*, std::string>> cut;
    std::vector<std::string_view> texts;
    for (const SourceHeader& header : sources_.headers) {
      if (const auto name = name_to_serve(header)) {
        cut.emplace_back(&header, *name);
        texts.push_back(without_mark(header.text));
        continue;
      }
      roots.merge(words_of(tokenize(header.text)));
      for (const std::string_view name : included_names(header.text)) {
        if (is_host_header(name)) stand_ins_.emplace(name, stand_in_for(name));
      }
    }
    Excerpt excerpt = excerpt_for(without_mark(sources_.text), roots, texts);
    code_.words = std::move(excerpt.words);
    code_.source = including_stand_ins(excerpt.source, sources_.folders.front());
    code_.excerpt = std::move(excerpt.source);
    code_.folders.assign(sources_.folders.begin(), sources_.folders.end());
    if (sources_.toolkit) code_.folders.insert(code_.folders.end(), {*sources_.toolkit, *sources_.toolkit / "cccl"});
    for (auto text = excerpt.headers.begin(); const auto& [header, name] : cut) {
      const fs::path folder = header->path.parent_path();
      code_.headers.push_back({name, including_stand_ins(*text++, folder)});
      if (std::ranges::count(code_.folders, folder) == 0) code_.folders.push_back(folder);  // for what lies beside it
    }
    code_.headers.push_back({std::string(kStandInHeader), std::string(stand_in_declarations())});
    for (const auto& [name, text] : stand_ins_) code_.headers.push_back({name, std::string(text)});
    return std::move(code_);
  }

 private:
  [[nodiscard]] std::optional<fs::path> own_header(std::string_view name, const fs::path& beside) const {
    std::vector<fs::path> places{beside};
    places.insert(places.end(), sources_.folders.begin(), sources_.folders.end());
    for (const fs::path& place : places) {
      if (std::error_code unreadable; fs::is_regular_file(place / name, unreadable)) return fs::canonical(place / name);
    }
    return std::nullopt;
  }

  void note_spellings(std::string_view text, const fs::path& folder) {
    for (const std::string_view name : included_names(text)) {
      if (const auto path = own_header(name, folder)) spellings_.emplace(name, *path);
    }
  }

  /// A header that is cut down is served from memory by its name, which must then be its only one, and its alone.
  /// A library that knows of NVRTC needs no cutting, and is too intricate for it.
  [[nodiscard]] std::optional<std::string> name_to_serve(const SourceHeader& header) const {
    const bool is_beside = fs::equivalent(header.path.parent_path(), sources_.folders.front());
    if (!is_beside && has_library_for_nvrtc_) return std::nullopt;
    const auto spelling = std::ranges::find(spellings_, header.path, &Spelling::second);
    if (spelling == spellings_.end()) return is_beside ? std::optional(header.path.filename().string()) : std::nullopt;
    const auto clashes = [&](const Spelling& one) {
      return (one.first == spelling->first) != (one.second == header.path);
    };
    return std::ranges::any_of(spellings_, clashes) ? std::nullopt : std::optional(spelling->first);
  }

  /// A bare name in quotes is the user's own header, which may well change the kernel, so it must be found.
  [[nodiscard]] bool is_absent(std::string_view name, const fs::path& beside) const {
    if (name.empty()) return false;
    const char opening = *std::prev(&name.front());
    if (!sources_.toolkit ||
        (opening != '<' && (opening != '"' || name.find('/') == std::string_view::npos || name[0] == '.')))
      return false;
    std::error_code unreadable;
    return !own_header(name, beside) && !fs::exists(*sources_.toolkit / name, unreadable) &&
           !fs::exists(*sources_.toolkit / "cccl" / name, unreadable);
  }

  std::string including_stand_ins(std::string_view source, const fs::path& beside) {
    std::string text(source);
    for (std::size_t grown = 0; const std::string_view name : included_names(source)) {
      const bool is_known = is_host_header(name) && !own_header(name, beside);
      if (!is_known && !is_absent(name, beside)) continue;
      if (!is_known) code_.absent.emplace(name);
      stand_ins_.emplace(fmt::format("{}{}", kStandInFolder, name), stand_in_for(name));
      text.insert(static_cast<std::size_t>(name.data() - source.data()) + grown, kStandInFolder);
      grown += kStandInFolder.size();
    }
    return text;
  }

  using Spelling = std::pair<std::string, fs::path>;

  const UserSources& sources_;
  bool has_library_for_nvrtc_ = std::ranges::any_of(sources_.headers, [](const SourceHeader& header) {
    return header.text.find("__CUDACC_RTC__") != std::string::npos;
  });
  std::set<Spelling> spellings_;
  std::map<std::string, std::string_view> stand_ins_;
  DeviceCode code_;
};

}  // namespace

DeviceCode device_code(const UserSources& sources, Names roots) { return Preparer(sources).prepare(std::move(roots)); }

std::string absence_note(const Names& absent) {
  if (absent.empty()) return "";
  return fmt::format(" ({} not found, and counted as empty; if device code needs a header, name its folder with -I)",
                     join(absent, ", "));
}

}  // namespace gemmtune

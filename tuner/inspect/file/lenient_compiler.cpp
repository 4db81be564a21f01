#include "tuner/inspect/file/lenient_compiler.hpp"

#include <fmt/core.h>

#include <utility>

#include "support/text.hpp"
#include "tuner/results/console.hpp"
#include "tuner/results/output.hpp"
#include "tuner/template/device_code.hpp"
#include "tuner/template/own_launch.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLaunchMark = "gemmtune_launch_";

bool may_have_kernels(const UserFile& file) {
  return file.text.find("__global__") != std::string::npos || !included_names(file.text).empty();
}

class Lenient final : public FileCompiler {
 public:
  Lenient(std::unique_ptr<FileCompiler> compiler, std::optional<fs::path> toolkit)
      : compiler_(std::move(compiler)), toolkit_(std::move(toolkit)) {}

  [[nodiscard]] std::string name() const override { return compiler_->name(); }

  /// What has worked once stays so, for the same file with a cure.
  [[nodiscard]] Compiled compile(const UserFile& file, const std::string& target) const override {
    Compiled compiled = compiler_->compile(adapted(file), target);
    while (compiled.image.empty() && !has_worked_ && may_have_kernels(file) && yields_to(compiled.log))
      compiled = compiler_->compile(adapted(file), target);
    if (compiled.image.empty()) compiled.log += absence_note(absent_);
    if (!compiled.image.empty() && !has_worked_ && !absent_.empty())
      log_info(printable(fmt::format("{} left out the host code{}", name(), absence_note(absent_))));
    has_worked_ = has_worked_ || !compiled.image.empty();
    return compiled;
  }

  [[nodiscard]] Compiled list(const UserFile& file, const std::string& target) const override {
    return compiler_->list(adapted(file), target);
  }

 private:
  [[nodiscard]] bool is_nvrtc() const { return name().starts_with("NVRTC"); }

  /// Changes how it compiles, if that may help with the error.
  bool yields_to(std::string_view log) const {
    const auto mentions = [log](std::string_view words) { return log.find(words) != std::string_view::npos; };
    if (mentions("Unresolved extern function")) return !std::exchange(relocatable_, true);
    if (!device_code_only_)
      return device_code_only_ = is_nvrtc() ? mentions("error") : mentions("No such file or directory");
    const std::size_t known = unresolved_.size();
    for (const std::string_view line : split(log, '\n')) {
      if (line.starts_with(kLaunchMark) && line.find("error") != std::string_view::npos)
        unresolved_.emplace(line.substr(0, line.find('(')));
    }
    return unresolved_.size() > known;
  }

  [[nodiscard]] UserFile adapted(UserFile file) const {
    if (relocatable_) file.flags.emplace_back("--relocatable-device-code=true");
    return device_code_only_ ? without_host_code(std::move(file)) : file;
  }

  [[nodiscard]] UserFile without_host_code(UserFile file) const {
    std::vector<fs::path> folders = file.include_folders;
    folders.insert(folders.begin(), file.folder);
    const Includes includes = find_includes(file.text, folders);
    std::vector<std::string_view> texts{file.text};
    for (const SourceHeader& header : includes.headers) texts.push_back(header.text);

    // A template is compiled only for a launch, and those go with the host code.
    std::string instances;
    for (int count = 0; const OwnLaunch& launch : launches_in(texts)) {
      const std::string name = fmt::format("{}{}", kLaunchMark, count++);
      if (unresolved_.contains(name) || launch.kernel.find('<') == std::string::npos) continue;
      instances +=
          fmt::format("\n#line 1 \"{0}\"\n{1} auto* {0}_instance = {0}();", name, launch.kernel_function(name));
    }
    Names roots = words_of(tokenize(instances));
    roots.emplace("gemmtune_instance");
    for (const std::string_view text : texts) {
      for (const Declaration& one : outline(tokenize(text))) roots.insert(one.is_kernel ? one.name : "");
    }

    DeviceCode code = device_code({file.text, includes.headers, folders, toolkit_}, roots);
    absent_ = code.absent;
    if (is_nvrtc()) {
      file.flags.push_back(fmt::format("--pre-include={}", kStandInHeader));
      file.include_folders = std::move(code.folders);
      file.stand_ins = std::move(code.headers);
    } else {
      for (const std::string& name : code.absent) {
        if (name.find("..") == std::string::npos && !name.starts_with('/'))
          file.stand_ins.push_back({name, "#include <cstdint>\n#include <cstdio>\n"});
      }
    }
    file.text = (is_nvrtc() ? code.source : code.excerpt) + '\n' + instances + '\n';
    return file;
  }

  std::unique_ptr<FileCompiler> compiler_;
  std::optional<fs::path> toolkit_;
  mutable bool has_worked_ = false;
  mutable bool relocatable_ = false;
  mutable bool device_code_only_ = false;
  mutable Names unresolved_;  ///< launches whose template arguments aren't constants
  mutable Names absent_;
};

}  // namespace

std::unique_ptr<FileCompiler> lenient(std::unique_ptr<FileCompiler> compiler, std::optional<fs::path> toolkit) {
  return std::make_unique<Lenient>(std::move(compiler), std::move(toolkit));
}

}  // namespace gemmtune

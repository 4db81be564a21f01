// nvcc hands its arguments to a shell, and splits them at commas. So it is given none of the user's words but known
// flags: the source is a copy under a fixed name, and folders and macros reach the preprocessor in a response file.
#include <unistd.h>

#include <iomanip>
#include <sstream>

#include <fmt/core.h>
#include "support/environment.hpp"
#include "support/text.hpp"
#include "tuner/inspect/file/compilers.hpp"
#include "tuner/inspect/file/temp_dir.hpp"

namespace gemmtune {
namespace {

namespace fs = std::filesystem;

std::string preprocessor_flags(const UserFile& file) {
  std::ostringstream flags;
  flags << "-iquote " << std::quoted(file.folder.string()) << '\n';
  for (const fs::path& folder : file.include_folders) flags << std::quoted("-I" + folder.string()) << '\n';
  for (const std::string& macro : file.macros) flags << std::quoted("-D" + macro) << '\n';
  flags << "-idirafter stand-ins\n";
  return flags.str();
}

/// As deep in the temp_dir as the file is in its own tree, or `#include "../x.h"` would look in /tmp first.
fs::path place_of_copy(const UserFile& file) {
  fs::path place;
  for ([[maybe_unused]] const fs::path& part : file.folder) place /= "_";
  return place / "gemmtune.cu";
}

class Nvcc : public FileCompiler {
 public:
  Nvcc(const fs::path& program, Seconds patience) : program_(fs::absolute(program)), patience_(patience) {
    constexpr std::string_view kBeforeVersion = "Cuda compilation tools, release ";
    const std::string banner = TempDir().run({program_, "--version"}, patience).log;
    const std::size_t found = banner.find(kBeforeVersion);
    if (found == std::string::npos)
      throw InputError(
          fmt::format("{} doesn't answer --version as nvcc does; name one with --nvcc", quote(program.string())));
    const std::size_t start = found + kBeforeVersion.size();
    version_ = banner.substr(start, banner.find_first_not_of("0123456789.", start) - start);
  }

  [[nodiscard]] std::string name() const override { return "nvcc " + version_; }

  [[nodiscard]] Compiled compile(const UserFile& file, const std::string& target) const override {
    return run(file, {"-arch=" + target});
  }

  [[nodiscard]] Compiled list(const UserFile& file, const std::string& target) const override {
    return run(file, {"-arch=" + target, "-lineinfo", "--keep"});
  }

 private:
  [[nodiscard]] Compiled run(const UserFile& file, const Command& flags) const {
    const TempDir temp_dir;
    if (fs::canonical(temp_dir.path()).string().find_first_of("$`\"\\") != std::string::npos)
      throw InputError("nvcc would hand the name of TMPDIR to a shell; set it to a folder without $, `, \" or \\");
    temp_dir.write(place_of_copy(file), with_neutral_name(file.text));
    temp_dir.write("gemmtune.flags", preprocessor_flags(file));

    for (const auto& [name, text] : file.stand_ins) temp_dir.write("stand-ins" / fs::path(name), text);

    // The last three only let more files through.
    Command command{program_,
                    place_of_copy(file),
                    "-cubin",
                    "-Xptxas=-v",
                    "-Xcompiler=@gemmtune.flags",
                    "--expt-relaxed-constexpr",
                    "--extended-lambda",
                    "-std=c++20"};
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(), file.flags.begin(), file.flags.end());
    try {
      const auto [succeeded, log] = temp_dir.run(command, patience_);
      if (!succeeded) return {"", log.substr(0, log.find(" in the compilation of "))};  // which names the copy
      return {whole_file(temp_dir.path() / "gemmtune.cubin"), log, {}, whole_file(temp_dir.path() / "gemmtune.ptx")};
    } catch (const DeadlineMissed& missed) {
      return {"", missed.what()};
    }
  }

  fs::path program_;
  Seconds patience_;
  std::string version_;
};

}  // namespace

std::optional<fs::path> find_nvcc() {
  const std::string folders = fmt::format("{}:{}/bin", environment_variable("PATH").value_or(""),
                                          environment_variable("CUDA_HOME").value_or("/usr/local/cuda"));
  for (const std::string_view folder : split(folders, ':')) {
    if (fs::path program = fs::path(folder) / "nvcc"; !folder.empty() && access(program.c_str(), X_OK) == 0)
      return program;
  }
  return std::nullopt;
}

std::unique_ptr<FileCompiler> nvcc_compiler(const fs::path& program, Seconds patience) {
  return std::make_unique<Nvcc>(program, patience);
}

}  // namespace gemmtune

// NVRTC on a user's file, in a worker, since nothing else could stop it at the deadline.
#include "tuner/inspect/file/compilers.hpp"
#include "tuner/process/compile_pool.hpp"

namespace gemmtune {
namespace {

class NvrtcInWorker : public FileCompiler {
 public:
  NvrtcInWorker(Nvrtc nvrtc, Command worker, Seconds patience)
      : nvrtc_(std::move(nvrtc)), worker_(std::move(worker)), patience_(patience) {}

  [[nodiscard]] std::string name() const override { return nvrtc_.name(); }

  [[nodiscard]] Compiled compile(const UserFile& file, const std::string& target) const override {
    CompileJob job = job_for(file, target);
    job.source = with_neutral_name(job.source);
    return run(job);
  }

  [[nodiscard]] Compiled list(const UserFile& file, const std::string& target) const override {
    return run(listing_job(job_for(file, target)));
  }

 private:
  /// `#include "x.h"` looks beside the name that the source is given. `-default-device` lets an empty `main` through.
  [[nodiscard]] CompileJob job_for(const UserFile& file, const std::string& target) const {
    UserOptions user{file.folder / "gemmtune.cu", {"-std=c++20", "-default-device"}, file.stand_ins};
    std::vector<std::filesystem::path> folders = file.include_folders;
    if (const auto toolkit = nvrtc_.include_folder()) folders.insert(folders.end(), {*toolkit, *toolkit / "cccl"});
    for (const std::filesystem::path& folder : folders) user.flags.push_back("-I" + folder.string());
    for (const std::string& macro : file.macros) user.flags.push_back("-D" + macro);
    user.flags.insert(user.flags.end(), file.flags.begin(), file.flags.end());
    return {file.text, target, user};
  }

  [[nodiscard]] Compiled run(const CompileJob& job) const {
    CubinCache none("/dev/null", "", 0);  // a cache would miss changes to the file's headers
    try {
      return CompilePool(worker_, none, patience_).submit(job).get().compiled;
    } catch (const Error& error) {
      return {"", error.what()};  // as for an architecture that it doesn't know
    }
  }

  Nvrtc nvrtc_;
  Command worker_;
  Seconds patience_;
};

}  // namespace

std::unique_ptr<FileCompiler> nvrtc_compiler(const Nvrtc& nvrtc, const Command& worker, Seconds patience) {
  return std::make_unique<NvrtcInWorker>(nvrtc, worker, patience);
}

}  // namespace gemmtune

#include "runtime/lookup/sources.hpp"

#include "runtime/launch/driver.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

// A stored kernel is only ever asked for by a hash that the database gave, and a compile only once it is known to work.
// NOLINTBEGIN(bugprone-unchecked-optional-access)
namespace gemmtune {

Sources::Sources(Options options) : options_(std::move(options)) {
  const auto path = options_.database ? options_.database : default_database_path();
  if (!path) return;
  path_ = *path;
  database_ =
      options_.may_be_missing || !options_.database ? Database::open_if_present(path_) : Database::open_to_read(path_);
  if (!database_) return;
  winners_ = database_->winners();
  winners_for_older_drivers_ = database_->winners_for_older_drivers();
  general_kernels_ = database_->general_kernels();
  rates_ = database_->rates();
}

Kernel Sources::kernel(const std::string& hash) const {
  const std::scoped_lock lock(database_mutex_);
  return database_->kernel(hash);
}

Kernel Sources::kernel_without_image(const std::string& hash) const {
  const std::scoped_lock lock(database_mutex_);
  return database_->kernel_without_image(hash);
}

std::optional<std::string> Sources::why_not_compile(const Arch& arch, int driver) {
  if (options_.never_compile) return "the handle was opened never to compile";
  std::call_once(compiler_sought_, [this] {
    try {
      compiler_.emplace(options_.nvrtc);
    } catch (const Error& error) {
      why_no_compiler_ = error.what();
    }
  });
  if (!compiler_) return why_no_compiler_;
  const Nvrtc& nvrtc = compiler_->nvrtc;
  if (!nvrtc.knows(arch)) return concat(nvrtc.name(), " can't compile for ", arch_name(arch.version));
  if (driver != 0 && driver < nvrtc.oldest_driver()) {
    return concat(nvrtc.name(), " is too new for this driver, which is for CUDA ", cuda::version_text(driver));
  }
  return std::nullopt;
}

std::optional<std::string> Sources::known_wrong_result(const CompileJob& job) const {
  if (!database_) return std::nullopt;
  const std::scoped_lock lock(database_mutex_);
  return database_->known_wrong_result({}, {.source_hash = job.hash(), .compiler = compiler_->nvrtc.name()});
}

Compiled Sources::compile(const CompileJob& job) {
  if (auto cached = compiler_->cache.find(job)) return *cached;
  Compiled compiled = compiler_->nvrtc.compile(job);
  compiler_->cache.store(job, compiled);
  return compiled;
}

}  // namespace gemmtune
// NOLINTEND(bugprone-unchecked-optional-access)

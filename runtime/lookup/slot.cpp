#include "runtime/lookup/slot.hpp"

#include "runtime/compile/screen.hpp"
#include "runtime/launch/context.hpp"
#include "support/text.hpp"

namespace gemmtune {

Slot::Slot(Sources& sources, const Config& config, const std::string& kernel_hash, int registers, int driver)
    : sources_(sources), config_(&config), kernel_hash_(&kernel_hash), driver_(driver), registers_(registers) {}

Slot::Slot(Sources& sources, const Candidate& candidate, const Task& task)
    : sources_(sources),
      own_config_(candidate.config()),
      config_(&own_config_),
      job_(cubin_job(candidate, task.problem.kind(), task.arch())),
      state_(State::usable),
      recipe_(candidate.recipe(task)) {}

std::string Slot::why_unusable() const {
  const std::scoped_lock lock(mutex_);
  return why_unusable_;
}

void Slot::give_up(std::string reason) {
  why_unusable_ = std::move(reason);
  state_ = State::unusable;
}

bool Slot::examine() {
  if (state_ == State::unusable) return false;
  const std::scoped_lock lock(mutex_);
  if (state_ == State::unknown) {
    const Kernel kernel = sources_.kernel_without_image(*kernel_hash_);
    recipe_ = read_recipe(kernel.recipe).value_or(Recipe{});  // the database has checked it
    if (recipe_.version > kRecipeVersion) {
      give_up(concat("a stored kernel's recipe has version ", recipe_.version,
                     ", and this gemmtune reads up to version ", kRecipeVersion));
    } else if (driver_ != 0 && driver_ < kernel.oldest_driver) {
      give_up(concat("a stored kernel needs a driver for CUDA ", cuda::version_text(kernel.oldest_driver),
                     ", and this one is for ", cuda::version_text(driver_)));
    } else {
      state_ = State::usable;
    }
  }
  return state_ == State::usable;
}

bool Slot::fetch() {
  const std::scoped_lock lock(mutex_);
  if (!image_.empty() || state_ != State::usable) return state_ == State::usable;
  if (is_stored()) {
    image_ = sources_.kernel(*kernel_hash_).image;
  } else if (const auto wrong = sources_.known_wrong_result(job_)) {
    give_up("the default kernel was rejected: " + *wrong);
    return false;
  } else {
    Compiled compiled = sources_.compile(job_);
    const Screening screening = screen(compiled);
    if (screening.status != Status::ok) {
      give_up(concat("the default kernel was rejected: ", screening.reason));
      return false;
    }
    registers_ = screening.registers;
    image_ = std::move(compiled.image);
  }
  return true;
}

Kernel Slot::kernel() const {
  const std::scoped_lock lock(mutex_);
  return {image_, write_recipe(recipe_)};
}

const Launcher* Slot::load() {
  if (!fetch()) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (launcher_) return ready_;
  const CaptureRelaxed relaxed;
  ready_ = &launcher_.emplace(image_.c_str(), recipe_);
  return ready_;
}

}  // namespace gemmtune

// One kernel of a user's file, made ready for the compiler with any values of its knobs.
#pragma once

#include <optional>
#include <span>

#include "tuner/search/builder.hpp"
#include "tuner/template/device_code.hpp"
#include "tuner/template/launch_parts.hpp"
#include "tuner/template/parameters.hpp"

namespace gemmtune {

/// What the compiler made of the launch, for one problem.
struct LaunchShape {
  std::array<std::int64_t, 3> block{};
  std::array<std::int64_t, 3> grid{};
  std::int64_t shared_bytes = 0;
};

class UserTemplate {
 public:
  /// It asks the compiler which way to the launch works, and what the kernel takes. Throws an InputError if the kernel
  /// can't be singled out or launched, or if setting a knob would change nothing.
  UserTemplate(TemplateFile file, const TemplateFlags& flags, std::vector<Knob> knobs, Builder& builder, int arch);

  [[nodiscard]] const TemplateFile& file() const { return file_; }
  [[nodiscard]] const std::vector<Knob>& knobs() const { return knobs_; }

  [[nodiscard]] std::string_view kernel() const { return launch_.kernel_name(); }
  [[nodiscard]] std::string origins_text() const { return launch_.origins_text(); }
  [[nodiscard]] const Names& absent_headers() const { return code_.absent; }

  /// Empty if none of the configs that were tried compiles.
  [[nodiscard]] const std::optional<Signature>& signature() const { return signature_; }
  [[nodiscard]] Signature signature_in(const Compiled& compiled) const;

  /// For a `Key`.
  [[nodiscard]] std::string name() const { return file_.name_for(kernel()).text(); }

  /// The first of the result's symbols is the kernel's. The others are for `signature_in` and `launch_shape`.
  [[nodiscard]] CompileJob job(const std::vector<Setting>& settings, int arch, std::span<const Problem> problems) const;

  /// The setting's value or else the file's own, if it is a plain number.
  [[nodiscard]] std::optional<std::int64_t> value_of(std::string_view name, const std::vector<Setting>& settings) const;

 private:
  void prepare(const Nvrtc& nvrtc);
  bool try_launch(const std::vector<Setting>& settings, Builder& builder, int arch);
  bool works_around(LaunchParts::Part part, const std::string& error);
  void require_effect(const Knob& knob) const;

  TemplateFile file_;
  std::vector<Knob> knobs_;
  std::vector<std::string> compiler_flags_;
  LaunchParts launch_;
  DeviceCode code_;                  ///< with the file's own launch at its end
  std::vector<Setting> own_values_;  ///< that the kernel gives to names in the expressions
  UserOptions options_;
  std::map<LaunchParts::Part, std::string> obstacles_;  ///< in the file's own launch
  std::optional<Signature> signature_;
};

/// For the job's problem of that index.
LaunchShape launch_shape(const Compiled& compiled, std::size_t problem);

/// The file with these values for that kernel, as a user would have edited it: a name that it doesn't define gets a
/// `#define` at the top. Throws an InputError for a name that is only a template's parameter.
std::string tuned_source(const TemplateFile& file, std::string_view kernel, const std::vector<Setting>& settings);

}  // namespace gemmtune

// The four parts of a template's launch, and for each the ways to get it: a flag, the file's own launch, or a guess.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "kernel_templates/problem.hpp"
#include "tuner/template/own_launch.hpp"
#include "tuner/template/settings.hpp"
#include "tuner/template/template_file.hpp"

namespace gemmtune {

/// As the user typed them. The block, grid and smem are C++ in M, N, K and the file's own names.
struct TemplateFlags {
  std::optional<std::string> kernel;
  std::optional<std::string> block;
  std::optional<std::string> grid;
  std::optional<std::string> smem;
  std::optional<std::string> arguments;
  std::vector<std::string> compiler;  ///< lists of flags
};

class LaunchParts {
 public:
  enum Part : std::uint8_t { kKernel, kBlock, kGrid, kSmem };
  enum class Origin : std::uint8_t { flag, file, guess };
  static constexpr std::array<std::string_view, 4> kFlags{"--kernel", "--block", "--grid", "--smem"};

  /// Throws an InputError if the kernel can't be singled out, or a flag can't be read.
  LaunchParts(const TemplateFile& file, const TemplateFlags& flags, const std::vector<Knob>& knobs);

  [[nodiscard]] const std::string& kernel_name() const { return name_; }
  [[nodiscard]] const std::vector<std::string>& parameter_names() const { return parameters_; }
  [[nodiscard]] const std::vector<std::string>& roles() const { return roles_; }

  [[nodiscard]] Origin origin(Part part) const { return ways_.at(part).front().origin; }

  /// Goes on to the part's next way, if it has one.
  bool give_up_on(Part part);

  /// Where the file's grid is no use, the guesses at block and grid come first. Returns false if that changes nothing.
  bool prefer_guesses();

  /// `block from the file's launch, grid guessed`
  [[nodiscard]] std::string origins_text() const;

  /// The file's names that the present ways need.
  [[nodiscard]] Names roots() const;

  /// These two follow the user's source. Knobs get their values in the first as they do in the file, and are macros in
  /// the second. Their #line marks make the compiler name the flag of the part that is at fault.
  [[nodiscard]] std::string from_the_file() const;
  [[nodiscard]] std::string from_flags() const;

  /// A constant expression for a part, in the terms of those two.
  [[nodiscard]] std::string expression(Part part, const Problem& problem = {}) const;

 private:
  struct Way {
    Origin origin;
    std::string code;
    Names words;
  };

  void choose_kernel(const TemplateFile& file, const std::optional<std::string>& named);
  [[nodiscard]] std::map<std::string, std::string> sizes_of(const OwnLaunch& launch) const;
  void add_own_ways(const OwnLaunch& launch, std::span<const std::string_view> sources, const std::vector<Knob>& knobs);

  std::string name_;
  std::vector<std::string> parameters_;
  std::vector<std::string> roles_;
  Names template_parameters_;  ///< that are knobs
  bool prefers_guesses_ = false;
  Names sizes_;  ///< the names under which the launch knows them
  std::array<std::deque<Way>, 4> ways_;
};

}  // namespace gemmtune

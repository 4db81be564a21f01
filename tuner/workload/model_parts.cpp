#include "tuner/workload/model_parts.hpp"

#include <algorithm>

#include <fmt/core.h>
#include "support/error.hpp"
#include "support/text.hpp"

namespace gemmtune {
namespace {

/// What the names of the classes with a vocabulary head contain.
constexpr std::string_view kLanguageModels[] = {
    "ForCausalLM", "ForMaskedLM", "ForPreTraining", "LMHead", "DoubleHeads", "ForConditionalGeneration", "MTModel"};

std::string_view name_of_both(const EncoderDecoderType& type) { return type.encoder.name; }

const TowerType& tower_type(std::string_view name) {
  const auto type = std::ranges::find(tower_types(), name, &TowerType::name);
  if (type != tower_types().end()) return *type;
  throw InputError(fmt::format("model_type {} is none of those that --model understands ({}, {}, {}){}", quote(name),
                               join(tower_types(), ", ", &TowerType::name),
                               join(encoder_decoder_types(), ", ", name_of_both),
                               join(wrapper_types(), ", ", &WrapperType::name), kTuneItsCalls));
}

class PartsReader {
 public:
  PartsReader(const ModelConfig& whole, bool fused) : whole_(whole), fused_(fused) {}

  ModelParts read() && {
    const std::string name = whole_.text("model_type");
    if (const auto wrapper = std::ranges::find(wrapper_types(), name, &WrapperType::name);
        wrapper != wrapper_types().end()) {
      read_wrapper(*wrapper);
    } else if (const auto both = std::ranges::find(encoder_decoder_types(), name, name_of_both);
               both != encoder_decoder_types().end()) {
      add(whole_, both->encoder, "encoder.");
      add(whole_, both->decoder, "decoder.").cross_attention = true;
    } else {
      add(whole_, tower_type(name), "");
      refuse_further_towers(name);
    }
    return std::move(parts_);
  }

 private:
  void read_wrapper(const WrapperType& wrapper) {
    // Older configs have the text tower's fields at their top.
    if (!whole_.mentions("text_config") && whole_.mentions("num_hidden_layers")) {
      add(whole_, tower_type(wrapper.text), "");
    } else {
      add_inner("text_config", wrapper.text, wrapper.is_open, "");
    }
    add_inner("vision_config", wrapper.vision, wrapper.is_open, "vision.");
    leave_out(wrapper.left_out);
  }

  void add_inner(std::string_view field, std::string_view usual, bool is_open, std::string_view prefix) {
    const ModelConfig config = whole_.inner(field);
    try {
      const TowerType& type = tower_type(is_open && config.is_set("model_type") ? config.text("model_type") : usual);
      add(config.with_defaults(type.inner_defaults), type, prefix);
    } catch (const InputError& error) {
      throw InputError(fmt::format("in {}, {}", field, error.what()));
    }
  }

  Tower& add(const ModelConfig& given, const TowerType& type, std::string_view prefix) {
    const ModelConfig config = given.with_defaults(type.defaults);
    Tower& tower = parts_.towers.emplace_back(read_tower(config, type, has_vocabulary_head(type.role)));
    tower.prefix = prefix;
    if (fused_) tower.ends = read_epilogues(config, type, tower.gated);
    leave_out(type.left_out);
    if (tower.ends.lacks_activation) leave_out(fmt::format("the activation of {}, which can't be fused", type.name));
    if (config.is_set("num_nextn_predict_layers") || config.is_set("use_mtp"))
      leave_out("the layers that predict further tokens");
    return tower;
  }

  [[nodiscard]] bool has_vocabulary_head(Role role) const {
    if (role == Role::headless) return false;
    const std::vector<std::string> classes = whole_.texts("architectures");
    if (classes.empty()) return role == Role::decoder;
    return std::ranges::any_of(kLanguageModels,
                               [&](std::string_view part) { return classes.front().find(part) != std::string::npos; });
  }

  /// In a model that borrows the name of a type with one.
  void refuse_further_towers(std::string_view name) const {
    for (const auto& [field, meaning] : {std::pair("text_config", "several models in one"),
                                         {"vision_config", "several models in one"},
                                         {"is_encoder_decoder", "an encoder and a decoder"}}) {
      if (whole_.is_set(field))
        throw InputError(fmt::format("this {} model has {} ({}), which --model doesn't understand{}", quote(name),
                                     meaning, field, kTuneItsCalls));
    }
  }

  void leave_out(std::string_view part) {
    if (!part.empty() && std::ranges::count(parts_.left_out, part) == 0) parts_.left_out.emplace_back(part);
  }

  const ModelConfig& whole_;
  bool fused_;
  ModelParts parts_;
};

}  // namespace

ModelParts read_parts(const ModelConfig& config, bool fused) { return PartsReader(config, fused).read(); }

}  // namespace gemmtune

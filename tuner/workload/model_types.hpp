// The kinds of model that are understood, as their files in transformers define them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gemmtune {

/// What a type calls its sizes.
struct Fields {
  std::string_view blocks = "num_hidden_layers";
  std::string_view hidden = "hidden_size";
  std::string_view heads = "num_attention_heads";
  std::string_view inner = "intermediate_size";
  std::string_view embedding;      ///< empty where that is always the hidden size
  bool inner_is_optional = false;  ///< it is then `mlp_ratio` or four times the hidden size
  std::string_view head_dim = "head_dim";
  std::string_view other_blocks;  ///< that stands in for `blocks`
};

/// Whether some layers have a bias.
struct Bias {
  bool usual = false;
  std::string_view field;  ///< that can say otherwise
};

/// What a type's layers end in.
struct Endings {
  std::string_view activation = "silu";
  std::string_view activation_field = "hidden_act";
  Bias qkv;
  Bias output = qkv;
  Bias mlp;
  Bias vocabulary;
  bool norms_before_adding = false;  ///< so the residual can't be fused
};

enum class Role : std::uint8_t { decoder, encoder, headless };

/// Which blocks have experts, and whose fields give their sizes.
enum class Mixture : std::uint8_t { none, mixtral, gpt_oss, qwen, deepseek };

/// One stack of blocks.
struct TowerType {
  std::string_view name;
  Endings endings;
  Fields fields;
  Role role = Role::decoder;
  bool grouped = false;  ///< it heeds num_key_value_heads and head_dim
  bool gated = false;
  bool conv1d = false;
  bool latent = false;
  Mixture mixture = Mixture::none;
  std::string_view left_out;

  // As JSON, what its class puts for fields that a file leaves out. Inside another config, that can be any size.
  std::string_view defaults;
  std::string_view inner_defaults;
};

struct EncoderDecoderType {
  TowerType encoder;  ///< it has their name
  TowerType decoder;
};

/// A model whose text_config and vision_config each have a tower.
struct WrapperType {
  std::string_view name;
  std::string_view text;
  std::string_view vision;
  bool is_open;  ///< those may name other types than these
  std::string_view left_out;
};

std::span<const TowerType> tower_types();
std::span<const EncoderDecoderType> encoder_decoder_types();
std::span<const WrapperType> wrapper_types();

}  // namespace gemmtune

"""Hugging Face's `generate`, on four of Llama 8B's blocks with random weights: 24 new tokens for each of 8 prompts."""

import copy
from importlib import import_module
from typing import Any

import torch
from passes import serve

transformers = import_module("transformers")
PROMPT, NEW = 8, 24
torch.manual_seed(0)
torch.set_grad_enabled(False)
with torch.device("cuda"):
    config = transformers.LlamaConfig(num_hidden_layers=4, intermediate_size=14336, num_key_value_heads=8)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    prompts = torch.randint(3, config.vocab_size, (8, PROMPT))
exact = copy.deepcopy(model).float()


def generate() -> Any:
    options = {"min_new_tokens": NEW, "max_new_tokens": NEW, "output_logits": True, "return_dict_in_generate": True}
    return model.generate(prompts, attention_mask=torch.ones_like(prompts), pad_token_id=0, **options)


def error_of(result: Any) -> float:
    wanted = exact(result.sequences).logits[:, PROMPT - 1 : -1]
    return float((torch.stack(result.logits, 1) - wanted).norm() / wanted.norm())


serve(generate, torch.cuda.synchronize, error_of)

"""Times two of Qwen3-30B-A3B's blocks, as transformers runs them, with and without gemmtune.enable().

It needs a GPU and transformers 5. The weights are random. Errors are against the same model in float32.
"""

import copy
import statistics
import time
from importlib import import_module

import gemmtune
import torch

TOKENS = (64, 2048)


def milliseconds(model: torch.nn.Module, x: torch.Tensor) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(20):
        model(inputs_embeds=x)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / 20 * 1e3


def main() -> None:
    transformers = import_module("transformers")
    config = transformers.Qwen3MoeConfig(num_hidden_layers=2, head_dim=128, vocab_size=1024, use_cache=False)
    model = transformers.AutoModel.from_config(config, dtype=torch.bfloat16).eval()
    inputs = [torch.randn(1, tokens, config.hidden_size, dtype=torch.bfloat16) for tokens in TOKENS]
    exact = copy.deepcopy(model).float()
    expected = [exact(inputs_embeds=x.float()).last_hidden_state for x in inputs]
    gemmtune.enable()
    with gemmtune.tuning(budget=20):
        for x in inputs:
            model(inputs_embeds=x)

    print(f"# {torch.cuda.get_device_name()}\ntokens,way,ms,rms_error")
    for x, wanted in zip(inputs, expected, strict=True):
        times: dict[str, list[float]] = {"pytorch": [], "gemmtune": []}
        errors = {}
        for way in 7 * list(times):
            gemmtune.enable() if way == "gemmtune" else gemmtune.disable()
            errors[way] = (model(inputs_embeds=x).last_hidden_state - wanted).square().mean().sqrt().item()
            times[way].append(milliseconds(model, x))
        for way, samples in times.items():
            print(f"{x.shape[1]},{way},{statistics.median(samples):.3f},{errors[way]:.5f}")


if __name__ == "__main__":
    with torch.no_grad(), torch.device("cuda"):
        main()

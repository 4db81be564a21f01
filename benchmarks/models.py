"""models.py [NAME...]: times eight blocks of unchanged Hugging Face models, eager and compiled, with gemmtune and without.

It needs a GPU and transformers 5, and tunes what the default database lacks. The weights are random, and there is no
cache of keys and values. Each way is a CUDA graph, so the host's time doesn't count.
"""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import gemmtune
import torch
from torch import Tensor

SIZES = ("hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads")
MODELS = {  # its config's class, those sizes, its type, and batches as sequences x tokens
    "llama-8b": ("LlamaConfig", (4096, 14336, 32, 8), torch.bfloat16, ((8, 1), (1, 1024))),
    "qwen3-0.6b": ("Qwen3Config", (1024, 3072, 16, 8), torch.bfloat16, ((8, 1), (4, 512))),
    "bert-large": ("BertConfig", (1024, 4096, 16), torch.float16, ((1, 128), (32, 256))),
}
BLOCKS = 8
TURNS = 5
TURN_SECONDS = 0.1


def through_blocks(model: Any, tokens: Tensor, backend: str | None) -> Callable[[], Tensor]:
    """What comes before the first block reads from the device, which a graph can't. So it runs once, here."""
    blocks = model.layers if hasattr(model, "layers") else model.encoder.layer
    seen: list[Any] = []
    hook = blocks[0].register_forward_pre_hook(lambda _, *given: seen.extend(given), with_kwargs=True)
    model(input_ids=tokens)
    hook.remove()
    forwards = [torch.compile(one.forward, backend=backend, dynamic=False) if backend else one for one in blocks]

    def run() -> Tensor:
        states: Tensor = seen[0][0]
        for forward in forwards:
            states = forward(states, *seen[0][1:], **seen[1])
        return states

    return run


def captured(run: Callable[[], Tensor], with_gemmtune: bool) -> torch.cuda.CUDAGraph:
    with gemmtune.tuning() if with_gemmtune else nullcontext():
        run()
    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return graph


def microseconds(graph: torch.cuda.CUDAGraph, replays: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(replays):
        graph.replay()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / replays * 1e6


def race(graphs: list[torch.cuda.CUDAGraph]) -> list[float]:
    """Half of each turn lets the clock settle."""
    replays = round(1e6 * TURN_SECONDS / 2 / microseconds(graphs[0], 3)) + 1
    rounds = [[[microseconds(graph, replays) for _ in range(2)][1] for graph in graphs] for _ in range(TURNS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main(names: list[str]) -> None:
    transformers = import_module("transformers")
    torch._dynamo.config.recompile_limit = 64
    print(
        f"# {torch.cuda.get_device_name()}\nmodel,batch,eager_us,enabled_us,vs_eager,inductor_us,backend_us,vs_inductor"
    )
    for name in names:
        config_class, sizes, dtype, batches = MODELS[name]
        options = dict(zip(SIZES, sizes, strict=False), num_hidden_layers=BLOCKS, use_cache=False)
        with torch.device("cuda"):
            model = transformers.AutoModel.from_config(getattr(transformers, config_class)(**options), dtype=dtype)
        for batch in batches:
            tokens = torch.randint(1000, batch, device="cuda")
            eager, inductor, ours = (
                through_blocks(model.eval(), tokens, way) for way in (None, "inductor", "gemmtune")
            )
            graphs = [captured(eager, False)]
            gemmtune.enable()
            graphs.append(captured(eager, True))
            gemmtune.disable()
            times = race([*graphs, captured(inductor, False), captured(ours, True)])
            pairs = (f"{theirs:.0f},{own:.0f},{theirs / own:.3f}" for theirs, own in (times[:2], times[2:]))
            print(name, f"{batch[0]}x{batch[1]}", *pairs, sep=",", flush=True)


if __name__ == "__main__":
    with torch.no_grad():
        main(sys.argv[1:] or list(MODELS))

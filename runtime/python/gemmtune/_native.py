"""The compiled part of the package, runtime/python/module.cpp. Loading it starts no CUDA."""

import ctypes
import os
from pathlib import Path

import torch
from _gemmtune_program import find_nvrtc

if tuple(int(part) for part in torch.__version__.split(".")[:2]) < (2, 10):
    raise ImportError(f"gemmtune needs PyTorch 2.10 or later, and this is {torch.__version__}")

_library = ctypes.CDLL(str(Path(__file__).parent / "lib/libgemmtune_torch.so"))
_library.gemmtune_torch_take_devices.restype = ctypes.c_uint64


def _call(name: str, *texts: str | Path | None) -> None:
    function = getattr(_library, f"gemmtune_torch_{name}")
    function.restype = ctypes.c_char_p
    if failure := function(*(None if text is None else os.fsencode(text) for text in texts)):
        raise RuntimeError(os.fsdecode(failure))


def implement_linear() -> None:
    """Gives the operator its kernel."""
    _call("implement_linear", find_nvrtc())


def serve_from(database: Path | None) -> None:
    """Later calls take their kernels from the database as it is now; None is the default one."""
    _call("open", database)


def record(recording: Path | None) -> None:
    """Later calls are noted in the file; None stops that."""
    _call("record", recording)


def take_devices() -> list[int]:
    """Those that were used since it was last asked."""
    bits = _library.gemmtune_torch_take_devices()
    return [index for index in range(bits.bit_length()) if bits >> index & 1]

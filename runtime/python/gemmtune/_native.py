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
_library.gemmtune_torch_is_invariant.restype = ctypes.c_bool


def _call(name: str, *texts: str | Path | None) -> None:
    function = getattr(_library, f"gemmtune_torch_{name}")
    function.restype = ctypes.c_char_p
    if failure := function(*(None if text is None else os.fsencode(text) for text in texts)):
        raise RuntimeError(os.fsdecode(failure))


def implement() -> None:
    """Gives the operators their kernels."""
    _call("implement", find_nvrtc())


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


def take_over_cublas(on: bool) -> None:
    """PyTorch's calls of cuBLAS go through gemmtune, or no longer do."""
    _call("enable" if on else "disable")


def set_invariant(on: bool) -> None:
    """For later calls by every route."""
    _library.gemmtune_torch_set_invariant(ctypes.c_bool(on))


def is_invariant() -> bool:
    """At first, as $GEMMTUNE_INVARIANT says."""
    return bool(_library.gemmtune_torch_is_invariant())


STEPS = {"bias": 1, "relu": 2, "gelu": 4, "gelu_tanh": 8, "silu": 16, "gated": 32, "residual": 64}
DTYPES = {torch.float16: 1, torch.bfloat16: 2}
_ROW_MAJOR = 101
_AS_IS = 111


class _Problem(ctypes.Structure):
    """gemmtune_problem"""

    _fields_ = (
        *((name, ctypes.c_int64) for name in ("size", "m", "n", "k", "lda", "ldb", "ldc")),
        *((name, ctypes.c_int) for name in ("order", "trans_a", "trans_b", "accumulate")),
        ("alignment", ctypes.c_int64),
        *((name, ctypes.c_int) for name in ("dtype", "out_dtype")),
        *((name, ctypes.c_int64) for name in ("epilogue", "invariant", "batch", "groups")),
    )


_library.gemmtune_torch_compare.restype = ctypes.c_char_p


def is_faster(like: torch.Tensor, trans_a: bool, trans_b: bool, **fields: int) -> bool:
    """Whether gemmtune was measured to beat cuBLAS, in that tensor's type and on its device. A recording notes it if not."""
    problem = _Problem(
        ctypes.sizeof(_Problem),
        order=_ROW_MAJOR,
        trans_a=_AS_IS + trans_a,
        trans_b=_AS_IS + trans_b,
        dtype=DTYPES[like.dtype],
        **fields,
    )
    answer = ctypes.c_bool()
    with torch.cuda.device(like.device.index if like.is_cuda else -1):
        if failure := _library.gemmtune_torch_compare(ctypes.byref(problem), ctypes.byref(answer)):
            raise RuntimeError(os.fsdecode(failure))
    return answer.value

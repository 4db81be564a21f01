"""Switches gemmtune on for a model that doesn't call it."""

from . import _backend, _native


def enable() -> None:
    """From now on, PyTorch's float16 and bfloat16 matrix products run on gemmtune wherever it was measured to be faster.

    That covers `mm`, `addmm` and `linear`, forward and backward, in all threads. All other calls go to cuBLAS as before,
    and `tuning()` notes them. Nothing about a model changes. A CUDA graph keeps the kernels that it captured.

    Raises:
        RuntimeError: the database can't be read, or this PyTorch doesn't load cuBLAS as a library.
    """
    _native.take_over_cublas(True)


def disable() -> None:
    """Undoes `enable`."""
    _native.take_over_cublas(False)


def set_invariant(on: bool = True) -> None:
    """From now on, a row of a product has the same bits whatever the batch is, and wherever it lies in it; tuned or not.

    It holds for gemmtune's functions, the compile backend and `enable`, in all threads. Those two then take every
    product that they can, faster or not, and report any that they can't. `tuning()` tunes invariant kernels.
    """
    _native.set_invariant(on)
    _backend.note_invariance(on)

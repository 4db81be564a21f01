"""Where there is no GPU, the tests run on the CPU through the stand-ins that $STAND_INS names."""

import ctypes
import os
import tempfile
from functools import partial

import pytest
import torch

FOLDER = tempfile.TemporaryDirectory()
os.environ["GEMMTUNE_DB"] = f"{FOLDER.name}/default.db"
os.environ.setdefault("GEMMTUNE_CACHE", f"{FOLDER.name}/cache")

if torch.cuda.is_available():
    torch.set_default_device("cuda")
    STAND_IN = None
else:
    *_, STAND_IN = (ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in os.environ["STAND_INS"].split(":"))
    from gemmtune import _backend, _items, _operators, _takeover

    _backend._DEVICE_TYPE = "cpu"
    _operators._library.impl("linear", _operators._autocast, "AutocastCPU")
    _items._library.impl("grouped_linear", partial(_items._autocast, _items.grouped_linear), "AutocastCPU")
    _takeover._DISPATCH_KEY = "CPU"


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture
def gpu():
    if STAND_IN:
        pytest.skip("needs a GPU")


@pytest.fixture
def stand_in():
    return STAND_IN or pytest.skip("needs the stand-in for a GPU")


@pytest.fixture
def library():
    """Calls reach libgemmtune, on the mock driver if need be."""
    flag = ctypes.c_bool.in_dll(STAND_IN, "stand_in_calls_library") if STAND_IN else ctypes.c_bool()
    flag.value = True
    yield
    flag.value = False


@pytest.fixture
def calls(stand_in):
    """gemmtune is faster up to 16 rows; this counts the calls that it gets."""
    limit, count = (ctypes.c_int64.in_dll(stand_in, f"stand_in_{name}") for name in ("wins_up_to", "calls"))
    limit.value, count.value = 16, 0
    yield count
    limit.value = 0


@pytest.fixture
def without_inductor(monkeypatch):
    """It is slow, and does nothing to gemmtune's operators."""
    monkeypatch.setattr(torch, "_TorchCompileInductorWrapper", lambda *_: lambda graph, _: graph.forward)

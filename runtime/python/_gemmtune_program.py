"""The `gemmtune` command. It stands outside the package so that it starts without importing PyTorch."""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

PROGRAM = Path(__file__).parent / "gemmtune/bin/gemmtune"


def find_nvrtc() -> str | None:
    """That of $GEMMTUNE_NVRTC, else the one in NVIDIA's wheel. None leaves gemmtune to look on the system."""
    if named := os.environ.get("GEMMTUNE_NVRTC"):
        return named
    nvidia = find_spec("nvidia")
    for library in ("cu13/lib/libnvrtc.so.13", "cuda_nvrtc/lib/libnvrtc.so.12"):
        for folder in (nvidia and nvidia.submodule_search_locations) or ():
            if Path(folder, library).exists():
                return str(Path(folder, library))
    return None


def environment() -> dict[str, str]:
    """What the program is to run in."""
    nvrtc = find_nvrtc()
    return {**os.environ, "GEMMTUNE_NVRTC": nvrtc} if nvrtc else dict(os.environ)


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, ["gemmtune", *sys.argv[1:]], environment())

"""Tunes the problems that a piece of a program runs."""

import os
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import _gemmtune_program
import torch

from . import _backend, _native

_recording = threading.Lock()
_database: Path | None = None  # that calls are served from; None is the default one
_tuned: set[tuple[object, ...]] = set()  # each problem, with where and how it was tuned

_SOME_SHAPE_FAILED = 1  # the program's exit status


@contextmanager
def tuning(budget: float | None = None, db: str | os.PathLike[str] | None = None) -> Iterator[None]:
    """Notes the problems that run inside it, tunes them on leaving, and serves the winners from then on.

    Calls count from any thread: those of gemmtune's functions, of the compile backend, and under `enable` PyTorch's own.
    More than eight values of M for one layer are tuned as a range. Those that the database has winners for aren't
    tuned again. If the block raises, nothing is tuned. A CUDA graph keeps the kernels that it captured, so capture after.

    Args:
        budget: the seconds that tuning may take on each kind of GPU; by default, a few for each problem.
        db: the database to store in and to serve from. By default it is the last that was named here, else that of
            $GEMMTUNE_DB, else ~/.local/share/gemmtune/gemmtune.db.

    Raises:
        RuntimeError: the database can't be used, or the search couldn't run. A problem that couldn't be tuned, as for
            lack of memory, only gives a warning, and goes on running untuned.
    """
    if budget is not None and not (isinstance(budget, int | float) and 0 < budget < float("inf")):
        raise ValueError(f"budget is {budget!r}, but must be a positive number of seconds")
    database = _database if db is None else Path(db).expanduser().absolute()
    if not _recording.acquire(blocking=False):
        raise RuntimeError("gemmtune.tuning() is already under way")

    try:
        if database != _database and database and database.exists():
            _serve_from(database)
        with tempfile.TemporaryDirectory(prefix="gemmtune-") as folder:
            recording = Path(folder, "calls.csv")
            _native.take_devices()
            _native.record(recording)
            _backend.note_tuning(True)
            try:
                yield
            finally:
                _backend.note_tuning(False)
                _native.record(None)
            _tune(recording, budget, database)
    finally:
        _recording.release()


def _serve_from(database: Path | None) -> None:
    global _database
    _native.serve_from(database)
    _database = database


def _tune(recording: Path, budget: float | None, database: Path | None) -> None:
    """A block in a loop costs nothing once it has met all its problems."""
    used = _native.take_devices() or _devices_with_tensors()
    problems = {row.rpartition(",")[0] for row in recording.read_text().splitlines()}  # the last cell is a count
    wanted = {(problem, device, budget, database) for problem in problems for device in used}
    if len(problems) < 2 or wanted <= _tuned:  # the first row is the header
        return
    options = [f"--shapes={recording}", "--require-gpu", "--ranges"]
    options += [] if budget is None else [f"--budget={budget:f}s"]
    options += [] if database is None else [f"--db={database}"]
    statuses = {_search([*options, f"--device={device}"]) for device in _freed(used)}
    if failures := statuses - {0, _SOME_SHAPE_FAILED}:
        raise RuntimeError(f"`gemmtune search` ended with status {min(failures)}; its messages above say why")
    if database is None or database.exists():
        _serve_from(database)
    if _SOME_SHAPE_FAILED in statuses:
        warnings.warn("gemmtune couldn't tune everything; its messages above say why", RuntimeWarning, stacklevel=4)
    else:
        _tuned.update(wanted)


def _devices_with_tensors() -> list[int]:
    """A call that was left to PyTorch doesn't say where it ran."""
    devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    return [device for device in devices if torch.cuda.memory_reserved(device) > 0] or [0]


def _freed(devices: list[int]) -> list[int]:
    """One device of each kind, left idle and with the memory that PyTorch only had cached given back."""
    for device in devices:
        torch.cuda.synchronize(device)
    torch.cuda.empty_cache()
    roomiest_last = sorted(devices, key=lambda device: torch.cuda.mem_get_info(device)[0])
    return list({torch.cuda.get_device_name(device): device for device in roomiest_last}.values())


def _search(options: list[str]) -> int:
    """It runs apart, so a faulty kernel can't harm this process. A notebook shows only what passes through Python."""
    with subprocess.Popen(
        [_gemmtune_program.PROGRAM, "search", *options],
        env=_gemmtune_program.environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=None if sys.stderr.isatty() else subprocess.PIPE,
        errors="replace",
    ) as search:
        try:
            for line in search.stderr or ():
                print(line, end="", file=sys.stderr, flush=True)
            return search.wait()
        finally:
            search.terminate()  # if this process was interrupted; what it has found so far is stored

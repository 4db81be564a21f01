"""gemmtune.tuning(), and the package as a program finds it."""

import json
import os
import sqlite3
import subprocess
import sys

import _gemmtune_program
import gemmtune
import pytest
import reference
import torch
from gemmtune import _tuning
from reference import assert_rounded_once, normal


@pytest.fixture(autouse=True)
def search(monkeypatch, library):
    """Without a GPU, the search stores estimates for the mock driver's."""
    if not torch.cuda.is_available():
        real = _tuning._search
        monkeypatch.setattr(_tuning, "_freed", lambda devices: [0])
        monkeypatch.setattr(
            _tuning,
            "_search",
            lambda options: real([o for o in options[:-1] if o != "--require-gpu"] + ["--arch=sm_86"]),
        )
    yield
    _tuning._serve_from(None)


def winners(database):
    return sqlite3.connect(database).execute("SELECT m, n, k, input_type, epilogue FROM best ORDER BY m").fetchall()


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], check=False, capture_output=True, text=True, env=os.environ | environment
    )


def test_it_tunes_what_ran_inside_and_shows_progress(tmp_path, capsys):
    x, weight, residual = normal(16, 64), normal(64, 64), normal(16, 32)
    options = {"activation": "silu", "gated": True, "residual": residual}
    with gemmtune.tuning(budget=60, db=tmp_path / "my.db"):
        gemmtune.linear(x, weight, **options)
    assert winners(tmp_path / "my.db") == [(16, 32, 64, "bf16", "silu+gated+residual")]
    assert "16x32x64:nt bf16 silu+gated+residual" in capsys.readouterr().err
    assert_rounded_once(gemmtune.linear(x, weight, **options), reference.linear(x, weight, **options))

    with gemmtune.tuning():
        gemmtune.linear(x[:8], weight, activation="silu", gated=True)
    assert len(winners(tmp_path / "my.db")) == 2


def test_a_block_in_a_loop_searches_once_and_leaks_nothing(tmp_path, capsys):
    open_files = []
    for _ in range(3):
        with gemmtune.tuning(db=tmp_path / "my.db"):
            gemmtune.linear(normal(8, 64), normal(64, 64), activation="silu", gated=True)
        open_files.append(len(os.listdir("/proc/self/fd")))
    assert open_files[1] == open_files[2]
    assert capsys.readouterr().err.count("Tuning 1 shape") == 1


def test_nothing_is_tuned_after_an_exception_or_without_calls(tmp_path):
    with pytest.raises(ZeroDivisionError), gemmtune.tuning(db=tmp_path / "my.db"):
        gemmtune.linear(normal(8, 64), normal(64, 64), activation="silu", gated=True)
        raise ZeroDivisionError
    with gemmtune.tuning(db=tmp_path / "my.db"):
        pass
    assert not (tmp_path / "my.db").exists()


def test_bad_arguments_are_refused_before_the_block_runs(tmp_path):
    (tmp_path / "notes.txt").write_text("no database, but long enough to have been the header of one\n" * 4)
    with pytest.raises(RuntimeError, match="notes.txt"), gemmtune.tuning(db=tmp_path / "notes.txt"):
        pytest.fail("it ran")
    with pytest.raises(ValueError, match="budget is -1"), gemmtune.tuning(budget=-1):
        pytest.fail("it ran")
    with gemmtune.tuning(), pytest.raises(RuntimeError, match="already under way"), gemmtune.tuning():
        pytest.fail("it ran")


def test_it_copes_with_most_of_the_memory_in_use(gpu, tmp_path):
    x, weight = normal(16, 8192), normal(16384, 8192)
    torch.cuda.empty_cache()
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - (2 << 30), dtype=torch.uint8)
    with gemmtune.tuning(db=tmp_path / "my.db"):
        gemmtune.linear(x, weight)
    del ballast
    torch.cuda.empty_cache()
    assert winners(tmp_path / "my.db") == [(16, 16384, 8192, "bf16", "none")]


def test_importing_starts_no_cuda_and_opens_no_database(tmp_path):
    (tmp_path / "bad.db").write_text("text\n" * 100)
    code = """
import os, gemmtune, torch
if os.fork() == 0:
    os._exit(0 if not torch.cuda.is_available() or torch.ones(1, device="cuda").item() == 1 else 1)
print(os.wait()[1])
"""
    assert python(code, GEMMTUNE_DB=str(tmp_path / "bad.db")).stdout == "0\n"


def test_without_pytorch_it_imports_and_says_what_is_missing():
    result = python("import sys; sys.modules['torch'] = None; import gemmtune; print('in'); gemmtune.linear")
    assert result.stdout == "in\n"
    assert "gemmtune.linear needs PyTorch" in result.stderr


def test_the_command_runs_the_program():
    code = (
        "import sys, _gemmtune_program; sys.argv += ['shapes', '--shape', '1x2x3', '--json']; _gemmtune_program.main()"
    )
    assert json.loads(python(code).stdout)[0]["k"] == 3


def test_nvrtc_is_found_in_nvidias_wheel(tmp_path, monkeypatch):
    library = tmp_path / "nvidia/cu13/lib/libnvrtc.so.13"
    library.parent.mkdir(parents=True)
    library.touch()
    monkeypatch.delenv("GEMMTUNE_NVRTC", raising=False)
    monkeypatch.delitem(sys.modules, "nvidia", raising=False)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert _gemmtune_program.find_nvrtc() == str(library)

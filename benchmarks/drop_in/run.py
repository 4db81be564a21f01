#!/usr/bin/env python3
"""run.py GEMMTUNE [NAME...]: times programs that know nothing of gemmtune, alone and under `gemmtune exec`.

It needs a GPU, nvcc, PyTorch, transformers and CuPy. Each program prints a line once it is ready. It then makes a pass for
every line on its standard input, and answers with the pass's wall time and its error against float32. So two copies of
one can take turns.
"""

import statistics
import subprocess
import sys
import tempfile
from itertools import chain
from pathlib import Path

HERE = Path(__file__).parent
PROGRAMS = ("cublas.cu", "cupy_layers.py", "generate.py", "train.py")
PASSES = 15


class Program:
    def __init__(self, *command: str) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.seconds: list[float] = []
        self.errors: list[float] = []

    def read_line(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline() or sys.exit(f"{self.process.args!r} gave no answer")

    def make_pass(self) -> None:
        print(file=self.process.stdin, flush=True)
        seconds, error = map(float, self.read_line().split())
        self.seconds.append(seconds)
        self.errors.append(error)

    def end(self) -> None:
        self.process.communicate()
        if self.process.returncode != 0:
            sys.exit(f"{self.process.args!r} failed")


def command_for(source: str, folder: str) -> list[str]:
    if source.endswith(".py"):
        return [sys.executable, str(HERE / source)]
    program = str(Path(folder, source).with_suffix(""))
    subprocess.run(["nvcc", "-O2", HERE / source, "-o", program, "-lcublas", "-lcublasLt", "-ldl"], check=True)
    return [program]


def compare(name: str, tuned: Program, alone: Program, under_exec: Program) -> None:
    tuned.make_pass()
    tuned.end()
    for _ in range(PASSES):
        alone.make_pass()
        under_exec.make_pass()
    alone.end()
    under_exec.end()
    before, after = (1e3 * statistics.median(one.seconds) for one in (alone, under_exec))
    print(f"{name},{before:.2f},{after:.2f},{before / after:.3f},{alone.errors[-1]:.3e},{under_exec.errors[-1]:.3e}")


def main(gemmtune: str, *names: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        exec_ = [gemmtune, "exec", "--db", f"{folder}/tuned.db"]
        # They all start now, since that takes longer than their passes. None makes a product before its first.
        started = {}
        for name in reversed(names or PROGRAMS):
            command = command_for(name, folder)
            started[name] = [Program(*way, *command) for way in ([*exec_, "--tune", "-q", "--"], [], [*exec_, "--"])]
        for program in chain(*started.values()):
            program.read_line()
        print("program,alone_ms,under_exec_ms,speed,error_alone,error_under_exec")
        for name in reversed(started):
            compare(name, *started[name])
        subprocess.run([*exec_, "--", *command_for("passing_on.cu", folder)], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)

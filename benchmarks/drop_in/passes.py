"""A program's side of its talk with run.py."""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def serve(work: Callable[[], Result], wait: Callable[[], None], error_of: Callable[[Result], float]) -> None:
    wait()
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        result = work()
        wait()
        print(time.perf_counter() - start, error_of(result), flush=True)

"""nodulekit's jobs, done with the usual Python libraries. Each module runs as `python -m MODULE JOB`."""

import sys
import time
from collections.abc import Callable


def serve(*jobs: Callable[..., float | None]) -> None:
    """Runs the job that the command line names. Prints the seconds that it returns, or else those that it took."""
    start = time.perf_counter()
    seconds = {job.__name__: job for job in jobs}[sys.argv[1]](*sys.argv[2:])
    print(seconds or time.perf_counter() - start)


def seconds_a_step(step: Callable[[], object], steps: int, wait: Callable[[], object] = lambda: None) -> float:
    """Without the first, which warms up. `wait` returns once a GPU has caught up."""
    step()
    wait()
    start = time.perf_counter()
    for _ in range(steps - 1):
        step()
    wait()
    return (time.perf_counter() - start) / (steps - 1)


def has_bf16() -> bool:
    """Without these instructions bf16 is emulated, and fp32 is PyTorch's faster precision."""
    with open("/proc/cpuinfo") as file:
        return "avx512_bf16" in file.read()

"""Times every command with every method beside its peer, and prints a Markdown table. Run it on a quiet machine."""

import argparse
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from program import CHECKOUT, PROGRAM

from benchmarks.gpu_jobs import gpu_jobs
from benchmarks.inputs import peer_command
from benchmarks.jobs import OUT, Commands, Job, all_jobs

COLUMNS = ["command", "method", "input", "s", "GB", "peer", "its s", "its GB", "ratio", "ratio to its work alone"]
ENOUGH_SECONDS = 3
MOST_RUNS = 5


@dataclass
class Run:
    seconds: float
    peak_gb: float
    output: str


def run(command: list[object]) -> Run:
    """A child's peak memory starts from its parent's, so this script imports nothing large."""
    shutil.rmtree(OUT, ignore_errors=True)
    words = list(map(str, command))
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"error: failed: {' '.join(words)}")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 2**20, output)


def median_of(measure: Callable[[], Run]) -> Run:
    start, runs = time.perf_counter(), [measure()]
    while len(runs) < MOST_RUNS and (time.perf_counter() - start < ENOUGH_SECONDS or len(runs) % 2 == 0):
        runs.append(measure())
    return sorted(runs, key=lambda own: own.seconds)[len(runs) // 2]


def seconds_a_step(model: Path, warm_up_steps: int) -> float:
    """From the checkpoint's header."""
    with (model / "checkpoints/last.safetensors").open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    rows = json.loads(header["__metadata__"]["nodulekit"])["run"]["metrics"][warm_up_steps - 1 :]
    return float(rows[-1]["moment"]["seconds"] - rows[0]["moment"]["seconds"]) / (len(rows) - 1)


def time_ours(job: Job, commands: Commands) -> Run:
    done = run([PROGRAM, *job.command.split(), *commands.ours, "--quiet"])
    return Run(seconds_a_step(Path(OUT), commands.warm_up_steps), done.peak_gb, "") if commands.by_step else done


@functools.cache
def time_peer(job: str, *words: object) -> Run:
    return median_of(lambda: run(peer_command(job, *words)))


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.{3 if value >= 1 else 2}g}"


def cells_of(job: Job, with_peers: bool) -> list[str]:
    commands = job.prepare()
    ours = median_of(lambda: time_ours(job, commands))
    size = job.input + (", a step" if commands.by_step else "")
    cells = [f"`{job.command}`", job.method, size, figure(ours.seconds), f"{ours.peak_gb:.2f}"]
    if not commands.peer or not with_peers:
        return cells + [""] * 5
    peer = time_peer(*commands.peer)
    work_s = float(peer.output.splitlines()[-1])
    whole_s = work_s if commands.by_step else peer.seconds
    ratios = [f"{whole_s / ours.seconds:.1f}", "" if commands.by_step else f"{work_s / ours.seconds:.1f}"]
    return [*cells, commands.peer_name, figure(whole_s), f"{peer.peak_gb:.2f}", *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("series", type=Path, nargs="?", help="the DICOM folder of a large chest CT")
    parser.add_argument("crops", type=Path, nargs="?", help="a folder of 900 nodule crops")
    parser.add_argument("--only", default="", help="a regular expression for 'COMMAND METHOD INPUT'")
    parser.add_argument("--no-peers", action="store_true", help="time nodulekit alone")
    parser.add_argument("--gpu", action="store_true", help="the jobs of scripts/gpu-check, which take no inputs")
    args = parser.parse_args()
    if not args.gpu and not args.crops:
        parser.error("give a series and a folder of crops")
    jobs = gpu_jobs() if args.gpu else all_jobs(args.series.resolve(), args.crops.resolve())
    (CHECKOUT / "build/bench").mkdir(parents=True, exist_ok=True)
    os.chdir(CHECKOUT / "build/bench")
    print(f"| {' | '.join(COLUMNS)} |\n|{'---|' * len(COLUMNS)}")
    for job in jobs:
        if re.search(args.only, f"{job.command} {job.method} {job.input}"):
            print(f"| {' | '.join(cells_of(job, not args.no_peers))} |", flush=True)


if __name__ == "__main__":
    main()

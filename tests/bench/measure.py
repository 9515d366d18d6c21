"""Runs commands, and measures what they cost."""

import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

POLL_SECONDS = 0.001


class Cost(NamedTuple):
    cpu_seconds: float  # user and system, of all its processes
    wall_seconds: float
    peak_megabytes: float  # resident, of its largest process


def clear(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    (scratch / "out").mkdir(parents=True)


def run(command: list[str], scratch: Path) -> Cost:
    """Runs a command in scratch/out, after clearing all of `scratch`."""
    clear(scratch)
    return resume(command, scratch)


def resume(command: list[str], scratch: Path) -> Cost:
    """Runs a command in scratch/out, among what earlier ones left in `scratch`."""
    peak_file = scratch / "peak"
    # A child of Python starts with Python's peak as its own, so a small program stands between.
    timed = ["/usr/bin/time", "--format=%M", f"--output={peak_file}", *command]
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(timed, cwd=scratch / "out", stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            log.seek(0)
            raise subprocess.CalledProcessError(child.returncode, command, log.read().decode(errors="replace"))
    return Cost(usage.ru_utime + usage.ru_stime, wall_seconds, int(peak_file.read_text()) * 1024 / 1e6)


def seconds_to_output(command: list[str], scratch: Path, output: Path) -> float:
    """Resumes with a command, and gives the time from its start until `output` is seen to be longer."""
    size = output.stat().st_size
    with ThreadPoolExecutor(1) as pool:
        started = time.perf_counter()
        running = pool.submit(resume, command, scratch)
        while output.stat().st_size <= size and not running.done():
            time.sleep(POLL_SECONDS)
        seconds = time.perf_counter() - started
        running.result()
    return seconds


def medians(commands: dict[str, list[str]], rounds: int, scratch: Path) -> dict[str, Cost]:
    """Runs the commands in turn, so that a change in the machine's load falls on all of them."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(run(command, scratch))
    return {name: Cost(*map(median, zip(*runs))) for name, runs in costs.items()}

"""Reloads of a pipeline that has more input than it can take: the pause in its output, and a load's time."""

import bisect
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agreement import Disagreement
from bench import Bench, print_table
from queue_hop import Place, percentiles_ms
from workloads import HERE

COUNTS = HERE / "reload" / "counts.lua"
RELOADS = 1000
KEY_COUNTS = (1000, 1_000_000)
LINES_PER_FRAME = 1_000_000
FRAMES = 1000


def write_input(path: Path, keys: int) -> None:
    """Compressed, so that it outlasts the reloads without filling the disk."""
    lines = "".join(f"key-{number % keys:07}\n" for number in range(LINES_PER_FRAME))
    frame = subprocess.check_output(["zstd", "-9"], input=lines.encode())
    with path.open("wb") as file:
        for _ in range(FRAMES):
            file.write(frame)


def note_arrivals(descriptor: int, arrivals: list[float]) -> None:
    while os.read(descriptor, 1 << 20):
        arrivals.append(time.perf_counter())


def longest_gap(arrivals: list[float], start: float, end: float) -> float:
    first, last = bisect.bisect(arrivals, start) - 1, bisect.bisect(arrivals, end)
    if last == len(arrivals):
        raise Disagreement("the output ended before the reloads did")
    return max(arrivals[at + 1] - arrivals[at] for at in range(first, last))


def resident_megabytes(pid: int) -> str:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f}"


def reload_often(bench: Bench, keys: int) -> None:
    place = Place(bench)
    source = place.scratch / "keys.zst"
    write_input(source, keys)
    arrivals: list[float] = []

    def load(version: int) -> float:
        place.output("load", COUNTS, "--set", f"input={source}", "--set", f"version={version}")
        return time.perf_counter()

    with ThreadPoolExecutor(1) as pool, place.serving(stdout=subprocess.PIPE) as server:
        listening = pool.submit(note_arrivals, server.stdout.fileno(), arrivals)
        load(0)
        while (status := place.status("counts"))["events_in"] < 3 * LINES_PER_FRAME:
            time.sleep(0.1)
        memory = [resident_megabytes(status["pid"])]
        moments = [time.perf_counter(), *map(load, range(1, bench.scaled(RELOADS) + 1))]
        memory.append(resident_megabytes(status["pid"]))
        stretch = (moments[-1] - moments[0]) / (len(moments) - 1)
        calm = [moments[-1] + 1 + stretch * index for index in range(len(moments) // 3)]
        time.sleep(calm[-1] + 0.5 - time.perf_counter())
        server.terminate()
        listening.result()
    print(f"\nMilliseconds over {len(moments) - 1:,} reloads under full load, with {keys:,} keys")
    rows = {
        "neap load": [end - start for start, end in zip(moments, moments[1:])],
        "longest gap in the output": [longest_gap(arrivals, *pair) for pair in zip(moments, moments[1:])],
        "the same, with no reload": [longest_gap(arrivals, *pair) for pair in zip(calm, calm[1:])],
    }
    print_table(["", "median", "p99", "most"], [[name, *percentiles_ms(times)] for name, times in rows.items()])
    print(f"  The pipeline had {memory[0]} MB before them, and {memory[1]} MB after.")


def measure_reloads(bench: Bench) -> None:
    for keys in KEY_COUNTS:
        reload_often(bench, keys)

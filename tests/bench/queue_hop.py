"""A served pipeline between two queues: its rate, and the latency that it adds."""

import json
import os
import selectors
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import measure
from agreement import Disagreement
from bench import DATA, Bench, print_table
from workloads import HERE, WORKLOADS

HOP = HERE / "queues" / "hop.lua"
BACKLOG_COPIES = 2
PACED_RATE = 1000
PACED_SECONDS = 10


def percentiles_ms(seconds: list[float]) -> list[str]:
    ordered = sorted(seconds)
    return [f"{ordered[int(share * (len(ordered) - 1))] * 1000:.2f}" for share in (0.5, 0.99, 1)]


def time_syncs(path: Path, size: int, count: int) -> list[float]:
    block, seconds = os.urandom(size), []
    with path.open("wb", buffering=0) as file:
        for _ in range(count):
            started = time.perf_counter()
            file.write(block)
            os.fdatasync(file.fileno())
            seconds.append(time.perf_counter() - started)
    path.unlink()
    return seconds


class Place:
    """A fresh data directory, and neap's commands on it."""

    def __init__(self, bench: Bench) -> None:
        self.neap = str(bench.options.neap)
        self.scratch = bench.scratch / "queues"
        measure.clear(self.scratch)

    def command(self, *words: object) -> list[str]:
        return [self.neap, *map(str, words), "--data", DATA]

    def output(self, *words: object, stdin: object = subprocess.DEVNULL) -> bytes:
        return subprocess.check_output(self.command(*words), cwd=self.scratch / "out", stdin=stdin)

    def queues(self) -> dict[str, dict]:
        return {queue["name"]: queue for queue in map(json.loads, self.output("queue", "list", "--json").splitlines())}

    def status(self, pipeline: str) -> dict:
        return json.loads(self.output("status", pipeline, "--json"))

    @contextmanager
    def running(self, *words: object, **pipes: int) -> Iterator[subprocess.Popen]:
        with subprocess.Popen(self.command(*words), cwd=self.scratch / "out", bufsize=0, **pipes) as child:
            try:
                yield child
            finally:
                child.terminate()

    @contextmanager
    def serving(self, **pipes: int) -> Iterator[subprocess.Popen]:
        with self.running("serve", stderr=subprocess.DEVNULL, **pipes) as server:
            while server.poll() is None and not (self.scratch / "data" / "admin.sock").exists():
                time.sleep(0.01)
            yield server


def drain_backlog(bench: Bench, source: Path) -> tuple[int, float]:
    place = Place(bench)
    for _ in range(BACKLOG_COPIES):
        with source.open("rb") as lines:
            place.output("queue", "put", "first", stdin=lines)
    given = place.queues()["first"]["events"]
    with place.serving():
        started = time.perf_counter()
        place.output("load", HOP)
        while (moved := place.queues().get("second", {"events": 0})["events"]) < given:
            if time.perf_counter() > started + 600:
                break
            time.sleep(0.05)
        seconds = time.perf_counter() - started
    if given != moved:
        raise Disagreement(f"the hop moved {moved} of {given} events")
    return moved, seconds


def measure_rate(bench: Bench, source: Path) -> None:
    counts, times = zip(*(drain_backlog(bench, source) for _ in range(bench.options.rounds)))
    size = 8 << 20
    disk = size / median(time_syncs(bench.scratch / "synced", size, 32))
    print(f"\nA hop over a backlog of {counts[0]:,} logs; the disk appends and syncs {disk / 1e6:.0f} MB a second")
    print_table(["", "events/s", "wall s"], [["hop", f"{counts[0] / median(times):,.0f}", f"{median(times):.2f}"]])


def pace(lines: list[bytes], writer: subprocess.Popen, readers: list[subprocess.Popen]) -> list[list[float]]:
    """Gives when each line was sent, and then when each reader printed it."""
    sent: list[float] = []
    seen: list[list[float]] = [[] for _ in readers]
    # The other selectors round their timeouts up to a millisecond.
    with selectors.SelectSelector() as waiting:
        for reader, times in zip(readers, seen):
            waiting.register(reader.stdout, selectors.EVENT_READ, times)
        started = time.perf_counter()
        while min(map(len, seen)) < len(lines):
            due_in = started + len(sent) / PACED_RATE - time.perf_counter()
            if len(sent) < len(lines) and due_in <= 0:
                writer.stdin.write(lines[len(sent)])
                sent.append(time.perf_counter())
            elif due_in < -60:
                raise Disagreement("events did not come through the hop")
            for ready, _ in waiting.select(max(due_in, 0) if len(sent) < len(lines) else 1):
                ready.data.extend([time.perf_counter()] * os.read(ready.fd, 1 << 20).count(b"\n"))
    return [sent, *seen]


def measure_latency(bench: Bench, source: Path) -> None:
    place = Place(bench)
    with source.open("rb") as file:
        lines = [line for line, _ in zip(file, range(PACED_RATE * (PACED_SECONDS + 1)))]
    with ExitStack() as stack:
        stack.enter_context(place.serving())
        place.output("load", HOP)
        writer = stack.enter_context(place.running("queue", "put", "first", stdin=subprocess.PIPE))
        readers = [
            stack.enter_context(place.running("queue", "read", name, "--follow", stdout=subprocess.PIPE))
            for name in ("first", "second")
        ]
        warm = len(lines) // (PACED_SECONDS + 1)
        sent, first, second = (times[warm:] for times in pace(lines, writer, readers))
    print(f"\nMilliseconds at {PACED_RATE:,} events a second, over {len(sent):,} events")
    rows = {
        "added by the hop": [late - early for early, late in zip(first, second)],
        "from put to the second queue": [late - early for early, late in zip(sent, second)],
        "the disk's append and sync of 8 KB": time_syncs(bench.scratch / "synced", 8192, 1000),
    }
    print_table(["", "median", "p99", "most"], [[name, *percentiles_ms(times)] for name, times in rows.items()])


def measure_queues(bench: Bench) -> None:
    source = bench.input(WORKLOADS["mutate"])
    measure_rate(bench, source)
    measure_latency(bench, source)

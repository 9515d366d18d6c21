"""What a server with many idle pipelines costs."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from bench import Bench, print_table
from http_posts import free_port

DATA = ["--data", "data"]
PIPELINES = 100
SETTLE_SECONDS = 4
WATCH_SECONDS = 10

COUNT = """:key_by(function(e) return e.user end)
  :process("counts", function(_, state) state.n = (state.n or 0) + 1 return state.n end)"""
WINDOW = """:key_by(function(e) return e.user end):window { size = "1d" }
  :reduce("counts", { seed = 0, add = function(n) return n + 1 end })"""

# Each pipeline reads one event, but for `http`, and then waits.
KINDS = {
    "queue": ('neap.queue "in"', COUNT),
    "file": ('neap.file "in.jsonl"', COUNT),
    "http": ('neap.http "http://127.0.0.1:PORT/NAME"', COUNT),
    "window": ('neap.queue "in"', WINDOW),
}


def cpu_seconds(pid: int) -> float:
    """From the scheduler, since `stat` counts in hundredths of a second."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def private_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Private_")) * 1024 / 1e6


def write_scripts(kind: str, count: int, directory: Path) -> list[str]:
    source, steps = KINDS[kind]
    source = source.replace("PORT", str(free_port()))
    names = [f"p{number}" for number in range(count)]
    for name in names:
        (directory / f"{name}.lua").write_text(
            f'local neap = require "neap"\n'
            f'neap.from({source.replace("NAME", name)}){steps}:to(neap.queue "{name}")\n'
        )
    return [f"{name}.lua" for name in names]


def await_running(neap: str, server: subprocess.Popen, count: int, directory: Path) -> list[int]:
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        status = subprocess.run([neap, "status", "--json", *DATA], cwd=directory, capture_output=True, check=False)
        pids = [one["pid"] for one in json.loads(status.stdout or "[]") if one["state"] == "running"]
        if len(pids) == count:
            return pids
        time.sleep(0.1)
    raise subprocess.CalledProcessError(server.poll() or 1, server.args[:2], (directory / "log").read_text())


def measure(neap: str, kind: str, count: int, directory: Path) -> list[str]:
    event = '{"user":"a"}\n'
    (directory / "in.jsonl").write_text(event)
    put = [neap, "queue", "put", "in", *DATA]
    subprocess.run(put, cwd=directory, input=event.encode(), capture_output=True, check=True)
    command = [neap, "serve", *DATA, *write_scripts(kind, count, directory)]
    with (directory / "log").open("w") as log, subprocess.Popen(command, cwd=directory, stderr=log) as server:
        try:
            pids = await_running(neap, server, count, directory)
            time.sleep(SETTLE_SECONDS)
            before, start = sum(map(cpu_seconds, [server.pid, *pids])), time.monotonic()
            time.sleep(WATCH_SECONDS)
            share = (sum(map(cpu_seconds, [server.pid, *pids])) - before) / (time.monotonic() - start)
            sizes = [private_megabytes(pid) for pid in pids]
            figures = [sum(sizes) / count, max(sizes), private_megabytes(server.pid)]
        finally:
            server.terminate()
    return [kind, f"{share * 100:.2f}%", *(f"{figure:.1f}" for figure in figures)]


def measure_idle_server(bench: Bench) -> None:
    count = bench.scaled(PIPELINES)
    print(f"\nneap serve with {count} idle pipelines, over {WATCH_SECONDS} s")
    rows = []
    for kind in KINDS:
        with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
            rows.append(measure(str(bench.options.neap), kind, count, Path(directory)))
    print_table(["", "of a core, in all", "private MB, mean", "most", "the server's"], rows)

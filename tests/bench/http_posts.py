"""Single-event requests to an HTTP source under `neap serve`, each answered after its commit."""

import socket
import subprocess
from statistics import median
from typing import NamedTuple

from agreement import Disagreement
from bench import Bench, print_table
from queue_hop import Place, percentiles_ms, time_syncs
from workloads import HERE, WORKLOADS, count_lines

SECONDS = 5
SETUPS = [("queue", 64), ("file", 64), ("queue", 1)]


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def collect(place: Place, sink: str) -> int:
    """Loads a pipeline that takes POSTs at /events, and gives its port."""
    port = free_port()
    url = f"url=http://127.0.0.1:{port}/events"
    place.output("load", HERE / "http" / "collect.lua", "--set", url, "--set", f"sink={sink}")
    return port


def post(bench: Bench, event: str, sink: str, connections: int) -> Load:
    place = Place(bench)
    with place.serving():
        url = f"http://127.0.0.1:{collect(place, sink)}/events"
        load = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}s", "-s", HERE / "http" / "post.lua", url, "--", event]
        answered, failed, microseconds, middle, p99 = map(int, subprocess.check_output(load).splitlines()[-1].split())
    kept = place.queues()["posted"]["events"] if sink == "queue" else count_lines(place.scratch / "out" / "posted.jsonl")
    # wrk leaves without the last answer on each connection.
    if failed or not answered <= kept <= answered + connections:
        raise Disagreement(f"of {answered} requests, {failed} failed and {kept} are in the {sink}")
    return Load(answered / microseconds * 1e6, middle / 1000, p99 / 1000)


def measure_posts(bench: Bench) -> None:
    with bench.input(WORKLOADS["mutate"]).open() as logs:
        event = logs.readline().strip()
    print(f"\nPOSTs of one event of {len(event)} bytes under neap serve, from wrk on the same cores")
    rows = []
    for sink, connections in SETUPS:
        load = Load(*map(median, zip(*(post(bench, event, sink, connections) for _ in range(bench.options.rounds)))))
        rows.append([f"to a {sink}", str(connections), f"{load.rate:,.0f}", f"{load.median_ms:.2f}", f"{load.p99_ms:.2f}"])
    syncs = percentiles_ms(time_syncs(bench.scratch / "synced", 8192, 1000))
    rows.append(["the disk's append and sync of 8 KB", "", "", *syncs[:2]])
    print_table(["", "connections", "requests/s", "median ms", "p99 ms"], rows)

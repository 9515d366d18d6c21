"""Measures neap against its peers, after checking that they write the same events."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import workloads
from agreement import Disagreement
from bench import Bench, print_table
from comparison import compare_with_peers
from http_posts import measure_posts
from idle import measure_idle_server
from large_state import measure_large_state
from lookups import measure_lookups
from neighbours import measure_neighbours
from peers import PEERS
from queue_hop import measure_queues
from redis_pipe import compare_with_redis_pipe
from reloads import measure_reloads
from sql_sinks import measure_sql_sinks
from topics import compare_topic_latency, compare_topics
from workloads import CACHE, HERE, ROOT, WORKLOADS

SCALING_WORKLOAD = WORKLOADS["translate"]
LATENCY_ROUNDS = 21


def compare_workers(bench: Bench) -> None:
    print(f"\nneap by number of workers, on {SCALING_WORKLOAD.name}")
    source = bench.input(SCALING_WORKLOAD)
    commands = {count: bench.neap(SCALING_WORKLOAD, source, "--workers", count) for count in ("1", "2")}
    costs = bench.medians(commands, bench.options.rounds)
    alone = costs["1"].wall_seconds
    rows = [
        [count, f"{cost.cpu_seconds:.3f}", f"{cost.wall_seconds:.3f}", f"{alone / cost.wall_seconds:.2f}x"]
        for count, cost in costs.items()
    ]
    print_table(["workers", "CPU s", "wall s", "speed-up"], rows)


def compare_memory(bench: Bench) -> None:
    print("\nneap's peak memory in MB, on the input and on one ten times as long")
    tenfold = bench.scratch / "tenfold.jsonl"
    rows = []
    for workload in bench.workloads:
        source = bench.input(workload)
        if workload.windowed:
            workloads.write_generated(workload.kind, 10 * workloads.count_lines(source), bench.options.seed, tenfold)
        else:
            workloads.write_repeated(source, 10, tenfold)
        commands = {"once": bench.neap(workload, source), "tenfold": bench.neap(workload, tenfold)}
        small, large = (cost.peak_megabytes for cost in bench.medians(commands, bench.options.rounds).values())
        rows.append([workload.name, f"{small:.1f}", f"{large:.1f}", f"{large / small:.2f}x"])
    tenfold.unlink()
    print_table(["", "once", "tenfold", "ratio"], rows)


def time_one_line(bench: Bench) -> None:
    print(f"\nneap on a one-line file with a new data directory, median of {LATENCY_ROUNDS}")
    commands = {}
    for workload in bench.workloads:
        line = bench.scratch / f"{workload.name}-line.jsonl"
        workloads.write_first_line(bench.input(workload), line)
        commands[workload.name] = bench.neap(workload, line)
    costs = bench.medians(commands, LATENCY_ROUNDS)
    print_table(["", "wall ms"], [[name, f"{cost.wall_seconds * 1000:.1f}"] for name, cost in costs.items()])


PARTS: dict[str, Callable[[Bench], None]] = {
    "peers": compare_with_peers,
    "workers": compare_workers,
    "memory": compare_memory,
    "latency": time_one_line,
    "state": measure_large_state,
    "reloads": measure_reloads,
    "queues": measure_queues,
    "kafka": compare_topics,
    "kafka-latency": compare_topic_latency,
    "redis": compare_with_redis_pipe,
    "sql": measure_sql_sinks,
    "http": measure_posts,
    "enrich": measure_lookups,
    "idle": measure_idle_server,
    "neighbours": measure_neighbours,
}


def existing(text: str) -> Path:
    if not os.path.exists(text):
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="with no names, neap runs alone")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    add("--scale", type=float, default=1, help="multiplies the size of generated inputs (default: 1)")
    add("--rounds", type=int, default=5, help="timed runs of each command (default: 5)")
    add("--seed", type=int, default=1, help="of generated inputs (default: 1)")
    add("--scripts", type=existing, default=HERE / "neap", metavar="DIR", help="holds neap's WORKLOAD.lua")
    add("--inputs", type=existing, metavar="DIR", help="holds KIND.jsonl and KIND-long.jsonl, to use as inputs")
    add("--memory", default="256MB", metavar="SIZE", help="neap's limit in the part `state` (default: 256MB)")
    add("--neap", type=existing, default=str(ROOT / "build" / "neap"), metavar="BINARY")
    options = parser.parse_args()
    if options.rounds < 1 or options.scale <= 0:
        parser.error("--rounds and --scale must be above 0")
    return options


def main() -> None:
    options = parse_options()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"Medians of {options.rounds} rounds on {len(os.sched_getaffinity(0))} cores.")
    CACHE.mkdir(parents=True, exist_ok=True)
    # Not under /tmp, which may be memory: neap's syncs should reach a disk.
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        bench = Bench(options, Path(scratch))
        try:
            for part in options.parts:
                PARTS[part](bench)
        except subprocess.CalledProcessError as failure:
            command = " ".join(map(str, failure.cmd))
            sys.exit(f"{failure.output or ''}{command} ended with status {failure.returncode}")
        except (Disagreement, OSError) as failure:
            sys.exit(str(failure))


if __name__ == "__main__":
    main()

"""Measures neap against its peers, after checking that they write the same events."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import agreement
import measure
import workloads
from peers import PEERS, Peer
from workloads import CACHE, HERE, ROOT, WORKLOADS, Workload

SCALING_WORKLOAD = WORKLOADS["translate"]
LATENCY_ROUNDS = 21


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.workloads = [WORKLOADS[name] for name in options.workloads]

    def input(self, workload: Workload) -> Path:
        if self.options.inputs:
            return self.options.inputs / f"{workload.kind}.jsonl"
        count = max(round(workload.events * self.options.scale), 1)
        return workloads.generated(workload.kind, count, self.options.seed)

    def neap(self, workload: Workload, source: Path, *extra: str) -> list[str]:
        script = self.options.scripts / f"{workload.name}.lua"
        settings = ["--set", f"input={source}", "--set", "out=."]
        return [str(self.options.neap), "run", str(script), "--data", "../data", "--final", *settings, *extra]

    def medians(self, commands: dict[str, list[str]], rounds: int) -> dict[str, measure.Cost]:
        return measure.medians(commands, rounds, self.scratch / "timed")

    def check_agreement(self, workload: Workload, commands: dict[str, list[str]], peers: list[Peer]) -> None:
        """These runs are not timed, and leave the input in the page cache."""
        ours, theirs = self.scratch / "ours", self.scratch / "theirs"
        measure.run(commands["neap"], ours)
        for peer in peers:
            measure.run(commands[peer.name], theirs)
            loss = peer.losses.get(workload.name)
            try:
                agreement.check(ours / "out", theirs / "out", loss, peer.ordered)
            except agreement.Disagreement as problem:
                sys.exit(f"{peer.name} disagrees with neap on {workload.name}: {problem}")
            order = "" if peer.ordered else " in any order"
            print(f"  {peer.name} agrees{order}" + (f", except that it {loss.description}" if loss else ""))
            shutil.rmtree(theirs)
        shutil.rmtree(ours)


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for name, *figures in lines:
        print("  " + "   ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]))


def compare_workload(bench: Bench, workload: Workload) -> None:
    source = bench.input(workload)
    events = workloads.count_lines(source)
    print(f"\n{workload.name}: {events:,} {workload.kind}, {source.stat().st_size / 1e6:,.0f} MB")
    peers = [PEERS[name] for name in bench.options.peers if workload.name in PEERS[name].workloads]
    commands = {"neap": bench.neap(workload, source)}
    commands |= {peer.name: peer.command(workload.name, source) for peer in peers}
    bench.check_agreement(workload, commands, peers)
    costs = bench.medians(commands, bench.options.rounds)

    def row(name: str, cost: measure.Cost) -> list[str]:
        figures = [f"{events / cost.cpu_seconds:,.0f}", f"{cost.wall_seconds:.3f}", f"{cost.peak_megabytes:.1f}"]
        return [name, *figures, *(f"{theirs / ours:.2f}x" for theirs, ours in zip(cost, costs["neap"]))]

    header = ["", "events/CPU s", "wall s", "peak MB", "CPU/neap", "wall/neap", "peak/neap"]
    print_table(header, map(row, costs, costs.values()))


def compare_with_peers(bench: Bench) -> None:
    for name in bench.options.peers:
        print(f"{name} is {PEERS[name].description}.")
    for workload in bench.workloads:
        compare_workload(bench, workload)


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
    print("\nneap's peak memory in MB, on the input and on ten copies of it in one file")
    tenfold = bench.scratch / "tenfold.jsonl"
    rows = []
    for workload in bench.workloads:
        source = bench.input(workload)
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
    add("--inputs", type=existing, metavar="DIR", help="holds KIND.jsonl, to use instead of generated inputs")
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
        except OSError as failure:
            sys.exit(str(failure))


if __name__ == "__main__":
    main()

"""The part `peers`: checks that each peer gives neap's results, then compares their costs."""

import shutil
from pathlib import Path

import agreement
import measure
import workloads
from bench import Bench, print_table
from measure import Cost
from peers import PEERS, Peer
from workloads import Workload


def check_peer(bench: Bench, workload: Workload, source: Path, peer: Peer, ours: Path) -> None:
    theirs = bench.scratch / "theirs"
    loss = peer.losses.get(workload.name)
    if workload.store:
        measure.run(peer.changes_command(workload.name, source), theirs)
        agreement.check_totals(bench.stored_rows(workload.name, workload.store, ours), theirs / "out")
        extent = " on the final totals"
    else:
        ordered = peer.ordered and not workload.windowed and workload.name not in peer.reorders
        measure.run(peer.command(workload.name, source), theirs)
        agreement.check(ours / "out", theirs / "out", loss, ordered)
        extent = "" if ordered else " in any order"
    print(f"  {peer.name} agrees{extent}" + (f", except that it {loss.description}" if loss else ""))
    shutil.rmtree(theirs)


def check_agreement(bench: Bench, workload: Workload, source: Path, peers: list[Peer]) -> None:
    """These runs are not timed, and leave the input in the page cache."""
    ours = bench.scratch / "ours"
    measure.run(bench.neap(workload, source), ours)
    for peer in peers:
        try:
            check_peer(bench, workload, source, peer, ours)
        except agreement.Disagreement as problem:
            raise agreement.Disagreement(f"{peer.name} disagrees with neap on {workload.name}: {problem}") from None
    shutil.rmtree(ours)


def median_costs(bench: Bench, workload: Workload, source: Path, peers: list[Peer]) -> dict[str, Cost]:
    commands = {"neap": bench.neap(workload, source)}
    commands |= {peer.name: peer.command(workload.name, source) for peer in peers}
    return bench.medians(commands, bench.options.rounds)


def print_costs(title: str, events: int, costs: dict[str, Cost]) -> None:
    """A difference between two short runs can be 0 or less, and then gives no figure."""

    def quotient(above: float, below: float, form: str) -> str:
        return form.format(above / below) if above > 0 and below > 0 else "-"

    def row(name: str, cost: Cost) -> list[str]:
        rate = quotient(events, cost.cpu_seconds, "{:,.0f}")
        ratios = (quotient(theirs, ours, "{:.2f}x") for theirs, ours in zip(cost, costs["neap"]))
        return [name, rate, f"{cost.wall_seconds:.3f}", f"{cost.peak_megabytes:.1f}", *ratios]

    header = [title, "events/CPU s", "wall s", "peak MB", "CPU/neap", "wall/neap", "peak/neap"]
    print_table(header, map(row, costs, costs.values()))


def difference(long: Cost, short: Cost) -> Cost:
    """Peaks do not add up, so this keeps the long run's."""
    return Cost(long.cpu_seconds - short.cpu_seconds, long.wall_seconds - short.wall_seconds, long.peak_megabytes)


def compare_workload(bench: Bench, workload: Workload) -> None:
    source = bench.input(workload)
    events = workloads.count_lines(source)
    print(f"\n{workload.name}: {events:,} {workload.kind}, {source.stat().st_size / 1e6:,.0f} MB")
    peers = [PEERS[name] for name in bench.options.peers if workload.name in PEERS[name].workloads]
    check_agreement(bench, workload, source, peers)
    costs = median_costs(bench, workload, source, peers)
    print_costs("whole runs", events, costs)

    if warming := [peer for peer in peers if peer.warms_up]:
        long_source = bench.input(workload, long=True)
        long_events = workloads.count_lines(long_source)
        print(f"  Without start-up and warm-up: a run on {long_events:,} less the run above. Peaks are the long run's.")
        long_costs = median_costs(bench, workload, long_source, warming)
        differences = {name: difference(cost, costs[name]) for name, cost in long_costs.items()}
        print_costs("differences", long_events - events, differences)


def compare_with_peers(bench: Bench) -> None:
    for name in bench.options.peers:
        print(f"{name} is {PEERS[name].description}.")
    for workload in bench.workloads:
        compare_workload(bench, workload)

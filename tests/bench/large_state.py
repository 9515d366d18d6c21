"""The part `state`: neap with far more state than its memory limit holds."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import measure
from agreement import Disagreement, decode
from bench import Bench, print_table
from workloads import HERE

KEYS = 20_000_000
WINDOWS = 5_000_000
REVISIT_EVERY = 100

MINUTE_MS = 60_000
START_MS = 28_000_000 * MINUTE_MS

# Multiplying by an odd number permutes the 32-bit numbers: keys are distinct, and arrive in no helpful order.
KEY_SPACE = 2**32
SCATTER = 2654435761
GATHER = pow(SCATTER, -1, KEY_SPACE)


def key(number: int) -> str:
    return f"{number * SCATTER % KEY_SPACE:08x}"


def amount(number: int) -> int:
    return number % 997


def sample(count: int) -> range:
    return range(0, count, REVISIT_EVERY)


def visits(number: int) -> int:
    return 2 if number % REVISIT_EVERY == 0 else 1


def append_events(path: Path, numbers: Iterable[int], time: int = START_MS) -> None:
    with path.open("a", encoding="ascii") as file:
        file.writelines(f'{{"key":"{key(n)}","ts":{time},"amount":{amount(n)}}}\n' for n in numbers)


def read_rows(path: Path) -> Iterator[Any]:
    with path.open(encoding="utf-8") as file:
        yield from map(decode, file)


def each_key_once(what: str, rows: Iterable[Any], numbers: range) -> Iterator[tuple[int, Any]]:
    """Gives each row with its key's number, and checks that these are exactly `numbers`."""
    seen = bytearray(numbers.stop)
    for row in rows:
        number = int(row["key"], 16) * GATHER % KEY_SPACE
        if number not in numbers or seen[number]:
            raise Disagreement(f"among {what}, neap gave a key twice, or one that should not be there: {row}")
        seen[number] = 1
        yield number, row
    if seen.count(1) != len(numbers):
        raise Disagreement(f"of {what}, neap gave {seen.count(1):,} and not {len(numbers):,}")


def expect(row: Any, **members: int) -> None:
    if row != {"key": row["key"], **members}:
        raise Disagreement(f"neap gave {row}, which should have {members}")


class Pipeline:
    """One of the scripts in state/, with an input that grows and a data directory that lasts between its runs."""

    def __init__(self, bench: Bench, name: str) -> None:
        self.scratch = bench.scratch / name
        self.input = self.scratch / "input.jsonl"
        self.output = self.scratch / "out" / f"{name}.jsonl"
        script = HERE / "state" / f"{name}.lua"
        self.command = bench.neap_run(script, self.input, "--set", "out=.", "--set", f"memory={bench.options.memory}")
        measure.clear(self.scratch)

    def figures(self, title: str, events: int) -> list[str]:
        """Runs to the input's present end."""
        cpu, wall, peak = measure.resume(self.command, self.scratch)
        stored = sum(path.stat().st_size for path in (self.scratch / "data").rglob("*")) / 1e6
        rates = (f"{events / seconds:,.0f}" for seconds in (wall, cpu))
        return [title, f"{events:,}", *rates, f"{wall:.3f}", f"{peak:.1f}", f"{stored:,.0f}"]


def print_figures(*rows: list[str]) -> None:
    print_table(["", "events", "events/s", "events/CPU s", "wall s", "peak MB", "stored MB"], rows)


def time_restarts(counts: Pipeline, rounds: int) -> None:
    """Each restart finds one new event, for a key that it has to read from the store."""
    seconds = []
    for count in range(visits(0) + 1, visits(0) + 1 + rounds):
        append_events(counts.input, [0])
        seconds.append(measure.seconds_to_output(counts.command, counts.scratch, counts.output))
        *_, last = read_rows(counts.output)
        expect(last, count=count)
    middle, worst = median(seconds) * 1000, max(seconds) * 1000
    print(f"  From a restart to its first output: {middle:.0f} ms (median of {rounds}; the slowest took {worst:.0f})")


def count_keys(bench: Bench) -> None:
    keys = bench.scaled(KEYS)
    print(f"\nneap counting {keys:,} keys with memory = {bench.options.memory}, in single runs")
    counts = Pipeline(bench, "counts")
    append_events(counts.input, range(keys))
    first = counts.figures("each key once", keys)
    append_events(counts.input, sample(keys))
    print_figures(first, counts.figures(f"1 in {REVISIT_EVERY} again", len(sample(keys))))

    for _, row in each_key_once("the revisited keys", read_rows(counts.output), sample(keys)):
        expect(row, count=2)
    stored = bench.stored_rows("counts", "visits", counts.scratch)
    for number, row in each_key_once("the stored keys", stored, range(keys)):
        expect(row, value=visits(number))
    print("  The output and every stored count are right.")
    time_restarts(counts, bench.options.rounds)
    shutil.rmtree(counts.scratch)


def close_windows(bench: Bench) -> None:
    """One run fills the windows and closes them, so that they close while the cache is full."""
    count = bench.scaled(WINDOWS)
    print(f"\nneap closing {count:,} windows at once with memory = {bench.options.memory}, in a single run")
    windows = Pipeline(bench, "windows")
    append_events(windows.input, range(count))
    append_events(windows.input, sample(count))
    append_events(windows.input, [0], START_MS + 2 * MINUTE_MS)  # closes them all, and its own window stays open
    print_figures(windows.figures("fill and close", count + len(sample(count)) + 1))

    for number, row in each_key_once("the windows", read_rows(windows.output), range(count)):
        expect(row, start=START_MS, events=visits(number), total=visits(number) * amount(number))
    print("  Each window came out once, with the right count and sum.")
    shutil.rmtree(windows.scratch)


def measure_large_state(bench: Bench) -> None:
    count_keys(bench)
    close_windows(bench)

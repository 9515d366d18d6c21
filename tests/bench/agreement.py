"""Checks that a peer wrote the same JSON values as neap."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Loss:
    """Something that a peer cannot keep. `apply` turns neap's event into the one the peer must write."""

    description: str
    apply: Callable[[Any], Any] = lambda event: event


class Disagreement(Exception):
    pass


def number(text: str) -> int | float:
    """The value of a JSON number with a fraction or an exponent, so that 7.0 is 7."""
    value = float(text)
    return int(value) if value.is_integer() else value


decode = json.JSONDecoder(parse_float=number).decode
encode = json.JSONEncoder(sort_keys=True, ensure_ascii=False, check_circular=False).encode


def routes(directory: Path) -> dict[str, list[Path]]:
    """The files of each output: NAME.jsonl, or those in a partition directory COLUMN=NAME."""
    return {
        path.stem.rpartition("=")[2]: sorted(path.iterdir()) if path.is_dir() else [path]
        for path in directory.iterdir()
    }


def events(files: list[Path], loss: Loss | None = None) -> Iterator[str]:
    """Each event as a text that is the same for equal values."""
    for path in files:
        with path.open(encoding="utf-8") as file:
            for line in file:
                event = decode(line)
                yield encode(loss.apply(event) if loss else event)


def compare_in_order(expected: Iterable[str], written: Iterable[str]) -> None:
    for line, (wanted, got) in enumerate(zip_longest(expected, written, fillvalue="nothing"), 1):
        if wanted != got:
            raise Disagreement(f"event {line} differs\n  from neap: {wanted}\n  the peer:  {got}")


def compare_in_any_order(expected: Iterable[str], written: Iterable[str]) -> None:
    unmatched = Counter(map(hash, expected))
    for event in written:
        unmatched[hash(event)] -= 1
        if unmatched[hash(event)] < 0:
            raise Disagreement(f"only the peer wrote {event}")
    if unmatched.total() > 0:
        raise Disagreement(f"the peer left out {unmatched.total()} of the events")


def check(neap_out: Path, peer_out: Path, loss: Loss | None, ordered: bool) -> None:
    ours, theirs = routes(neap_out), routes(peer_out)
    compare = compare_in_order if ordered else compare_in_any_order
    for name in sorted(ours | theirs):
        try:
            compare(events(ours.get(name, []), loss), events(theirs.get(name, [])))
        except (Disagreement, ValueError) as problem:
            raise Disagreement(f'in the output "{name}", {problem}') from None


def final_rows(changes: list[Path]) -> Iterator[Any]:
    """What remains of a changelog in Debezium's form. Rows are counted in and out, so order does not matter."""
    rows: Counter[tuple[str, int]] = Counter()
    for path in changes:
        with path.open(encoding="utf-8") as file:
            for change in map(decode, file):
                for row, sign in ((change["before"], -1), (change["after"], 1)):
                    if row:
                        rows[row["key"], row["value"]] += sign
    return ({"key": key, "value": value} for key, value in rows.elements())


def check_totals(neap_rows: Iterable[Any], peer_out: Path) -> None:
    """Compares a store of totals with the peer's output "changes". A total of 0 is the same as none."""
    ours, theirs = (
        sorted(encode(row) for row in rows if row["value"] != 0)
        for rows in (neap_rows, final_rows(routes(peer_out).get("changes", [])))
    )
    compare_in_order(ours, theirs)

"""What the parts of the benchmark share: the options, neap's commands, and tables of figures."""

import argparse
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import agreement
import measure
import workloads
from workloads import WORKLOADS, Workload

LONG_INPUT_TIMES = 4
DATA = "../data"  # commands run in the directory `out` of their scratch directory


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.workloads = [WORKLOADS[name] for name in options.workloads]

    def scaled(self, count: int) -> int:
        return max(round(count * self.options.scale), 1)

    def input(self, workload: Workload, long: bool = False) -> Path:
        if self.options.inputs:
            return self.options.inputs / f"{workload.kind}{'-long' if long else ''}.jsonl"
        count = self.scaled(workload.events) * (LONG_INPUT_TIMES if long else 1)
        return workloads.generated(workload.kind, count, self.options.seed)

    def neap(self, workload: Workload, source: Path, *extra: str) -> list[str]:
        out = [] if workload.store else ["--set", "out=."]  # neap refuses a parameter that is not used
        return self.neap_run(self.options.scripts / f"{workload.name}.lua", source, *out, "--final", *extra)

    def neap_run(self, script: Path, source: Path, *extra: str) -> list[str]:
        return [str(self.options.neap), "run", str(script), "--data", DATA, "--set", f"input={source}", *extra]

    def stored_rows(self, pipeline: str, store: str, scratch: Path) -> Iterator[Any]:
        """The committed rows that a run in `scratch` left, in key order."""
        command = [str(self.options.neap), "get", pipeline, store, "--data", DATA]
        with subprocess.Popen(command, cwd=scratch / "out", stdout=subprocess.PIPE, encoding="utf-8") as child:
            yield from map(agreement.decode, child.stdout)
        if child.returncode != 0:
            raise subprocess.CalledProcessError(child.returncode, command)

    def medians(self, commands: dict[str, list[str]], rounds: int) -> dict[str, measure.Cost]:
        return measure.medians(commands, rounds, self.scratch / "timed")


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for name, *figures in lines:
        print("  " + "   ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]))

"""The workloads, and the inputs that they read."""

import hashlib
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CACHE = ROOT / "build" / "bench"
GENERATOR = HERE / "generate.lua"


@dataclass(frozen=True)
class Workload:
    name: str  # also the stem of its scripts
    kind: str  # of input
    events: int  # at scale 1
    windowed: bool = False  # then its results have no set order, and a second copy of its input would be late
    store: str | None = None  # holds its totals, if its sink discards them


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("translate", "people", 300_000),
        Workload("filter", "logs", 1_000_000),
        Workload("mutate", "logs", 1_000_000),
        Workload("window", "logs", 1_000_000, windowed=True),
        Workload("table", "users", 2_000_000, store="income"),
    )
}


def write_generated(kind: str, count: int, seed: int, target: Path) -> None:
    with target.open("wb") as file:
        subprocess.run(["luajit", GENERATOR, kind, str(count), str(seed)], stdout=file, check=True)


def generated(kind: str, count: int, seed: int) -> Path:
    """An input file, made on first use and again when the generator changes."""
    version = hashlib.sha256(GENERATOR.read_bytes()).hexdigest()[:8]
    path = CACHE / f"{kind}-{count}-{seed}-{version}.jsonl"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        write_generated(kind, count, seed, partial)
        partial.rename(path)
    return path


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def write_repeated(source: Path, times: int, target: Path) -> None:
    with target.open("wb") as out:
        for _ in range(times):
            with source.open("rb") as file:
                shutil.copyfileobj(file, out)


def write_first_line(source: Path, target: Path) -> None:
    with source.open("rb") as file:
        target.write_bytes(file.readline())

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


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("translate", "people", 300_000),
        Workload("filter", "logs", 1_000_000),
        Workload("mutate", "logs", 1_000_000),
    )
}


def generated(kind: str, count: int, seed: int) -> Path:
    """An input file, made on first use and again when the generator changes."""
    version = hashlib.sha256(GENERATOR.read_bytes()).hexdigest()[:8]
    path = CACHE / f"{kind}-{count}-{seed}-{version}.jsonl"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            subprocess.run(["luajit", GENERATOR, kind, str(count), str(seed)], stdout=file, check=True)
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

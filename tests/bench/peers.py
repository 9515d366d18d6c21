"""The programs that neap is measured against."""

import functools
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import flink
from agreement import Loss, number
from workloads import HERE, ROOT, WORKLOADS

DUCKDB_VERSION = "1.5.1"
STATELESS = ("translate", "filter", "mutate")


@dataclass(frozen=True)
class Peer:
    name: str
    description: str
    workloads: tuple[str, ...]
    # From a workload's name and its input. It runs in an empty directory, and writes its outputs there.
    command: Callable[[str, Path], list[str]]
    losses: dict[str, Loss] = field(default_factory=dict)  # by workload
    ordered: bool = True
    warms_up: bool = False  # so that it is also measured by the difference between two runs
    # For a workload whose sink discards: a command that writes the changes instead, for agreement.check_totals.
    changes_command: Callable[[str, Path], list[str]] | None = None
    reorders: tuple[str, ...] = ()  # workloads whose order it does not keep, although it is `ordered`


def cjson_command(workload: str, source: Path) -> list[str]:
    return ["luajit", str(HERE / "cjson_loop.lua"), workload, str(source)]


def through_cjson(value: Any) -> Any:
    if type(value) is dict:
        return {name: through_cjson(member) for name, member in value.items()}
    if type(value) is list:
        return [through_cjson(item) for item in value] or {}
    return number(f"{value:.14g}") if type(value) in (int, float) else value


@functools.cache
def duckdb_program() -> str:
    fetch = [str(ROOT / "tools" / "conda-tool.sh"), "duckdb-cli", DUCKDB_VERSION, "duckdb"]
    return subprocess.run(fetch, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def duckdb_command(setting: str, workload: str, source: Path) -> list[str]:
    query = HERE / "duckdb" / f"{workload}.sql"
    options = ["-init", "/dev/null", "-bail", "-cmd", f"SET {setting}", "-f", str(query)]
    return ["env", f"INPUT={source}", duckdb_program(), *options]


def with_text_postcode(contact: Any) -> Any:
    contact["addr"]["postcode"] = str(contact["addr"]["postcode"])
    return contact


def flink_peer(
    name: str, description: str, workloads: tuple[str, ...], settings: dict[str, str], losses: dict[str, Loss]
) -> Peer:
    command, changes = (functools.partial(make, settings) for make in (flink.command, flink.changes_command))
    return Peer(name, description, workloads, command, losses, ordered=False, warms_up=True, changes_command=changes)


NULL_ERROR = Loss('writes "error":null where there was none', lambda event: {"error": None} | event)
CJSON_LOSSES = {"mutate": Loss("rounds numbers to 14 digits, and writes [] as {}", through_cjson)}
DUCKDB_LOSSES = {"mutate": NULL_ERROR}
FLINK_LOSSES = {
    "translate": Loss("writes numeric postcodes as text", with_text_postcode),
    "mutate": NULL_ERROR,
    "table": Loss("deletes an emptied group"),
}

PEERS = {
    peer.name: peer
    for peer in (
        Peer("cjson", "a LuaJIT loop over lua-cjson", STATELESS, cjson_command, CJSON_LOSSES),
        Peer(
            "duckdb-1",
            f"DuckDB {DUCKDB_VERSION} on one thread, its best for CPU time",
            (*STATELESS, "window"),
            functools.partial(duckdb_command, "threads = 1"),
            DUCKDB_LOSSES,
            reorders=("translate",),  # its partitioned write keeps no order
        ),
        Peer(
            "duckdb",
            f"DuckDB {DUCKDB_VERSION} on all cores and free to reorder events, its best for wall time",
            (*STATELESS, "window"),
            functools.partial(duckdb_command, "preserve_insertion_order = false"),
            DUCKDB_LOSSES,
            ordered=False,
        ),
        flink_peer(
            "flink",
            f"Flink {flink.VERSION} SQL with parallelism 2 and a checkpoint each second",
            tuple(WORKLOADS),
            {},
            FLINK_LOSSES,
        ),
        flink_peer(
            "flink-batched",
            "the peer flink with mini-batches",
            ("table",),
            flink.MINI_BATCH,
            {"table": Loss("deletes an emptied group, and emits a total once a batch and not at every change")},
        ),
    )
}

"""The SQL sinks on the logs, beside PostgreSQL's COPY of the same rows."""

import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from statistics import median
from typing import NamedTuple

import measure
import workloads
from agreement import Disagreement
from bench import Bench, print_table
from workloads import HERE, ROOT, WORKLOADS

SCRIPT = HERE / "sql" / "load.lua"
COLUMNS = """ts bigint, trace_id bigint, host text, "user" text, ip text, method text, path text, status integer,
    bytes integer, seconds double precision, agent text, tags jsonb, referrer text, error jsonb"""
# PostgreSQL's own reading of the lines is what the sink's rows must equal.
READ_LINES = """CREATE UNLOGGED TABLE lines (number serial, line jsonb);
    \\copy lines (line) FROM '{}' (FORMAT csv, QUOTE E'\\x01', DELIMITER E'\\x02')
    CREATE TABLE logs ({});
    CREATE UNLOGGED TABLE expected AS SELECT number, r FROM lines, jsonb_populate_record(NULL::logs, line) r"""
DIGEST = "SELECT count(*), sum(hashtext(r::text)) FROM ({}) rows"


class Case(NamedTuple):
    name: str
    key: str = ""
    is_copy: bool = False


CASES = [
    Case("COPY", is_copy=True),
    Case("neap, inserts"),
    Case("COPY, with a key", "trace_id", is_copy=True),
    Case("neap, upserts of new keys", "trace_id"),
    Case("neap, upserts by user", "user"),
]


@contextmanager
def own_server(bench: Bench) -> Iterator[None]:
    command = [ROOT / "tests" / "services.sh", "start", "postgres", bench.scratch / "postgres"]
    try:
        owned = os.environ | {"SERVICE_OWNER": str(os.getpid())}
        os.environ["DATABASE_URL"] = subprocess.check_output(command, env=owned, text=True).strip()
        yield
    finally:
        subprocess.run([command[0], "stop", *command[2:]], check=True)


def psql() -> list[str]:
    return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", os.environ["DATABASE_URL"]]


def sql(text: str) -> str:
    return subprocess.check_output(psql(), input=text, text=True)


def time_postgres(bench: Bench, case: Case, load: list[str], copy: list[str]) -> measure.Cost:
    index = f'CREATE UNIQUE INDEX by_key ON logs ("{case.key}");' if case.key else ""
    sql(f"SET client_min_messages = error; TRUNCATE logs; DROP INDEX IF EXISTS by_key; {index} CHECKPOINT")
    return measure.run(copy if case.is_copy else [*load, "--set", f"key={case.key}"], bench.scratch / "timed")


def check_rows(case: Case) -> None:
    last = f'SELECT DISTINCT ON ((r)."{case.key}") r FROM expected ORDER BY (r)."{case.key}", number DESC'
    expected = last if case.key else "SELECT r FROM expected"
    if sql(DIGEST.format("SELECT logs AS r FROM logs")) != sql(DIGEST.format(expected)):
        raise Disagreement(f"{case.name}: the table does not hold the input's rows")


def time_sqlite(bench: Bench, load: list[str], count: int) -> measure.Cost:
    path = bench.scratch / "logs.db"
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"CREATE TABLE logs ({COLUMNS})")
        cost = measure.run([*load, "--set", f"sqlite={path}"], bench.scratch / "timed")
        if db.execute("SELECT count(*) FROM logs").fetchone() != (count,):
            raise Disagreement("SQLite does not hold one row for each event")
    return cost


def measure_sql_sinks(bench: Bench) -> None:
    source = bench.input(WORKLOADS["filter"])
    count = workloads.count_lines(source)
    print(f"\n{count:,} logs into a table, from a program's start to its exit")
    load, rows = bench.neap_run(SCRIPT, source), bench.scratch / "rows.tsv"
    costs: dict[str, list[measure.Cost]] = {}
    with own_server(bench):
        sql(READ_LINES.format(source, COLUMNS))
        sql(f"DROP TABLE lines;\n\\copy (SELECT (r).* FROM expected ORDER BY number) TO '{rows}'\nVACUUM ANALYZE")
        copy = [*psql(), "-c", f"\\copy logs FROM '{rows}'"]
        for round_number in range(bench.options.rounds):
            for case in CASES:
                costs.setdefault(case.name, []).append(time_postgres(bench, case, load, copy))
                if round_number == 0 and not case.is_copy:
                    check_rows(case)
            costs.setdefault("neap, inserts into SQLite", []).append(time_sqlite(bench, load, count))
    walls = {name: median(cost.wall_seconds for cost in runs) for name, runs in costs.items()}
    table = [
        [name, f"{count / wall:,.0f}", f"{wall:.2f}", f"{median(cost.cpu_seconds for cost in costs[name]):.2f}"]
        + [f"{walls['COPY'] / wall:.0%}"]
        for name, wall in walls.items()
    ]
    print_table(["", "rows/s", "wall s", "client's CPU s", "of COPY"], table)

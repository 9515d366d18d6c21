"""`enrich` against an HTTP service on the same cores, which answers after a fixed time or at once."""

import subprocess
import sys

from agreement import Disagreement
from bench import Bench, print_table
from workloads import HERE, ROOT

CONCURRENCY = 64
DELAY_MS = 20
SLOW_EVENTS = 32_000
FAST_EVENTS = 60_000


def lines(count: int, layout: str) -> str:
    return "".join(layout.replace("N", str(n)) + "\n" for n in range(count))


def rate_cells(rate: float, ms: int) -> list[str]:
    return [f"{rate:,.0f}", f"{rate * ms / 1000 / CONCURRENCY:.1%}" if ms else ""]


def measure_case(bench: Bench, url: str, count: int, ms: int, **settings: object) -> list[str]:
    source = bench.scratch / "lookups.jsonl"
    source.write_text(lines(count, '{"id":N}'))
    workers = ["--workers", str(settings.pop("workers"))] if "workers" in settings else []
    given = [f"--set={name}={item}" for name, item in {"url": url, "ms": ms, **settings}.items()]
    command = bench.neap_run(HERE / "http" / "enrich.lua", source, *workers, f"--set=concurrency={CONCURRENCY}", *given)
    cost = bench.medians({"neap": command}, bench.options.rounds)["neap"]
    if (bench.scratch / "timed" / "out" / "out.jsonl").read_text() != lines(count, '{"id":N,"name":"item N"}'):
        raise Disagreement("enrich did not write each event once and in order")
    return [*rate_cells(count / cost.wall_seconds, ms), f"{cost.cpu_seconds / count * 1e6:.0f}"]


def measure_wrk(url: str, ms: int) -> list[str]:
    """What the service itself allows."""
    load = ["wrk", "-t1", f"-c{CONCURRENCY}", "-d3s", url + "/item/1" + (f"?ms={ms}" if ms else "")]
    report = subprocess.check_output(load, text=True)
    return [*rate_cells(float(report.split("Requests/sec:")[1].split()[0]), ms), ""]


def measure_lookups(bench: Bench) -> None:
    print(f"\nenrich at concurrency {CONCURRENCY}, with one GET for each event; whole runs")
    slow, fast = bench.scaled(SLOW_EVENTS), bench.scaled(FAST_EVENTS)
    command = [sys.executable, ROOT / "tests" / "support" / "lookup_service.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as service:
        try:
            url = f"http://127.0.0.1:{int(service.stdout.readline())}"
            rows = [
                [f"{DELAY_MS} ms", *measure_case(bench, url, slow, ms=DELAY_MS)],
                [f"{DELAY_MS} ms, one worker", *measure_case(bench, url, slow, ms=DELAY_MS, workers=1)],
                [f"{DELAY_MS} ms, after state", *measure_case(bench, url, slow, ms=DELAY_MS, keyed="true")],
                [f"{DELAY_MS} ms, for wrk", *measure_wrk(url, DELAY_MS)],
                ["at once", *measure_case(bench, url, fast, ms=0)],
                ["at once, for wrk", *measure_wrk(url, 0)],
            ]
        finally:
            service.kill()
    print_table(["the service answers in", "events/s", "of the ideal", "neap's CPU µs each"], rows)

"""The Redis sink beside `redis-cli --pipe`, which is given the same rows as finished commands."""

import json
import os
import subprocess
from pathlib import Path
from statistics import median

import measure
from agreement import Disagreement
from bench import Bench, print_table
from workloads import HERE, ROOT, WORKLOADS, count_lines

KEY_MEMBERS = {"set": "trace_id", "rpush": "user"}


def write_commands(rows: Path, command: str, commands: Path) -> None:
    with rows.open("rb") as lines, commands.open("wb") as out:
        for line in lines:
            words = [command.encode(), str(json.loads(line)[KEY_MEMBERS[command]]).encode(), line.rstrip(b"\n")]
            out.write(b"*3\r\n" + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words))


def compare(bench: Bench, url: str, rows: Path, command: str) -> list[str]:
    def ask(*words: str) -> bytes:
        return subprocess.check_output(["redis-cli", "-u", url, *words])

    commands = bench.scratch / "commands"
    write_commands(rows, command, commands)
    writers = {
        "neap": bench.neap_run(HERE / "redis" / "write.lua", rows, "--set", f"url={url}", "--set", f"command={command}"),
        "pipe": ["sh", "-c", 'exec redis-cli -u "$0" --pipe <"$1"', url, str(commands)],
    }
    seconds: dict[str, list[float]] = {name: [] for name in writers}
    digests = set()
    for round_number in range(bench.options.rounds):
        for name, writer in writers.items():
            ask("flushall")
            seconds[name].append(measure.run(writer, bench.scratch / "timed").wall_seconds)
            if round_number == 0:
                digests.add(ask("debug", "digest"))
    if len(digests) != 1:
        raise Disagreement(f"with {command}, neap and redis-cli leave different data")
    ours, theirs = (count_lines(rows) / median(seconds[name]) for name in writers)
    return [command, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.0%}"]


def compare_with_redis_pipe(bench: Bench) -> None:
    print("\nRows a second from a file of logs into Redis on the same cores, from start to exit")
    directory = bench.scratch / "redis"
    directory.mkdir()
    (directory / "extra.conf").write_text("appendonly no\nenable-debug-command local\n")
    services = ROOT / "tests" / "services.sh"
    owned = {**os.environ, "SERVICE_OWNER": str(os.getpid())}
    url = subprocess.check_output([services, "start", "redis", directory], env=owned, text=True).strip()
    try:
        table = [compare(bench, url, bench.input(WORKLOADS["mutate"]), command) for command in KEY_MEMBERS]
    finally:
        subprocess.run([services, "stop", "redis", directory], check=True)
    print_table(["", "neap", "redis-cli --pipe", "share"], table)

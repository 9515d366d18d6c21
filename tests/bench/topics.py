"""The workloads from topic to topic, beside Kafka Streams, on a broker of their own."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import agreement
import jvm
import measure
import workloads
from agreement import Disagreement
from bench import DATA, Bench, print_table
from queue_hop import PACED_RATE, percentiles_ms
from workloads import HERE, ROOT, WORKLOADS, Workload

KEYS = {"people": "email", "logs": "user", "users": "id"}
OUTPUTS = {
    "translate": ["us", "rest"],
    "filter": ["errors"],
    "mutate": ["logs"],
    "window": ["traffic"],
    "table": ["changes"],
}
PACED_WARM_SECONDS, PACED_SECONDS = 10, 15

BROKER_JVM = "-Xms1g -Xmx1g -XX:+UseParallelGC"
STREAMS_JVM = ["-Xmx512m", "-XX:+UseParallelGC"]
STREAMS = {
    "processing.guarantee": "exactly_once_v2",
    "num.stream.threads": "2",
    "state.dir": "state",
    "dsl.store.suppliers.class": "org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$InMemoryDslStoreSuppliers",
}
# It commits as often as neap does, and sends large batches.
STREAMS_FOR_RATE = {"commit.interval.ms": "1000", "producer.batch.size": "262144"}
# With a cache, it would write only some of a table's changes.
EVERY_CHANGE = {"statestore.cache.max.bytes": "0"}

# Takes the place of neap.file in a workload's script.
TOPIC_FOR_PATH = """local function topic(path)
  local name = path:gsub("%.jsonl$", ""):gsub("/", "")
  return require("neap").kafka(name, { brokers = require("neap").param "brokers" })
end
"""


class Broker:
    def __init__(self, bench: Bench, address: str) -> None:
        self.bench = bench
        self.address = address
        self.class_path = jvm.class_path(HERE / "streams")
        self.inputs: set[str] = set()

    def tool(self, *words: object) -> str:
        command = ["java", "-XX:+UseSerialGC", "-cp", self.class_path, "Topics", self.address, *map(str, words)]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    def input(self, workload: Workload) -> str:
        if workload.kind not in self.inputs:
            self.tool("create", workload.kind)
            self.tool("load", workload.kind, self.bench.input(workload), KEYS[workload.kind])
            self.inputs.add(workload.kind)
        return workload.kind

    def neap(self, workload: Workload, source: str, out: str, *extra: str) -> list[str]:
        text = (self.bench.options.scripts / f"{workload.name}.lua").read_text()
        text = text.replace("neap.file(", "topic(").replace("neap.null()", 'topic(neap.param "out" .. "changes")')
        # The name is also the group's, which must not have a position yet.
        script = self.bench.scratch / f"{out}lua"
        script.write_text(TOPIC_FOR_PATH + text)
        parameters = [f"--set={name}={value}" for name, value in (("input", source), ("out", out))]
        return [str(self.bench.options.neap), "run", str(script), "--data", DATA, f"--set=brokers={self.address}",
                *parameters, *extra]

    def streams(self, workload: Workload, source: str, costs: str, settings: dict[str, str], outs: list[str]):
        given = [f"{key}={value}" for key, value in (STREAMS | settings | {"bootstrap.servers": self.address}).items()]
        return ["java", *STREAMS_JVM, "-cp", self.class_path, "RunStreams", workload.name, source, costs, *given,
                "--", *outs]

    def dump(self, workload: Workload, out: str) -> Path:
        directory = self.bench.scratch / out
        directory.mkdir()
        names = OUTPUTS[workload.name]
        self.tool("dump", *(word for name in names for word in (out + name, directory / f"{name}.jsonl")))
        return directory


@contextmanager
def own_broker(bench: Bench) -> Iterator[Broker]:
    def service(action: str) -> str:
        environment = os.environ | {"KAFKA_JAVA_OPTIONS": BROKER_JVM, "SERVICE_OWNER": str(os.getpid())}
        command = [ROOT / "tests" / "services.sh", action, "kafka", bench.scratch / "broker"]
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()

    try:
        yield Broker(bench, service("start"))
    finally:
        service("stop")


def summary_of_changes(directory: Path) -> tuple[int, dict[str, int]]:
    """Partitions interleave by chance, so only the number of changes and the last totals can agree."""
    with (directory / "changes.jsonl").open(encoding="utf-8") as file:
        changes = list(map(agreement.decode, file))
    return len(changes), dict(changes)


def check(workload: Workload, ours: Path, theirs: Path) -> None:
    if not all(path.stat().st_size > 0 for path in ours.iterdir()):
        raise Disagreement(f"neap left an output of {workload.name} empty")
    if not workload.store:
        agreement.check(ours, theirs, None, ordered=False)
    elif (expected := summary_of_changes(ours)) != (found := summary_of_changes(theirs)):
        raise Disagreement(f"the changes differ\n  from neap: {expected}\n  the peer:  {found}")


def time_streams(broker: Broker, workload: Workload, outs: list[str]) -> measure.Cost:
    """The first pass warms the JVM up."""
    scratch = broker.bench.scratch / "timed"
    settings = STREAMS_FOR_RATE | (EVERY_CHANGE if workload.store else {})
    whole = measure.run(broker.streams(workload, broker.input(workload), "costs", settings, outs), scratch)
    passes = [map(float, line.split()) for line in (scratch / "out" / "costs").read_text().splitlines()[1:]]
    return measure.Cost(*map(median, zip(*passes)), whole.peak_megabytes)


def compare(broker: Broker, workload: Workload) -> list[list[str]]:
    bench, tag = broker.bench, f"out-{workload.name}-"
    ours, theirs = ([f"{tag}{who}{n}." for n in range(bench.options.rounds + 1)] for who in ("neap", "streams"))
    source = broker.input(workload)
    broker.tool("create", *(out + name for out in ours + theirs for name in OUTPUTS[workload.name]))
    costs = {"streams": time_streams(broker, workload, theirs)}
    runs = [measure.run(broker.neap(workload, source, out), bench.scratch / "timed") for out in ours]
    costs["neap"] = own = measure.Cost(*map(median, zip(*runs[1:])))
    check(workload, broker.dump(workload, ours[-1]), broker.dump(workload, theirs[-1]))
    broker.tool("delete", tag)
    events = workloads.count_lines(bench.input(workload))
    return [
        [f"{workload.name}, {who}", f"{events / cost.cpu_seconds / 1000:.0f}", f"{cost.wall_seconds:.2f}",
         f"{cost.peak_megabytes:.0f}", *(f"{figure / mine:.2f}x" for figure, mine in zip(cost, own))]
        for who, cost in sorted(costs.items())
    ]


def time_paced(broker: Broker, who: str, title: str) -> list[str]:
    tag = f"paced-{len(broker.inputs)}"
    broker.inputs.add(tag)
    workload, source, out = WORKLOADS["mutate"], tag, f"out-{tag}."
    broker.tool("create", source, out + "logs")
    scratch = broker.bench.scratch / "timed"
    measure.clear(scratch)
    command = broker.neap(workload, source, out, "--follow")
    with subprocess.Popen(command if who == "neap" else broker.streams(workload, source, "-", {}, [out]),
                          cwd=scratch / "out") as processor:
        try:
            count = PACED_RATE * (PACED_WARM_SECONDS + PACED_SECONDS)
            seconds = broker.tool("pace", source, out + "logs", broker.bench.input(workload), PACED_RATE, count)
        finally:
            processor.terminate()
    return [title, *percentiles_ms(list(map(float, seconds.split()))[PACED_RATE * PACED_WARM_SECONDS :])]


def compare_topics(bench: Bench) -> None:
    print("\nFrom topic to topic, exactly once, without the broker's CPU time")
    with own_broker(bench) as broker:
        rows = [row for workload in bench.workloads for row in compare(broker, workload)]
    print_table(["", "k events/CPU s", "wall s", "peak MB", "CPU", "wall", "memory"], rows)


def compare_topic_latency(bench: Bench) -> None:
    print(f"\nMilliseconds from a producer to a read_committed consumer, through mutate at {PACED_RATE} a second")
    with own_broker(bench) as broker:
        # The broker's own code is still being compiled during the first run.
        runs = [("neap", "neap, on a new broker"), ("streams", "streams"), ("neap", "neap")]
        print_table(["", "median", "p99", "longest"], [time_paced(broker, *run) for run in runs])

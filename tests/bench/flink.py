"""Builds the command that runs a workload in Flink SQL."""

from pathlib import Path

import jvm
from workloads import HERE

VERSION = "2.3.0"
SOURCES = HERE / "flink"

JVM_OPTIONS = ["-XX:+UseParallelGC"]  # G1, the default, takes more CPU time on `table`
SETTINGS = {
    "parallelism.default": "2",
    "execution.checkpointing.interval": "1s",
    "execution.checkpointing.mode": "EXACTLY_ONCE",
    "restart-strategy.type": "none",  # or a job that fails is retried for ever
    "rest.bind-address": "127.0.0.1",
    "table.local-time-zone": "UTC",
    "pipeline.object-reuse": "true",
}
MINI_BATCH = {
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.allow-latency": "1s",
    "table.exec.mini-batch.size": "1000",
}


def command(extra_settings: dict[str, str], workload: str, source: Path, *first: str) -> list[str]:
    """Runs flink/WORKLOAD.sql, after the files named in `first`."""
    settings = [f"{key}={value}" for key, value in (SETTINGS | extra_settings).items()]
    queries = [str(SOURCES / f"{name}.sql") for name in (*first, workload)]
    class_path = jvm.class_path(SOURCES, f"-Dflink.version={VERSION}")
    return ["java", *JVM_OPTIONS, "-cp", class_path, "RunSql", str(source), *settings, "--", *queries]


def changes_command(extra_settings: dict[str, str], workload: str, source: Path) -> list[str]:
    return command(extra_settings, workload, source, f"{workload}-changes")

"""Builds the command that runs a workload in Flink SQL."""

import functools
import hashlib
import subprocess
from pathlib import Path

from workloads import CACHE, HERE, ROOT

VERSION = "2.2.1"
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


@functools.cache
def class_path() -> str:
    """Flink's jars and RunSql, which are fetched and compiled on first use and again after a change."""
    pom, runner = SOURCES / "pom.xml", SOURCES / "RunSql.java"
    built = CACHE / f"flink-{VERSION}-{hashlib.sha256(pom.read_bytes() + runner.read_bytes()).hexdigest()[:8]}"
    jars = built / "jars"
    subprocess.run([str(ROOT / "tools" / "packages.sh"), "install", "java"], check=True)
    if not (built / "RunSql.class").exists():
        print(f"  Resolving Flink {VERSION} with Maven")
        properties = [f"-Dflink.version={VERSION}", f"-DoutputDirectory={jars}"]
        resolve = ["mvn", "--batch-mode", "--quiet", "--file", pom, *properties, "dependency:copy-dependencies"]
        subprocess.run(resolve, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
        subprocess.run(["javac", "-proc:none", "-cp", jars / "*", "-d", built, runner], check=True)
    return f"{built}:{jars}/*"


def command(extra_settings: dict[str, str], workload: str, source: Path, *first: str) -> list[str]:
    """Runs flink/WORKLOAD.sql, after the files named in `first`."""
    settings = [f"{key}={value}" for key, value in (SETTINGS | extra_settings).items()]
    queries = [str(SOURCES / f"{name}.sql") for name in (*first, workload)]
    return ["java", *JVM_OPTIONS, "-cp", class_path(), "RunSql", str(source), *settings, "--", *queries]


def changes_command(extra_settings: dict[str, str], workload: str, source: Path) -> list[str]:
    return command(extra_settings, workload, source, f"{workload}-changes")

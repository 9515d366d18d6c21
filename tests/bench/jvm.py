"""Builds the peers that run on a JVM."""

import functools
import hashlib
import subprocess
from pathlib import Path

from workloads import CACHE, ROOT


@functools.cache
def class_path(sources: Path, *properties: str) -> str:
    """The jars of a directory's pom.xml and its classes, which are made on first use and again after a change."""
    pom, programs = sources / "pom.xml", sorted(sources.glob("*.java"))
    digest = hashlib.sha256(repr(properties).encode() + b"".join(map(Path.read_bytes, [pom, *programs])))
    built = CACHE / f"{sources.name}-{digest.hexdigest()[:8]}"
    jars = built / "jars"
    subprocess.run([str(ROOT / "tools" / "packages.sh"), "install", "java"], check=True)
    if not all((built / f"{program.stem}.class").exists() for program in programs):
        print(f"  Resolving the libraries of {sources.relative_to(ROOT)} with Maven")
        resolve = ["mvn", "--batch-mode", "--quiet", "--file", pom, *properties, f"-DoutputDirectory={jars}"]
        resolve.append("dependency:copy-dependencies")
        subprocess.run(resolve, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
        subprocess.run(["javac", "--release", "25", "-proc:none", "-cp", jars / "*", "-d", built, *programs], check=True)
    return f"{built}:{jars}/*"

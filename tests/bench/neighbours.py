"""How soon a pipeline and the admin socket answer beside a pipeline that misbehaves."""

import http.client
import os
import signal
import socket
import time
from contextlib import chdir

from agreement import Disagreement
from bench import Bench, print_table
from http_posts import collect
from queue_hop import Place, percentiles_ms
from workloads import HERE

SECONDS = 8
PAUSE_SECONDS = 0.01


def time_request(connection: http.client.HTTPConnection, *request: str) -> float:
    started = time.perf_counter()
    connection.request(*request)
    answer = connection.getresponse()
    body = answer.read()
    if answer.status != 200:
        raise Disagreement(f"{request[1]} answered {answer.status}: {body.decode()}")
    return time.perf_counter() - started


def measure_beside(bench: Bench, neighbour: str | None) -> list[str]:
    place = Place(bench)
    posts, calls = [], []
    with place.serving():
        source = http.client.HTTPConnection("127.0.0.1", collect(place, "queue"))
        if neighbour:
            place.output("load", HERE / "neighbours" / f"{neighbour}.lua")
        admin = http.client.HTTPConnection("neap")
        admin.sock = socket.socket(socket.AF_UNIX)
        with chdir(place.scratch / "data"):  # the whole path may be too long for an address
            admin.sock.connect("admin.sock")
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            posts.append(time_request(source, "POST", "/events", "{}"))
            calls.append(time_request(admin, "GET", "/metrics"))
            time.sleep(PAUSE_SECONDS)
        source.close()
        admin.close()
        if neighbour:
            status = place.status(neighbour)
            if status["pid"] is None:
                raise Disagreement(f"{neighbour} did not run to the end: {status['last_error']}")
            os.kill(status["pid"], signal.SIGKILL)  # a stop would wait for its events
    return [neighbour or "nothing", str(len(posts)), *percentiles_ms(posts), *percentiles_ms(calls)]


def measure_neighbours(bench: Bench) -> None:
    print(f"\nMilliseconds for a durable POST, and for /metrics on the admin socket, over {SECONDS} s")
    neighbours = [None, *sorted(script.stem for script in (HERE / "neighbours").glob("*.lua"))]
    header = ["beside", "requests", "POST median", "p99", "most", "admin median", "p99", "most"]
    print_table(header, [measure_beside(bench, neighbour) for neighbour in neighbours])

"""An HTTP service on loopback, for look-ups in tests and benchmarks. Prints its port once it listens.

Usage: lookup_service.py PORT [CERTIFICATE KEY [CLIENTS_CERTIFICATE]]

The first segment of a path picks a method of `Routes`, and the query holds its arguments. `ms` delays any answer.
"""

import asyncio
import collections
import gzip
import json
import ssl
import sys
import time
from urllib.parse import parse_qsl, unquote

Request = collections.namedtuple("Request", "method target rest headers body")


class Routes:
    """Each gives (status, body) or (status, body, headers), or None if it answers later or never."""

    def __init__(self):
        self.seen = collections.Counter()
        self.open = collections.Counter()
        self.peak = collections.Counter()
        self.connections = 0
        self.held = []
        self.is_released = False

    def stats(self, link, request):
        return 200, json.dumps({"seen": self.seen, "peak": self.peak, "connections": self.connections})

    def item(self, link, request):
        return 200, json.dumps({"name": "item " + request.rest})

    other = item

    def echo(self, link, request):
        shown = {**request._asdict(), "body": request.body.decode()}
        return 200, json.dumps(shown), ["X-Twice: a", "x-twice:  b ", "X-Empty:"]

    def status(self, link, request, code, times="1000000", after=None):
        if self.seen[request.target] > int(times):
            return 200, "at last"
        return int(code), "no", [f"Retry-After: {after}"] if after else []

    def collect(self, link, request, code="400", times="0", busy="503", after=None):
        """Prints each request with its answer's status. It is busy at first, and refuses a body with "bad" in it."""
        is_busy = self.seen[request.target] <= int(times)
        status = int(busy) if is_busy else int(code) if b"bad" in request.body else 200
        shown = {**request._asdict(), "body": request.body.decode(), "status": status, "time": time.time()}
        print(json.dumps(shown), flush=True)
        said = f"no, to {request.target} from {request.headers.get('authorization')} {request.headers.get('x-api-key')}"
        return status, said, [f"Retry-After: {after}"] if after else []

    def redirect(self, link, request, to=None, code="302"):
        return int(code), "", ["Location: " + (to or request.target)]

    def large(self, link, request, size, packed=None):
        body = b"x" * int(size)
        return (200, gzip.compress(body), ["Content-Encoding: gzip"]) if packed else (200, body)

    def hang(self, link, request):
        return None

    def drop(self, link, request):
        link.transport.abort()

    def gather(self, link, request, count):
        """Answers only when this many wait, and the last one first."""
        self.held.append((link, request))
        if len(self.held) == int(count):
            self.let_go()

    def hold(self, link, request):
        if self.is_released:
            return self.item(link, request)
        self.held.append((link, request))

    def release(self, link, request):
        self.is_released = True
        self.let_go()
        return 200, ""

    def let_go(self):
        while self.held:
            link, request = self.held.pop()
            link.answer(request, *self.item(link, request))


ROUTES = Routes()


class Link(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.input, self.route = transport, b"", None
        ROUTES.connections += 1

    def data_received(self, data):
        self.input += data
        head, found, rest = self.input.partition(b"\r\n\r\n")
        if not found:
            return
        first, *lines = head.decode().split("\r\n")
        headers = {name.lower(): text.strip() for name, _, text in (line.partition(":") for line in lines)}
        length = int(headers.get("content-length", 0))
        if len(rest) < length:
            return
        self.input = rest[length:]
        method, target, _ = first.split(" ")
        path, _, query = target.partition("?")
        self.route, _, more = path[1:].partition("/")
        self.handle(Request(method, target, unquote(more), headers, rest[:length]), query)

    def handle(self, request, query):
        route = self.route
        if route != "stats":
            ROUTES.seen[request.target] += 1
        ROUTES.open[route] += 1
        ROUTES.peak[route] = max(ROUTES.peak[route], ROUTES.open[route])
        takes_query = route != "echo" and route in vars(Routes)
        arguments = dict(parse_qsl(query)) if query and takes_query else {}
        delay = float(arguments.pop("ms", 0)) / 1000
        answer = getattr(ROUTES, route if takes_query else "echo")(self, request, **arguments)
        if answer and delay:
            asyncio.get_running_loop().call_later(delay, self.answer, request, *answer)
        elif answer:
            self.answer(request, *answer)

    def answer(self, request, status, body, headers=()):
        ROUTES.open[self.route] -= 1
        body = body if isinstance(body, bytes) else body.encode()
        head = "\r\n".join([f"HTTP/1.1 {status} -", f"Content-Length: {len(body)}", *headers, "", ""])
        if not self.transport.is_closing():
            self.transport.write(head.encode() + (b"" if request.method == "HEAD" else body))


async def serve(port, certificate=None, key=None, clients=None):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if certificate else None
    if certificate:
        tls.load_cert_chain(certificate, key)
    if clients:
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_verify_locations(clients)
    server = await asyncio.get_running_loop().create_server(Link, "127.0.0.1", int(port), ssl=tls, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(serve(*sys.argv[1:]))

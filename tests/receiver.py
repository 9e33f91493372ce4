"""A receiver written from docs/push.md alone, with faults on demand."""

import collections
import gzip
import json
import socketserver
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        receiver = self.server.receiver
        body = self.rfile.read(int(self.headers["Content-Length"]))
        plain = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        receiver.requests.append((time.monotonic(), self.path, self.headers, plain))
        answer = receiver.behave(lambda: receiver.add(receiver.read(plain)), plain)
        if answer is None:
            self.close_connection = True
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        text = b"" if status == 204 else receiver.refusal
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(text)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


def accept(add, body):
    add()
    return 204


class Receiver:
    """`behave(add, body)` returns a status, a status and headers, or None to hang up."""

    refusal = b"not \x1b[31mnow\nsecond line"

    def __init__(self, behave=accept, socket=None, tls=None, listening=True):
        self.behave = behave
        self.requests, self.deltas = [], []
        self.last = collections.Counter()
        self.lock = threading.Lock()
        if socket:
            self.server = socketserver.ThreadingUnixStreamServer(str(socket), Handler, False)
        else:
            self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, False)
        self.server.receiver, self.server.daemon_threads = self, True
        self.server.handle_error = lambda *_: None  # a sender that gave up waiting
        self.server.server_bind()
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        scheme = "https" if tls else "http"
        self.url = f"unix:{socket}" if socket else f"{scheme}://127.0.0.1:{self.server.server_port}"
        self.serving = False
        if listening:
            self.listen()

    def listen(self):
        self.server.server_activate()
        self.serving = True
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.serving:
            self.server.shutdown()
        self.server.server_close()

    def read(self, body):
        return json.loads(body)

    def add(self, delta):
        with self.lock:
            if delta["sequence"] > self.last[delta["sender"]]:
                self.last[delta["sender"]] = delta["sequence"]
                self.deltas.append(delta)

    def total(self, metric):
        return sum(sum(delta["metrics"].get(metric, {}).get("value", [])) for delta in self.deltas)

    def save(self, folder):
        """Returns the files, for cuflame to merge."""
        folder.mkdir()
        for number, delta in enumerate(self.deltas):
            (folder / f"{number}.json").write_text(json.dumps(delta))
        return sorted(folder.iterdir())

"""Runs `cuflame serve`, and asks it things."""

import http.client
import json
import re
import signal
import subprocess
import urllib.parse
from pathlib import Path
from typing import NamedTuple

from harness import CUFLAME, TIMEOUT_S, clean_environment, parse_folded, wait_for


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


class Server:
    """On a port of its own, which it keeps when it starts again."""

    def __init__(self, folder, *options, token=None, program=CUFLAME, **popen):
        self.folder, self.options, self.token, self.program, self.popen = (
            folder,
            options,
            token,
            program,
            popen,
        )
        self.log_path = Path(f"{folder}.log")
        self.port = 0
        self.process = None

    def start(self):
        command = [
            self.program,
            "serve",
            "--listen",
            f"127.0.0.1:{self.port}",
            "--data",
            self.folder,
            *self.options,
        ]
        env = clean_environment(CUFLAME_PUSH_TOKEN=self.token or "")
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(command, env=env, stderr=log, **self.popen)
        wait_for(lambda: "serving" in self.log or self.process.poll() is not None)
        found = re.search(r"serving http://\S+:(\d+) ", self.log)
        assert found, self.log
        self.port = int(found[1])
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.wait(TIMEOUT_S) == (-how if how == signal.SIGKILL else 0), self.log

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)

    def ask(self, path, body=None, method=None, headers=None, connection=None):
        """Without `headers` it sends the token."""
        if headers is None:
            headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        own = connection or self.connect()
        try:
            own.request(method or ("GET" if body is None else "POST"), path, body, headers)
            response = own.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            if not connection:
                own.close()

    def post(self, body, connection=None):
        """Again and again while it is busy."""

        def is_taken():
            reply = self.ask("/v1/deltas", body, connection=connection)
            assert reply.status in (204, 503), reply
            return reply.status == 204

        wait_for(is_taken)

    def export(self, *pairs, **words):
        reply = self.ask("/v1/export?" + urllib.parse.urlencode([*pairs, *words.items()]))
        assert reply.status == 200, reply
        return reply

    def stacks(self, *pairs, **words):
        return parse_folded(self.export(*pairs, **words).text)

    def total(self, *pairs, **words):
        return sum(self.stacks(*pairs, **words).values())

    def profile(self, *pairs, **words):
        return json.loads(self.export(*pairs, format="json", **words).body)

    def metrics(self):
        lines = [line.rpartition(" ") for line in self.ask("/metrics").text.splitlines() if line[0] != "#"]
        return {name.removeprefix("cuflame_"): float(value) for name, _, value in lines}

    def fold(self):
        """Has it fold the inbox now, as it does when it starts."""
        self.stop()
        self.start()
        wait_for(lambda: not self.metrics()["server_inbox_bytes"])

    def disk_bytes(self):
        return sum(path.stat().st_size for path in self.folder.iterdir())

    def memory_bytes(self, field="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(re.search(rf"{field}:\s+(\d+)", status)[1])

"""What the server does with a post: good, repeated, bad, too large, or one too many."""

import contextlib
import gzip
import json
import random
import resource
import signal
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from harness import CUFLAME, MIB, TESTS, wait_for
from made_up import Work, write_profile
from made_up_sender import Sender

SAMPLE = (TESTS / "samples/delta-v1.json").read_bytes()
SAMPLE_NS = sum(json.loads(SAMPLE)["metrics"]["gpu-time"]["value"])


def changed(**fields):
    return json.dumps(
        {key: value for key, value in (json.loads(SAMPLE) | fields).items() if value is not None}
    )


def test_repeats_are_dropped_also_after_a_restart(server):
    for body in (changed(sequence=5), gzip.compress(changed(sequence=5).encode()), changed(sequence=4)):
        server.post(body)
    assert server.total() == SAMPLE_NS
    server.stop(signal.SIGKILL)
    server.start()
    for body in (changed(sequence=5), changed(sequence=9), changed(sequence=9, sender='it\'s "another"')):
        server.post(body)
    for _ in range(2):
        server.post(changed(sender=None, sequence=None))
    assert server.total() == 5 * SAMPLE_NS
    counts = server.metrics()
    assert [counts[f'server_deltas_total{{outcome="{name}"}}'] for name in ("added", "repeated")] == [4, 1]


def test_a_retry_that_overlaps_its_first_attempt_counts_once(server):
    with ThreadPoolExecutor(8) as pool:
        for sequence in range(1, 11):
            list(pool.map(server.post, [changed(sequence=sequence)] * 8))
    assert server.total() == 10 * SAMPLE_NS


def test_bad_posts_get_their_cause_and_cost_nothing(server, tmp_path):
    huge = write_profile(tmp_path / "huge", [Work(["gemm"], 2**60)]).read_bytes()
    for body, status, cause in [
        (b"", 400, "JSON"),
        (SAMPLE[:-20], 400, "JSON"),
        (b"a;b 1\n", 400, "JSON"),
        (b"[" * 100_000, 400, "JSON"),
        (b'{"format": "\x1b[2J"}', 400, "JSON"),
        (b"{}", 400, "profile"),
        (changed(version=2), 400, "version"),
        (changed(sequence=0), 400, "sequence"),
        (changed(sender="s" * 65), 400, "sender"),
        (changed(strings=[]), 400, "frames"),
        (gzip.compress(SAMPLE)[:-3], 400, "gzip"),
        (huge, 400, "adds up to over 2^56"),
        (changed(losses={"expired": 2**63 - 1}), 400, "adds up to over 2^56"),
        (gzip.compress(bytes(200 * MIB), 1), 413, "32 MiB once unpacked"),
        (bytes(40 * MIB), 413, "Too Large"),
        ((bytes(MIB) for _ in range(40)), 413, "Too Large"),  # in chunks
    ]:
        reply = server.ask("/v1/deltas", body)
        assert (reply.status, cause in reply.text, "\x1b" in reply.text) == (status, True, False), reply
    assert server.total() == 0
    server.post(SAMPLE)
    assert server.total() == SAMPLE_NS


def begin_post(server, length):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    client.sendall(b"POST /v1/deltas HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length)
    return client


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    with begin_post(server, 10**10) as client:
        assert client.recv(100).startswith(b"HTTP/1.1 413")


def test_clients_that_hang_up_do_no_harm(server):
    for body in (SAMPLE[:10], SAMPLE):
        with begin_post(server, len(SAMPLE)) as client:
            client.sendall(body)
    for request in (
        b"",
        b"\x16\x03\x01 not http\r\n\r\n",
        b"GET /v1/export?format=html HTTP/1.1\r\n\r\n" * 3,
    ):
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(request)
    wait_for(lambda: server.metrics()["server_connections"] == 1)
    assert server.total() == SAMPLE_NS


def assert_busy(answer):
    assert answer.startswith(b"HTTP/1.1 503")
    assert b"\r\nRetry-After: 2\r\n" in answer


def test_unfinished_posts_cannot_fill_the_memory(server):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(begin_post(server, 31 * MIB)) for _ in range(5)]
        for client in clients:
            client.sendall(bytes(30 * MIB))
        assert_busy(clients[-1].recv(1000))
        server.post(SAMPLE)
    assert server.total() == SAMPLE_NS


def test_nor_can_requests_that_do_not_wait_for_their_answers(server):
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        for _ in range(4):  # most of the room, so that it takes fewer requests
            stack.enter_context(begin_post(server, 32 * MIB)).sendall(bytes(31 * MIB))
        client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
        # Enough also if the last post is still being read, and is refused first.
        pool.submit(client.sendall, b"GET /healthz HTTP/1.1\r\n\r\n" * (2 * MIB))
        answers = client.makefile("rb").read()
    assert_busy(answers[answers.rindex(b"HTTP/1.1") :])


def test_sums_of_squares_that_no_gpu_gives_spoil_nothing(server):
    durations = json.loads(SAMPLE)["durations"]
    durations["sum_of_squares"] = [1e100] * len(durations["min"])
    for sequence in (1, 2):
        server.post(changed(sequence=sequence, durations=durations))
    server.fold()
    assert server.total() == 2 * SAMPLE_NS


def test_connections_past_the_limit_on_descriptors_get_503(serve):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    with serve(preexec_fn=limit) as server:
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(begin_post(server, 1)) for _ in range(300)]
            assert_busy(clients[-1].recv(1000))
        server.post(SAMPLE)


def test_a_database_that_cannot_be_written_gives_503_until_it_can(server):
    sender = Sender(0, variants=1)
    server.post(sender.delta(0))
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
    body = sender.delta(1)
    reply = server.ask("/v1/deltas", body)
    assert (reply.status, reply.headers["Retry-After"]) == (503, "2")
    assert "cuflame.db" in reply.text
    assert server.ask("/healthz").status == 503
    assert "cannot take deltas, and will keep trying" in server.log
    assert server.total() == sender.total_ns([0])
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    wait_for(lambda: server.ask("/healthz").text == "ok\n")
    server.post(body)
    assert server.total() == sender.total_ns([0, 1])


def test_deltas_that_come_faster_than_they_are_stored_get_503(serve):
    sender = Sender(0, 2000, variants=1)
    bodies = [gzip.decompress(sender.delta(0)).replace(b'"sender":"sender0","sequence":1,', b"")] * 24
    with serve("--max-disk", "32MiB") as server, ThreadPoolExecutor(len(bodies)) as pool:
        with contextlib.closing(sqlite3.connect(server.folder / "cuflame.db")) as database:
            database.execute("BEGIN IMMEDIATE")  # so that they are all there at once
            replies = pool.map(lambda body: server.ask("/v1/deltas", body), bodies)
            wait_for(lambda: server.metrics()["server_connections"] > len(bodies))
        outcomes = [(reply.status, reply.headers["Retry-After"]) for reply in replies]
        assert set(outcomes) == {(204, None), (503, "2")}
        assert server.total() == sender.total_ns([0] * outcomes.count((204, None)))


@pytest.mark.parametrize("kills", [10, pytest.param(100, marks=pytest.mark.full)])
def test_totals_stay_exact_when_it_is_killed_at_random(serve, kills):
    """The cap is low, so kills fall into folding, rolling and coarsening as well."""
    chance = random.Random(kills)
    senders = [Sender(rank, variants=3) for rank in range(4)]
    answered = [0] * len(senders)
    done = threading.Event()

    def keep_sending(rank):
        while not done.is_set():
            body = senders[rank].delta(answered[rank])
            while True:
                with contextlib.suppress(OSError, HTTPException):
                    server.post(body)
                    break
                time.sleep(0.01)
            answered[rank] += 1

    def expected(counts):
        return sum(sender.total_ns(range(count)) for sender, count in zip(senders, counts))

    with serve("--max-disk", "32MiB", program=CUFLAME) as server, ThreadPoolExecutor(len(senders)) as pool:
        sending = [pool.submit(keep_sending, rank) for rank in range(len(senders))]
        try:
            for _ in range(kills):
                time.sleep(chance.uniform(0, 0.5))
                server.stop(signal.SIGKILL)
                acknowledged = list(answered)
                server.start()
                assert expected(acknowledged) <= server.total() <= expected([n + 1 for n in answered])
        finally:
            done.set()
        for each in sending:
            each.result()
        print(f"{sum(answered)} deltas, {server.disk_bytes() / MIB:.0f} MiB")
        assert min(answered) > kills
        assert server.total() == expected(answered)
        assert server.total(metric="count") == 800 * sum(answered)

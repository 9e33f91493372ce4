"""Whatever goes wrong between the pusher and the store, totals end up exact and no task fails."""

import asyncio
import gzip
import http.client
import json
import os
import signal
import socket
import time
from contextlib import suppress

import pytest
import tasks
from clusters import assert_all_agree, kernels, metrics, register, shown
from harness import TESTS, wait_for

import cuflame.dask
from cuflame.dask._bootstrap import pickled_worker_plugin

MAX_DELTA_BYTES = 32 << 20
FAULTS = ["down", "slow", "500", "losing replies"]


def spoil(fault, dask_worker):
    """Puts the fault into the worker's receiver, and leaves `dask_worker.mend` to take it out."""
    relay = tasks.relay_of(dask_worker)
    options = relay.server.request_callback.wildcard_router.rules[0].target_kwargs

    async def forward(body):
        if fault == "500":
            return 500, "spoilt"
        await asyncio.sleep(12 if fault == "slow" else 0)
        answer = await relay.forward(body)
        if fault == "losing replies":
            for connection in list(relay.server._connections):
                connection.stream.close()
        return answer

    def mend():
        options["forward"] = relay.forward
        if fault == "down":
            relay.server._stopped = False
            listener = socket.create_server("\0" + relay.socket, family=socket.AF_UNIX)
            listener.setblocking(False)
            relay.server.add_socket(listener)

    options["forward"], dask_worker.mend = forward, mend
    if fault == "down":
        relay.server.stop()
        relay.server._sockets.clear()
        asyncio.ensure_future(relay.server.close_all_connections())  # noqa: RUF006


@pytest.mark.full
@pytest.mark.parametrize("seconds", [13, 60])
def test_a_spell_of_each_fault(connect, seconds):
    client = register(connect(n_workers=len(FAULTS)))
    addresses = list(client.nthreads())
    for address, fault in zip(addresses, FAULTS):
        client.run(spoil, fault, workers=[address])
    rounds, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        work = [client.submit(tasks.launch, "k", 0.01, 20, workers=[each], pure=False) for each in addresses]
        client.gather(work)
        rounds += 1
        time.sleep(0.2)
    for status in cuflame.dask.status(client).values():
        assert status.recording
        assert status.undelivered > 0
    client.run(lambda dask_worker: dask_worker.mend())
    wait_for(lambda: metrics(client, "gpu_operations") >= rounds * 20 * len(FAULTS))
    assert assert_all_agree(client)[0] == rounds * 20 * len(FAULTS)
    assert metrics(client, "deltas", outcome="repeated") > 0
    print(
        rounds * 20 * len(FAULTS),
        "kernels;",
        metrics(client, "deltas", outcome="repeated"),
        "repeats dropped",
    )


@pytest.mark.full
def test_a_task_that_holds_the_gil_past_the_timeout(connect):
    client = register(connect())
    client.submit(tasks.launch, "first").result()
    future = client.submit(tasks.holding_the_gil, 13)
    future.result()
    wait_for(lambda: kernels(client) == {"first": 1, "held": 1})
    assert assert_all_agree(client)[0] == 2


def post(path, body, **headers):
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect("\0" + path)
    with suppress(BrokenPipeError):  # refused before it was all sent
        connection.request("POST", "/v1/deltas", body, headers)
    response = connection.getresponse()
    answer = response.status, response.read().decode()
    connection.close()
    return answer


def test_bad_deltas_are_refused_and_counted(connect):
    client = register(connect())
    (path,) = client.run(lambda dask_worker: tasks.relay_of(dask_worker).socket).values()
    good = (TESTS / "samples/delta-v1.json").read_bytes()
    huge = json.loads(good)
    huge["metrics"]["gpu-time"]["value"] = [2**62] * len(huge["samples"]["stack"])
    bad = [
        (b"", 400, "corrupt JSON"),
        (good[:-50], 400, "corrupt JSON"),
        (b"[" * 100_000, 400, "corrupt JSON"),
        (b'{"format": "other"}', 400, "not a cuflame profile"),
        (good.replace(b'"parent":[0', b'"parent":[7'), 400, "stacks.parent[0]"),
        (good.replace(b'"sequence":', b'"sequence":-'), 400, '"sequence"'),
        (json.dumps(huge).encode(), 400, "more than 2^63"),
        (gzip.compress(good)[:-9], 400, "corrupt gzip"),
        (gzip.compress(bytes(MAX_DELTA_BYTES + 1)), 413, "32 MiB once unpacked"),
        (bytes(MAX_DELTA_BYTES + 1), 413, "32 MiB"),
        (iter([bytes(1 << 20)] * 40), 413, "32 MiB"),
    ]
    for body, code, cause in bad:
        status, text = post(path, body)
        assert status == code
        assert cause in text
    assert [each.refused for each in cuflame.dask.status(client).values()] == [len(bad)]
    assert metrics(client, "deltas", outcome="refused") == len(bad)
    assert kernels(client) == {}

    assert post(path, good) == post(path, gzip.compress(good)) == (204, "")
    once = kernels(client)
    anonymous = {key: value for key, value in json.loads(good).items() if key not in ("sender", "sequence")}
    assert post(path, json.dumps(anonymous).encode()) == (204, "")
    assert kernels(client) == {name: 2 * calls for name, calls in once.items()} != {}
    client.submit(tasks.heavy).result()
    assert shown(client) == {("heavy", "blur")}


def test_a_worker_that_is_killed_leaves_nothing_behind(connect, cuda):
    temporary = cuda.folder / "tmp"
    temporary.mkdir()
    client = register(connect(env={"TMPDIR": str(temporary)}))
    client.submit(tasks.heavy).result()
    assert kernels(client) == {"blur": 1}
    ((address, pid),) = client.run(os.getpid).items()
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: set(client.nthreads()) - {address})
    assert list(temporary.rglob("*cuflame*")) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_cannot_post_to_the_socket(connect):
    client = register(connect())
    (path,) = client.run(lambda dask_worker: tasks.relay_of(dask_worker).socket).values()
    good = (TESTS / "samples/delta-v1.json").read_bytes()
    os.seteuid(65534)
    try:
        with pytest.raises(ConnectionError):
            post(path, good)
    finally:
        os.seteuid(0)
    assert kernels(client) == {}


def test_unregistering_while_a_worker_is_still_starting(connect):
    async def add_and_remove_at_once(plugin, dask_worker):
        await asyncio.gather(dask_worker.plugin_add(plugin, "cuflame"), dask_worker.plugin_remove("cuflame"))
        return os.popen(f"cat /proc/{os.getpid()}/task/*/comm").readlines()

    (threads,) = connect().run(add_and_remove_at_once, pickled_worker_plugin(1)).values()
    assert "cuflame\n" not in threads


def test_a_workers_clock_may_be_wrong(connect, monkeypatch):
    client = connect()
    register(client).submit(tasks.launch, "warm").result()
    monkeypatch.setitem(client.cluster.scheduler.handlers, "cuflame_time", lambda: time.time() + 3600)
    client.run(lambda dask_worker: setattr(tasks.relay_of(dask_worker), "skew_due", 0))
    now = time.time()
    client.submit(tasks.heavy).result()
    assert ("heavy", "blur") in shown(client, start=now + 3590, stop=now + 3660)
    assert ("heavy", "blur") not in shown(client, stop=now + 60)


def test_a_feature_that_dask_lacks_switches_off_alone(connect, monkeypatch):
    client = connect()
    client.run(lambda dask_worker: dask_worker.executors.pop("actor").shutdown())
    monkeypatch.setattr("cuflame.dask._internals.scheduler.add_fine_metrics", None)
    register(client).submit(tasks.heavy).result()
    assert shown(client) == {("heavy", "blur")}
    (status,) = cuflame.dask.status(client).values()
    assert status.recording
    assert [text.split(" does not work")[0] for text in status.warnings] == [
        "telling actors apart",
        "GPU figures in Fine Performance Metrics",
    ]

"""Launches under labels, and checks that each kernel has those that its context had."""

import asyncio
import contextvars
import threading

import gpu

import cuflame


def kernels(profile, **labels):
    return {row.name: row.calls for row in profile.select(**labels).summary().kernels}


def launch(name):
    gpu.attach()
    gpu.spin(0.001, name=name.encode())


async def child(name):
    launch(name)


async def request(name):
    with cuflame.label(request=name):
        for _ in range(5):
            await asyncio.sleep(0)
            launch(name)
        await asyncio.gather(child(name), asyncio.to_thread(launch, name))
    await asyncio.sleep(0)
    launch("unlabelled")


async def serve():
    await asyncio.gather(*map(request, "abc"))


def on_thread(name, barrier):
    with cuflame.label(lane=name):
        barrier.wait()
        launch(name)


def batches():
    with cuflame.label(batch=1):
        yield


def among_many_variables(count):
    for number in range(count):
        contextvars.ContextVar(str(number)).set(b"\1" * 40)
    launch("unlabelled")
    with cuflame.label(crowd=count):
        launch("crowded")


gpu.attach()
with cuflame.profile() as p:
    asyncio.run(serve())
    meeting = threading.Barrier(2)
    threads = [threading.Thread(target=on_thread, args=(name, meeting)) for name in "xy"]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    with cuflame.label(outer="o", both=1):
        with cuflame.label(both="é\0\udc80;\n"):
            launch("nested")
        launch("restored")
    generator = batches()
    next(generator)
    with cuflame.label(phase="x"):
        generator.close()
        launch("phased")
    launch("unlabelled")
    for crowd in (3, 15, 40, 5000):
        contextvars.Context().run(among_many_variables, crowd)

for name in "abc":
    assert kernels(p, request=name) == {name: 7}
for name in "xy":
    assert kernels(p, lane=name) == {name: 1}
assert kernels(p, outer="o") == {"nested": 1, "restored": 1}
assert kernels(p, outer="o", both=1) == {"restored": 1}
assert kernels(p, both="é\0\udc80;\n") == {"nested": 1}
for crowd in (3, 15, 40, 5000):
    assert kernels(p, crowd=crowd) == {"crowded": 1}
assert (kernels(p, phase="x"), kernels(p, batch=1)) == ({"phased": 1}, {})
assert kernels(p)["unlabelled"] == 8
print("done")

import asyncio

import clusters
import tasks
from distributed import Client, comm
from given import heavy, light, local

import cuflame

comm.inproc.global_manager._ip = "127.0.0.1"  # or Dask looks for a route to the internet
options = local | {"n_workers": 2, "processes": False, "host": None}


async def asynchronously():
    async with Client(asynchronous=True, **options) as client:
        await client.register_plugin(cuflame.dask.GPUProfiler())
        await client.submit(tasks.heavy)
        assert (await cuflame.dask.collect(client)).summary().totals.kernels == 1
        assert [each.recording for each in (await cuflame.dask.status(client)).values()] == [True, True]


asyncio.run(asynchronously())

client = clusters.register(Client(**options))
first, second = client.nthreads()
client.submit(tasks.heavy, workers=[first]).result()
client.submit(tasks.light, workers=[second]).result()
assert clusters.shown(client, workers=first) == {heavy}
assert clusters.shown(client, workers=second) == {light}
client.retire_workers([first])
client.submit(tasks.launch, "last", wait=False).result()
assert clusters.kernels(client) == {"blur": 1, "sharpen": 1, "last": 1}
client.submit(tasks.launch, "at_exit").result()  # and the cluster is left open

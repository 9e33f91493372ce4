"""Counts a dask-cuda worker's spilled and transferred bytes, with nothing of cuflame's."""

import gc


def device_bytes(value):
    if isinstance(value, (dict, list, tuple)):
        return sum(map(device_bytes, value.values() if isinstance(value, dict) else value))
    return value.nbytes if hasattr(value, "__cuda_array_interface__") else 0


def begin(dask_worker):
    sizes, spilled = dask_worker.sizes, dask_worker.spilled = {}, []
    mover = dask_worker.data.device_host_func
    dump, load = mover.dump, mover.load

    def counted(value):
        spilled.append(device_bytes(value))
        return value

    class Sizing(type(dask_worker.data)):
        def __setitem__(self, key, value):
            sizes[key] = device_bytes(value)
            super().__setitem__(key, value)

    mover.dump, mover.load = lambda value: dump(counted(value)), lambda stored: counted(load(stored))
    dask_worker.data.__class__ = Sizing


def take_from_worker(dask_worker):
    logs = (dask_worker.transfer_outgoing_log, dask_worker.transfer_incoming_log)
    transferred = sum(dask_worker.sizes[key] for log in logs for entry in log for key in entry["keys"])
    spilled = sum(dask_worker.spilled)
    for each in (*logs, dask_worker.spilled):
        each.clear()
    return spilled, transferred


def take(client):
    """The bytes that were spilled or fetched back since the last call, and those sent or received."""
    return tuple(map(sum, zip(*client.run(take_from_worker).values())))


def has_released_all(client):
    """dask-cuda fetches spilled data back in order to release it, after the client has its results."""
    gc.collect()
    return not any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values())

"""A worker's tasks, transfers and spills, and its line to the scheduler."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from dask.utils import key_split

from ..._labels import Labels, current
from ..._patches import Patches, Wrapper
from ..._tasks import Run
from ..._threads import carrying_labels
from .._store import TASK
from .._waiting import Waiting


class Owner(NamedTuple):
    """Whose work something is."""

    prefix: str | None = None
    span: str | None = None
    peer: str | None = None  # "to ADDRESS" or "from ADDRESS"


LabelsOf = Callable[[Owner], Labels]


def set_labels(patches: Patches, method: str, find_labels: Callable[[], Labels]) -> Labels:
    """Return those to set back. This runs several times a task, so it does without context managers.

    Dask passes a coroutine's context on to the threads that it uses, and asyncio to whatever it awaits.
    """
    outer = current.get()
    try:
        current.set(find_labels())
    except Exception as error:
        patches.warn(f"labelling {method}", error)
    return outer


def run_labelled(patches: Patches, owner: Any, method: str, find_labels: Callable[..., Labels]) -> None:
    async def around(original: Wrapper, /, *arguments: Any, **options: Any) -> Any:
        outer = set_labels(patches, method, lambda: find_labels(*arguments, **options))
        try:
            return await original(*arguments, **options)
        finally:
            current.set(outer)

    patches.wrap(owner, method, around)


def maker_of(worker: Any, key: Any) -> Owner:
    return Owner(key_split(key), getattr(worker.state.tasks.get(key), "span_id", None))


def largest(worker: Any, keys: Collection[Any]) -> Any:
    return max(keys, key=lambda key: getattr(worker.state.tasks.get(key), "nbytes", None) or 0)


def needer_of(worker: Any, keys: Collection[Any]) -> Owner:
    """The first task here that waits for the largest of them. A copy that none waits for is its maker's."""
    key = largest(worker, keys)
    waiters = getattr(worker.state.tasks.get(key), "waiters", ())
    return maker_of(worker, min(waiters, key=lambda task: task.priority or ()).key if waiters else key)


def label_tasks(patches: Patches, worker: Any, labels_of: LabelsOf) -> None:
    run_labelled(patches, worker, "execute", lambda key, **_: labels_of(maker_of(worker, key)))


def time_tasks(patches: Patches, worker: Any, labels_of: LabelsOf) -> None:
    waiting = Waiting()

    async def execute(original: Wrapper, key: Any, **options: Any) -> Any:
        with Run(labels_of(Owner(key_split(key)))), waiting:
            return await original(key, **options)

    async def fetch(original: Wrapper, /, *arguments: Any, **options: Any) -> Any:
        with waiting.fetching(options.get("total_nbytes", 0), labels_of(Owner())):
            return await original(*arguments, **options)

    patches.wrap(worker, "execute", execute)
    patches.wrap(worker, "gather_dep", fetch)


def label_actors(patches: Patches, worker: Any, labels_of: LabelsOf) -> None:
    def of_method(actor: Any, function: str, **_: Any) -> Labels:
        return labels_of(Owner(key_split(f"{key_split(actor)}.{function}"), maker_of(worker, actor).span))

    async def count(original: Wrapper, /, *arguments: Any, **options: Any) -> Any:
        with Run(labels_of(Owner(current.get().ours.get(TASK)))):
            return await original(*arguments, **options)

    def submit(original: Wrapper, function: Wrapper, /, *arguments: Any, **options: Any) -> Any:
        return original(carrying_labels(function), *arguments, **options)

    patches.wrap(worker, "actor_execute", count)
    run_labelled(patches, worker, "actor_execute", of_method)
    patches.wrap(worker.executors["actor"], "submit", submit)


def label_transfers(patches: Patches, worker: Any, labels_of: LabelsOf) -> None:
    """A sender is not told which task wants the data, so its half goes to the task that made that."""

    def of_fetch(peer: str, keys: Collection[Any], *_: Any, **__: Any) -> Labels:
        return labels_of(needer_of(worker, keys)._replace(peer=f"from {peer}"))

    def of_sending(_: Any, keys: Collection[Any], who: str | None = None, **__: Any) -> Labels:
        maker = maker_of(worker, largest(worker, keys)) if keys else Owner()
        return labels_of(maker._replace(peer=f"to {who or 'the client'}"))

    def of_copying(who_has: dict[Any, Any], **_: Any) -> Labels:
        return labels_of(maker_of(worker, largest(worker, who_has)) if who_has else Owner())

    run_labelled(patches, worker, "gather_dep", of_fetch)
    run_labelled(patches, worker, "get_data", of_sending)
    run_labelled(patches, worker, "gather", of_copying)


def label_spills(patches: Patches, worker: Any, labels_of: LabelsOf) -> None:
    """Storing a result, or a fetched input, spills other data. So does a look at the process's memory."""
    latest = Owner()

    def of_event(event: Any) -> Labels:
        nonlocal latest
        if data := getattr(event, "data", None):
            latest = needer_of(worker, data)
        elif hasattr(event, "value"):
            latest = maker_of(worker, event.key)
        elif keys := getattr(event, "keys", None):  # dask-cuda fetches data back in order to release it
            return labels_of(maker_of(worker, largest(worker, keys)))
        else:
            return labels_of(maker_of(worker, event.key) if hasattr(event, "key") else Owner())
        return labels_of(latest)

    def handle(original: Wrapper, /, *events: Any) -> None:
        outer = set_labels(patches, "handle_stimulus", lambda: of_event(events[0] if events else None))
        try:
            original(*events)
        finally:
            current.set(outer)

    def of_pressure(*_: Any) -> Labels:
        return labels_of(next(iter(running_tasks(worker).values()), latest))

    patches.wrap(worker, "handle_stimulus", handle)
    run_labelled(patches, worker.memory_manager, "_maybe_spill", of_pressure)


def running_tasks(worker: Any) -> dict[int, Owner]:
    """By thread."""
    return {thread: maker_of(worker, key) for thread, key in worker.active_threads.copy().items()}


async def ask_scheduler(worker: Any, question: str, **arguments: Any) -> Any:
    """Not on the batched stream, where an operation that the scheduler lacks would end the worker."""
    return await getattr(worker.scheduler, f"cuflame_{question}")(**arguments)


def has_scheduler(worker: Any) -> bool:
    return not worker.batched_stream.closed()


def extend_profile(patches: Patches, worker: Any, graft: Callable[[Any, Any], Any]) -> None:
    """The worker's own page calls these. The scheduler asks their handlers, and adds the GPU itself."""

    async def profile(
        original: Wrapper, start: Any = None, stop: Any = None, key: Any = None, server: bool = False
    ) -> Any:
        host = await original(start=start, stop=stop, key=key, server=server)
        with patches.feature("adding to Worker.get_profile"):
            if not server:
                query = {"address": worker.address, "key": key, "start": start, "stop": stop}
                return graft(host, await ask_scheduler(worker, "tree", **query))
        return host

    async def activity(original: Wrapper, start: float = 0, stop: float | None = None) -> Any:
        """In the scheduler's shape, which is the one that the page can make its menu of."""
        with patches.feature("adding to Worker.get_profile_metadata"):
            return await ask_scheduler(worker, "activity", address=worker.address, start=start, stop=stop)
        return await original(start=start, stop=stop)

    patches.wrap(worker, "get_profile", profile, as_handler=False)
    patches.wrap(worker, "get_profile_metadata", activity, as_handler=False)

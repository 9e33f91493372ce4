"""All that the plugin knows of Dask beyond its public interface. Any of it may change in a release, so each
feature is tried on its own, and one that fails costs a warning and nothing else.
"""

from __future__ import annotations

import functools
import inspect
import logging
import pickle
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import dask.config
from dask.utils import key_split, parse_timedelta

from .._labels import Labels, current
from .._recording import NotRecordingWarning
from ._store import Group

logger = logging.getLogger("distributed.cuflame")

LabelsOf = Callable[["str | None", "str | None"], Labels]  # from a task's prefix and span
Wrapper = Callable[..., Any]


class Patches:
    """Changes to one scheduler or worker, which can be undone."""

    def __init__(self) -> None:
        self.undoings: list[Callable[[], object]] = []
        self.warnings: dict[str, str] = {}  # by feature

    @contextmanager
    def feature(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            warning = f"{name} does not work here: {error!r}"
            if name not in self.warnings:
                logger.warning("cuflame: %s", warning)
            self.warnings[name] = warning
        else:
            self.warnings.pop(name, None)

    def wrap(self, owner: Any, name: str, around: Wrapper) -> None:
        """Have calls of the method, also as a comm's handler, go to `around(original, ...)`."""
        original = getattr(owner, name)
        active = True

        @functools.wraps(original)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            return around(original, *arguments, **options) if active else original(*arguments, **options)

        def replace(old: Any, new: Any) -> None:
            if getattr(owner, name) == old:  # or else somebody has wrapped ours
                setattr(owner, name, new)
            handlers = getattr(owner, "handlers", {})
            handlers.update({operation: new for operation, handler in handlers.items() if handler == old})

        def undo() -> None:
            nonlocal active
            active = False
            replace(wrapper, original)

        replace(original, wrapper)
        self.undoings.append(undo)

    def undo(self) -> None:
        while self.undoings:
            self.undoings.pop()()


# On a worker


def run_labelled(patches: Patches, worker: Any, method: str, find_labels: Callable[..., Labels]) -> None:
    """Dask passes a coroutine's context on to the task's thread, and asyncio to whatever it awaits."""

    async def around(original: Wrapper, *arguments: Any, **options: Any) -> Any:
        outer = current.get()
        with patches.feature(f"labelling Worker.{method}"):
            current.set(find_labels(*arguments, **options))
        try:
            return await original(*arguments, **options)
        finally:
            current.set(outer)

    patches.wrap(worker, method, around)


def span_of(worker: Any, key: Any) -> str | None:
    return getattr(worker.state.tasks.get(key), "span_id", None)


def label_tasks(patches: Patches, worker: Any, labels_of: LabelsOf) -> None:
    run_labelled(patches, worker, "execute", lambda key, **_: labels_of(key_split(key), span_of(worker, key)))
    # A task that secedes starts the worker's next steps from its own context.
    run_labelled(patches, worker, "gather_dep", lambda *_, **__: labels_of(None, None))


def label_actors(patches: Patches, worker: Any, labels_of: LabelsOf) -> None:
    def of_method(actor: Any, function: str, **_: Any) -> Labels:
        return labels_of(key_split(f"{key_split(actor)}.{function}"), span_of(worker, actor))

    def submit(original: Wrapper, function: Wrapper, /, *arguments: Any, **options: Any) -> Any:
        labels = current.get()

        def run() -> Any:
            # In the thread's own context, where an actor may keep variables from call to call.
            token = current.set(labels)
            try:
                return function(*arguments, **options)
            finally:
                current.reset(token)

        return original(run)

    run_labelled(patches, worker, "actor_execute", of_method)
    patches.wrap(worker.executors["actor"], "submit", submit)


def running_tasks(worker: Any) -> dict[int, tuple[str, str | None]]:
    """The prefix and span of the task on each thread."""
    return {
        thread: (key_split(key), span_of(worker, key)) for thread, key in worker.active_threads.copy().items()
    }


async def send_delta(worker: Any, body: bytes | None, skew: float) -> tuple[int, str]:
    """Not on the batched stream, where an operation that the scheduler lacks would end the worker."""
    code, text = await worker.scheduler.cuflame_delta(body=body, skew=skew)
    return code, text


async def scheduler_time(worker: Any) -> float:
    return float(await worker.scheduler.cuflame_time())


def has_scheduler(worker: Any) -> bool:
    return not worker.batched_stream.closed()


# On the scheduler


class ProfileQuery(NamedTuple):
    workers: Iterable[str] | None = None
    key: Any = None
    start: float | None = None
    stop: float | None = None
    merge_workers: bool = True
    profile_cycle_interval: str | float | None = None


Extend = Callable[[Any, ProfileQuery], Awaitable[Any]]


def extend_answers(patches: Patches, scheduler: Any, method: str, extend: Extend) -> None:
    async def around(original: Wrapper, *arguments: Any, **options: Any) -> Any:
        answer = await original(*arguments, **options)
        with patches.feature(f"adding to Scheduler.{method}"):
            given = inspect.signature(original).bind(*arguments, **options).arguments
            if not given.get("scheduler") and not given.get("server"):  # those profile Dask itself
                return await extend(
                    answer, ProfileQuery(**{k: given[k] for k in given.keys() & ProfileQuery._fields})
                )
        return answer

    patches.wrap(scheduler, method, around)


def extend_profile(patches: Patches, scheduler: Any, extend: Extend) -> None:
    """The Profile page, Client.profile and performance_report all ask this."""
    extend_answers(patches, scheduler, "get_profile", extend)


def extend_activity(patches: Patches, scheduler: Any, extend: Extend) -> None:
    extend_answers(patches, scheduler, "get_profile_metadata", extend)


def sampling_interval() -> float:
    return float(parse_timedelta(dask.config.get("distributed.worker.profile.interval"), default="ms"))


def sampling_cycle(query: ProfileQuery) -> float:
    cycle = query.profile_cycle_interval or dask.config.get("distributed.worker.profile.cycle")
    return float(parse_timedelta(cycle, default="ms"))


def after_unregistering(patches: Patches, scheduler: Any, then: Callable[[], Awaitable[None]]) -> None:
    """Dask does not tell a scheduler's plugin that it has been removed."""

    async def around(original: Wrapper, *arguments: Any, **options: Any) -> None:
        await original(*arguments, **options)
        await then()

    patches.wrap(scheduler, "unregister_scheduler_plugin", around)


def add_page(
    patches: Patches, scheduler: Any, name: str, route: tuple[str, type, dict[str, Any]]
) -> Callable[[str], str] | None:
    """Return what puts Dask's menu around a page's HTML, or None if there is no dashboard.

    The route, which lacks the prefix and its slash, stays for good: Tornado cannot take one back.
    """
    dashboards = [each for each in scheduler.http_application.applications if hasattr(each, "app_paths")]
    if not dashboards:
        return None
    from distributed.dashboard.components.scheduler import env
    from distributed.dashboard.scheduler import template_variables

    template = env.from_string(
        '{% extends "base.html" %}{% block content %}{{ inside | safe }}{% endblock %}'
    )
    pattern, *handler = route
    dashboards[0].add_handlers(".*", [(f"{re.escape(dashboards[0].prefix)}/{pattern}", *handler)])
    variables = template_variables(scheduler)
    pages = variables["pages"]
    pages.insert(pages.index("profile") + 1 if "profile" in pages else len(pages), name)
    patches.undoings.append(lambda: pages.remove(name))
    return lambda inside: str(template.render(variables, inside=inside))


def take_deltas(scheduler: Any, handler: Callable[[bytes | None, float], Awaitable[tuple[int, str]]]) -> None:
    scheduler.handlers.update(cuflame_delta=handler, cuflame_time=lambda: time.time())


async def ask_worker(scheduler: Any, address: str, operation: str) -> Any:
    return await getattr(scheduler.rpc(address), operation)()


def has_worker_plugin(scheduler: Any, name: str) -> bool:
    return name in scheduler.worker_plugins


def worker_id(scheduler: Any, address: str) -> str:
    return str(scheduler.workers[address].server_id)


async def add_to_workers(scheduler: Any, name: str, plugin: bytes) -> None:
    try:
        await scheduler.register_worker_plugin(None, plugin, name=name, idempotent=False)
    except Exception as error:  # a worker has just gone, say; the others have it
        logger.warning("cuflame: %r", error)


async def remove_from_workers(scheduler: Any, name: str) -> None:
    try:
        await scheduler.unregister_worker_plugin(None, name=name)
    except Exception as error:  # the same, or the user has removed it by hand
        logger.warning("cuflame: %r", error)


def warn_clients(scheduler: Any, text: str) -> None:
    logger.warning("%s", text)
    scheduler.log_event(
        "warn", {"message": pickle.dumps(text), "category": pickle.dumps(NotRecordingWarning)}
    )


def add_fine_metrics(scheduler: Any, prefix: str, group: Group) -> None:
    """Not through a worker's digests: an unknown span there ends the worker. The unit is not "seconds", which
    Dask takes for thread time, so that it would count twice.
    """
    totals = [scheduler.cumulative_worker_metrics]
    if spans := scheduler.extensions.get("spans"):
        # The page shows only what some span has.
        default = spans.spans_search_by_name.get(("default",)) or spans.root_spans
        if span := spans.spans.get(group.span) or (default[-1] if default else None):
            totals.append(span._cumulative_worker_metrics)
    activity, seconds, size = f"gpu-{group.kind}", "gpu-seconds", "bytes"
    if not group.is_work:  # in units of their own, so that they are never added to device time
        seconds, size = f"gpu-{group.kind}-seconds", "gpu-allocated-bytes"
    marked = f"{activity}-estimated" if group.coverage < 1 else activity
    for total in totals:
        total["execute", prefix, marked, seconds] += group.ns / 1e9
        if group.size:  # allocations are always exact
            total["execute", prefix, marked if group.is_work else activity, size] += group.size

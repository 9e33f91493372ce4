"""The scheduler's profile, plugins, handlers and metrics, and what it knows of its workers and clients."""

from __future__ import annotations

import inspect
import pickle
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import dask.config
from dask.utils import parse_timedelta

from ..._patches import Patches, Wrapper
from ..._recording import NotRecordingWarning
from .._store import Group, Line
from . import logger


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


def take_questions(scheduler: Any, handlers: Mapping[str, Callable[..., Any]]) -> None:
    """The workers ask these."""
    scheduler.handlers.update({f"cuflame_{name}": handler for name, handler in handlers.items()})


def watch_submissions(patches: Patches, scheduler: Any, tell: Callable[[set[str], Line], None]) -> None:
    """`tell` gets the prefixes of a graph's new tasks, and the client's line.

    Clients send that only if distributed.diagnostics.computations.nframes is above 0.
    """

    def around(original: Wrapper, /, *arguments: Any, **options: Any) -> Any:
        if not options.get("code"):
            return original(*arguments, **options)
        before = {name: len(group) for name, group in scheduler.task_groups.items()}
        result = original(*arguments, **options)
        with patches.feature("naming the client's lines"):
            code = options["code"][-1]
            groups = scheduler.task_groups.items()
            prefixes = {group.prefix.name for name, group in groups if len(group) > before.get(name, 0)}
            is_module = code.lineno_frame - code.lineno_relative == 1
            function = None if is_module else re.search(r"\bdef (\w+)", code.code)
            tell(prefixes, Line(function[1] if function else "<module>", code.filename, code.lineno_frame))
        return result

    patches.wrap(scheduler, "_create_taskstate_from_graph", around)


def starving_workers(scheduler: Any, gpu_prefixes: set[str]) -> Iterator[tuple[str, bool]]:
    """The addresses of those that run nothing while tasks wait, and whether each is paused.

    Tasks that wait at a worker count only if their prefix is in `gpu_prefixes`.
    """
    workers = list(scheduler.workers.values())
    has_backlog = any(
        sum(count for prefix, count in each.task_prefix_count.items() if prefix in gpu_prefixes)
        > each.nthreads
        for each in workers
    )
    for each in workers:
        if each.status.name == "paused":
            if not each.executing and (
                has_backlog or each.processing or scheduler.queued or scheduler.unrunnable
            ):
                yield each.address, True
        elif has_backlog and not each.processing and each.status.name == "running":
            yield each.address, False


async def ask_worker(scheduler: Any, address: str, operation: str) -> Any:
    return await getattr(scheduler.rpc(address), operation)()


def has_worker_plugin(scheduler: Any, name: str) -> bool:
    return name in scheduler.worker_plugins


def worker_id(scheduler: Any, address: str) -> str:
    return str(scheduler.workers[address].server_id)


async def activity_of(scheduler: Any, address: str, start: float, stop: float | None) -> Any:
    return await scheduler.get_profile_metadata(workers=[address], start=start, stop=stop)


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

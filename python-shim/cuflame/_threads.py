"""Passes a task's labels on to the threads that it starts, and to what it gives a pool of threads."""

from __future__ import annotations

import concurrent.futures
import threading
from multiprocessing.pool import ThreadPool
from typing import Any

from ._labels import Labels, Within, current
from ._patches import Patches, Wrapper
from ._tasks import Run, this_run

# It pickles what it is given.
INTERPRETER_POOL = getattr(concurrent.futures, "InterpreterPoolExecutor", ())


def owner() -> tuple[Run | None, Labels]:
    """The task's run, unless that is over, and its labels."""
    run, labels = this_run.get(), current.get()
    run = run if run and run.threads is not None else None
    return run, run.labels if run and not labels.ours else labels


def carrying_labels(function: Wrapper) -> Wrapper:
    """It runs in its thread's own context, where an actor may keep variables from call to call."""
    task, labels = owner()
    if not labels.ours:
        return function

    def run(*arguments: Any, **options: Any) -> Any:
        token = this_run.set(task)
        try:
            with Within(labels):
                return function(*arguments, **options)
        finally:
            this_run.reset(token)

    return run


def start_thread(original: Wrapper, thread: Any, /, *arguments: Any, **options: Any) -> Any:
    task, labels = owner()
    if task and thread.ident is None:
        inner, ours = thread.run, Labels({}, labels.ours)

        # Other tools that wrap Thread.start, as Sentry does, pass it the thread.
        def run(*_: Any) -> Any:
            vars(thread).pop("run", None)  # it would keep the thread alive
            with task.owning_this_thread(ours):
                return inner()

        thread.run = run
    return original(thread, *arguments, **options)


def without_labels(original: Wrapper, /, *arguments: Any, **options: Any) -> Any:
    """A pool's threads work for whoever gives them something, and not for the task that starts them."""
    token = this_run.set(None)
    try:
        return original(*arguments, **options)
    finally:
        this_run.reset(token)


def give_to_pool(original: Wrapper, pool: Any, /, *arguments: Any, **options: Any) -> Any:
    if arguments and not isinstance(pool, INTERPRETER_POOL):
        arguments = (carrying_labels(arguments[0]), *arguments[1:])
    return without_labels(original, pool, *arguments, **options)


def pass_labels_to_threads(patches: Patches) -> None:
    patches.wrap(threading.Thread, "start", start_thread)
    patches.wrap(concurrent.futures.ThreadPoolExecutor, "submit", give_to_pool)
    patches.wrap(ThreadPool, "__init__", without_labels)
    for method in ("apply_async", "imap", "imap_unordered", "_map_async"):
        patches.wrap(ThreadPool, method, give_to_pool)

"""Passes a task's labels on to the threads that it starts, and to what it gives a pool of threads."""

from __future__ import annotations

import concurrent.futures
import threading
from multiprocessing.pool import ThreadPool
from typing import Any

from ._labels import NO_LABELS, Within, current
from ._patches import Patches, Wrapper

# It pickles what it is given.
INTERPRETER_POOL = getattr(concurrent.futures, "InterpreterPoolExecutor", ())


def carrying_labels(function: Wrapper) -> Wrapper:
    """It runs in its thread's own context, where an actor may keep variables from call to call."""
    if not current.get().ours:
        return function
    labels = current.get()

    def run(*arguments: Any, **options: Any) -> Any:
        with Within(labels):
            return function(*arguments, **options)

    return run


def start_thread(original: Wrapper, thread: Any) -> None:
    if current.get().ours and thread.ident is None and "run" not in vars(thread):
        carrying = carrying_labels(thread.run)

        def run() -> None:
            del thread.run  # it would keep the thread alive
            carrying()

        thread.run = run
    original(thread)


def without_labels(original: Wrapper, /, *arguments: Any, **options: Any) -> Any:
    """A pool's threads outlast the task that starts them, and go on to work for others."""
    token = current.set(NO_LABELS)
    try:
        return original(*arguments, **options)
    finally:
        current.reset(token)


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

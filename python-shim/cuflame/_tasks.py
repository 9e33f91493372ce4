"""Tells the library which of Dask's or Ray's tasks run, and for how long (stackmerge/model/task_notes.h)."""

from __future__ import annotations

import contextvars
import enum
import os
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ._labels import Labels
from ._library import holding_the_gil

# Each takes some of the process's label sets, which the tasks' launches need more.
MAX_NOTED = 1000
HEADER_BYTES = 9  # of a Labels, before its text


class Note(enum.IntEnum):
    RUN = 0
    FETCH = 1
    SUBMITTED = 2
    STARVED = 3
    PAUSED = 4


# Launching threads may read these until the process ends.
kept: dict[bytes, bytes] = {}
this_run: contextvars.ContextVar[Run | None] = contextvars.ContextVar("cuflame_run", default=None)
running: list[bytes | None] = []
lock = threading.RLock()  # the collector of garbage may close a generator, and end its run, anywhere
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def sized(labels: Labels) -> bytes | None:
    if labels not in kept and len(kept) < MAX_NOTED:
        kept.setdefault(labels, struct.pack("N", len(labels) - HEADER_BYTES) + labels)
    return kept.get(labels)


def note(what: Note, labels: Labels, ns: int) -> None:
    if known := sized(labels):
        holding_the_gil("note_task")(what, ns, known)


class Run:
    """Around one run of a task. While no other runs, the threads of native libraries work for this one."""

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.counts = True
        self.threads: set[int] | None = set()  # that it has started; None once it is over

    def __enter__(self) -> Run:
        self.began_ns, self.known = time.monotonic_ns(), sized(self.labels)
        this_run.set(self)
        with lock:
            running.append(self.known)
            self.tell()
        return self

    def __exit__(self, *_: object) -> None:
        with lock:
            running.remove(self.known)
            self.tell()
            threads, self.threads = self.threads or (), None
            for thread in threads:
                holding_the_gil("label_thread")(thread, None, 0)
        if self.counts:
            note(Note.RUN, self.labels, time.monotonic_ns() - self.began_ns)

    @contextmanager
    def owning_this_thread(self, labels: Labels) -> Iterator[None]:
        """Only until the run ends, since a thread that outlasts it may go on to serve other tasks."""
        thread = threading.get_ident()
        this_run.set(self)
        with lock:
            if self.threads is not None:
                self.threads.add(thread)
                holding_the_gil("label_thread")(thread, labels, len(labels))
        try:
            yield
        finally:
            with lock:
                if self.threads is not None:
                    self.threads.remove(thread)
                    holding_the_gil("label_thread")(thread, None, 0)

    @staticmethod
    def tell() -> None:
        holding_the_gil("set_sole_task")(running[0] if len(running) == 1 else None)

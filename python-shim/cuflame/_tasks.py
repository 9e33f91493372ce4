"""Tells the library which of Dask's or Ray's tasks run, and for how long (stackmerge/model/task_notes.h)."""

from __future__ import annotations

import enum
import struct
import threading
import time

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
running: list[bytes | None] = []
lock = threading.RLock()  # the collector of garbage may close a generator, and end its run, anywhere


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

    def __enter__(self) -> Run:
        self.began_ns, self.known = time.monotonic_ns(), sized(self.labels)
        with lock:
            running.append(self.known)
            self.tell()
        return self

    def __exit__(self, *_: object) -> None:
        with lock:
            running.remove(self.known)
            self.tell()
        if self.counts:
            note(Note.RUN, self.labels, time.monotonic_ns() - self.began_ns)

    @staticmethod
    def tell() -> None:
        holding_the_gil("set_sole_task")(running[0] if len(running) == 1 else None)

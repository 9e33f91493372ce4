"""How long a worker has nothing to run because its tasks' inputs are on their way."""

from __future__ import annotations

import statistics
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from .._labels import Labels
from .._tasks import Note, note

LARGE_BYTES = 1 << 20  # a smaller fetch says little of the link
RATES_KEPT = 32
FIRST_NS_A_BYTE = 1.0


class Waiting:
    """For the worker's event loop alone. Each task runs within it."""

    def __init__(self) -> None:
        self.tasks = 0
        self.idle_since_ns, self.earlier_idle_ns = time.monotonic_ns(), 0
        self.ns_a_byte: deque[float] = deque(maxlen=RATES_KEPT)

    def idle_ns(self) -> int:
        return self.earlier_idle_ns + (0 if self.tasks else time.monotonic_ns() - self.idle_since_ns)

    def __enter__(self) -> None:
        self.earlier_idle_ns = self.idle_ns()
        self.tasks += 1

    def __exit__(self, *_: object) -> None:
        self.tasks -= 1
        self.idle_since_ns = time.monotonic_ns()

    @contextmanager
    def fetching(self, size: int, labels: Labels) -> Iterator[None]:
        """Only what so many bytes usually take counts. The rest is latency, or a peer that is busy."""
        began_ns, idle_ns = time.monotonic_ns(), self.idle_ns()
        yield
        if size >= LARGE_BYTES:
            self.ns_a_byte.append((time.monotonic_ns() - began_ns) / size)
        usual_ns = int(size * statistics.median_low(self.ns_a_byte or [FIRST_NS_A_BYTE]))
        note(Note.FETCH, labels, min(self.idle_ns() - idle_ns, usual_ns))

"""The scheduler's store: the library's, used from one thread of its own."""

from __future__ import annotations

import asyncio
import ctypes
import json
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from .._labels import encode
from .._library import FlameShape, Frame, Grouping, OutlineShape, Selection, call, take_text
from .._profile import Profile, selection_of
from .._tasks import Note
from ._background import Background

T = TypeVar("T")

# Label sets share what comes first by key, so the span, which has the most values, is named to come last.
TASK, WORKER, WORKER_ID, PEER, SPAN = "task", "worker", "worker-id", "worker-peer", "worker-span"
NO_TASK = "[no task]"

SAMPLES = 500_000
MAX_DEPTH = 96  # Dask silently drops a tree that is some hundred deep, and cuts its own at 100
MAX_NODES = 2000  # Dask lays the tree out on the scheduler's event loop
MAX_SKEW_S = 10**9

EVERYTHING = selection_of([])
BY_TASK = Grouping((TASK.encode(), SPAN.encode(), WORKER_ID.encode()), False)


class Line(NamedTuple):
    function: str
    file: str
    number: int


class Group(NamedTuple):
    task: str | None
    span: str | None
    worker_id: str | None
    start_ns: int
    width_ns: int
    kind: str
    ns: int
    operations: int
    size: int  # for calls, what they allocated
    moved_by: str | None
    coverage: float = 1.0

    @property
    def is_work(self) -> bool:
        return self.kind not in ("call", "idle")


class Groups(NamedTuple):
    rows: list[Group]
    losses: dict[str, int]


Outcome = Groups | Exception | None


class Node(NamedTuple):
    parent: int
    kind: str
    name: str
    file: str
    line: int
    is_users: bool
    ns: int
    operations: int
    size: int
    estimate: str = ""  # at the root: the notice that the tree's figures are estimates


def groups_of(profile: int | None, selection: Selection, grouping: Grouping) -> Groups:
    answer = json.loads(take_text(call("groups", profile, selection, grouping)))
    return Groups([Group(*row) for row in answer["groups"]], answer["losses"])


class Store:
    def __init__(self) -> None:
        self.address = call("new_store", SAMPLES)
        if not self.address:
            raise MemoryError
        self.background = Background("cuflame-store")
        self.closed = False
        self.additions = 0
        self.batch: list[tuple[bytes, int]] = []
        self.batch_added: asyncio.Future[list[Outcome]]

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.background.close(lambda: call("free_store", self.address))

    async def run(self, function: Callable[[int], T]) -> T:
        """`function` gets the stored profile."""
        if self.closed:
            raise RuntimeError("the scheduler is closing")
        return await self.background.run(lambda: function(call("stored", self.address)))

    async def add(self, body: bytes, skew: float, gather_s: float) -> Groups | None:
        """Return the delta by task and span, or None for a repeat. Raise LibraryError for a bad one.

        Deltas that arrive within `gather_s` go in together: waking the thread for each costs twice as much.
        """
        if not self.batch:
            self.batch_added = asyncio.ensure_future(self.add_batch(gather_s))
        place = len(self.batch)
        self.batch.append((body, int(skew * 1e9) if abs(skew) < MAX_SKEW_S else 0))
        outcome = (await asyncio.shield(self.batch_added))[place]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def add_batch(self, gather_s: float) -> list[Outcome]:
        await asyncio.sleep(gather_s)
        batch, self.batch = self.batch, []
        try:
            return await self.run(lambda _: [self.add_in_background(*each) for each in batch])
        finally:
            self.additions += 1

    def add_in_background(self, body: bytes, shift_ns: int) -> Outcome:
        delta = ctypes.c_void_p()
        try:
            call("store_add", self.address, body, len(body), shift_ns, delta)
            return groups_of(delta.value, EVERYTHING, BY_TASK) if delta.value else None
        except Exception as error:
            return error
        finally:
            call("free_profile", delta)

    async def note(
        self, what: Note, labels: list[tuple[str, str]], seconds: float, line: Line | None = None
    ) -> None:
        """Of so many seconds up to now."""
        now = time.time()
        about = selection_of(labels, now - seconds, now)
        frame = line and Frame(encode(line.function), line.file.encode(errors="replace"), line.number)
        await self.run(lambda _: call("store_note", self.address, what, about, frame))
        self.additions += 1

    async def outline(
        self, max_samples: int, focus_ns: tuple[int, int], running: Selection, only: Selection | None
    ) -> Profile:
        """Return it with as much detail in time as fits, and without the plugin's private labels."""
        private = (ctypes.c_char_p * 4)(WORKER_ID.encode(), PEER.encode(), SPAN.encode(), None)

        def copy(stored: int) -> Profile:
            part = Profile()._part(only, stored) if only else None
            address = ctypes.c_void_p()
            shape = OutlineShape(max_samples, *focus_ns, private)
            call("outline", part._held() if part else stored, shape, running, address)
            return Profile()._adopt(address.value)

        return await self.run(copy)

    async def part(self, selection: Selection, complete: list[str]) -> bytes:
        """Return it as JSON. The processes with the ids in `complete` are marked as such."""

        def copy(stored: int) -> bytes:
            part = Profile()._part(selection, stored)
            call(
                "mark_complete",
                part._held(),
                (ctypes.c_char_p * len(complete))(*map(str.encode, complete)),
                len(complete),
            )
            return part.export(format="json").encode()

        return await self.run(copy)

    async def flame(self, selection: Selection, convert: Callable[[list[Node]], T]) -> T:
        shape = FlameShape(TASK.encode(), NO_TASK.encode(), MAX_DEPTH, MAX_NODES)

        def build(stored: int) -> T:
            rows = json.loads(take_text(call("flame", stored, selection, shape)))
            return convert([Node(*row) for row in rows])

        return await self.run(build)

    async def timeline(self, selection: Selection, convert: Callable[[list[Group]], T]) -> T:
        by_time = Grouping((TASK.encode(),), True)

        def build(stored: int) -> T:
            return convert([group for group in groups_of(stored, selection, by_time).rows if group.is_work])

        return await self.run(build)

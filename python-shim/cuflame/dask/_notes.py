"""What only the scheduler knows of the tasks: which line submitted them, and which workers starve."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable

from distributed import Scheduler

from .._patches import Patches
from .._tasks import MAX_NOTED, Note
from ._internals import scheduler as internals
from ._status import WorkerStatus
from ._store import TASK, WORKER, WORKER_ID, Group, Line, Store

LOOK_PERIOD_S = 0.2
LOOKS_A_NOTE = 5
MAX_LOOK_S = 1.0  # after a longer hold of the event loop, nothing is known of the time between


class Notes:
    def __init__(
        self,
        scheduler: Scheduler,
        store: Store,
        ask: Callable[[Iterable[str]], Awaitable[dict[str, WorkerStatus]]],
    ) -> None:
        self.scheduler, self.store, self.ask = scheduler, store, ask
        self.gpu_workers: set[str] = set()  # the ids of those that have sent work
        self.gpu_prefixes: set[str] = set()
        self.is_recording: dict[str, bool] = {}  # by id, of others that have starved
        # By prefix: its latest line, and the ids of the workers for which that is stored.
        self.submitters: dict[str, tuple[Line, set[str]]] = {}
        self.starved: Counter[tuple[str, bool]] = Counter()  # in ms, by address and whether it is paused

    def watch(self, patches: Patches) -> None:
        with patches.feature("naming the client's lines"):
            internals.watch_submissions(patches, self.scheduler, self.take_submission)
        patches.undoings.append(asyncio.ensure_future(self.watch_workers(patches)).cancel)

    def take_submission(self, prefixes: set[str], line: Line) -> None:
        for prefix in prefixes:
            is_new = prefix not in self.submitters or self.submitters[prefix][0] != line
            if is_new and (prefix in self.submitters or len(self.submitters) < MAX_NOTED):
                self.submitters[prefix] = line, set()

    async def take_work(self, group: Group) -> None:
        if not group.worker_id:
            return
        self.gpu_workers.add(group.worker_id)
        if group.task and len(self.gpu_prefixes) < MAX_NOTED:
            self.gpu_prefixes.add(group.task)
        line, noted = self.submitters.get(group.task or "", (None, set()))
        if group.task and line and group.worker_id not in noted:
            noted.add(group.worker_id)
            await self.store.note(Note.SUBMITTED, [(TASK, group.task), (WORKER_ID, group.worker_id)], 0, line)

    async def watch_workers(self, patches: Patches) -> None:
        last = time.monotonic()
        while not self.store.closed:
            for _ in range(LOOKS_A_NOTE):
                await asyncio.sleep(LOOK_PERIOD_S)
                took, last = min(time.monotonic() - last, MAX_LOOK_S), time.monotonic()
                with patches.feature("finding workers that starve"):
                    for each in internals.starving_workers(self.scheduler, self.gpu_prefixes):
                        self.starved[each] += round(took * 1000)
            with patches.feature("noting workers that starve"):
                await self.store_starvation()

    async def store_starvation(self) -> None:
        """Only of workers that could use a GPU, and once some worker has."""
        starved, self.starved = self.starved, Counter()
        ids = {address: internals.worker_id(self.scheduler, address) for address in self.scheduler.workers}
        present = set(ids.values())
        self.is_recording = {id: answer for id, answer in self.is_recording.items() if id in present}
        if self.store.closed or not self.gpu_workers:
            return
        known = self.gpu_workers | self.is_recording.keys()
        strangers = {address for address, _ in starved if address in ids and ids[address] not in known}
        for address, status in (await self.ask(strangers)).items():
            self.is_recording[ids[address]] = status.recording
        for (address, is_paused), ms in starved.items():
            if (id := ids.get(address)) and (id in self.gpu_workers or self.is_recording.get(id)):
                note = Note.PAUSED if is_paused else Note.STARVED
                await self.store.note(note, [(WORKER, address), (WORKER_ID, id)], ms / 1000)

"""The Kernels tab of a dashboard: the viewer, and the data that it keeps asking for. It only reads."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol

from tornado.web import HTTPError, RequestHandler

from .._library import call, take_text
from .._patches import Patches
from .._profile import Profile, selection_of
from ._internals import dashboard
from ._plot import colour_boxes, name_boxes
from ._status import NO_ANSWER, WorkerStatus
from ._store import Store

PAGE = "kernels"
ROUTE = rf"{PAGE}(?:/(|viewer|data|report\.html))?"
FRAME = f"""<iframe src="{PAGE}/viewer" title="GPU work" onload="this.contentWindow.focus()"
style="display: block; width: 100%; height: 100%; border: 0"></iframe>"""

LIVE_SAMPLES = 60_000  # in each refresh
SAVED_SAMPLES = 2**32 - 1  # a report cuts itself down
STATUS_PERIOD_S = 10  # asking makes each worker send a delta
SILENCE_S = 5  # a worker falls silent when nothing comes
MAX_REASONS = 3
LATEST_MS = 2**42

Labelled = list[tuple[str, str]]


class Query(NamedTuple):
    frames: str
    from_ms: int
    to_ms: int


class Source(Protocol):
    surround: Callable[[str], str] | None  # with Dask's own menu; None while unregistered

    async def data(self, query: Query) -> bytes: ...
    async def report(self) -> str: ...


def describe_workers(statuses: dict[str, WorkerStatus]) -> str:
    """What the page cannot tell from the profile, a line each."""
    reasons = [status.reason or "" for status in statuses.values() if not status.recording]
    reasons = [reason for reason in reasons if not reason.startswith(NO_ANSWER)]  # its task may hold the GIL
    lines = [
        f"Not recording on {reasons.count(reason)} of {len(statuses)} workers: {reason}"
        for reason in list(dict.fromkeys(reasons))[:MAX_REASONS]
    ]
    return "\n".join(lines if statuses else ["The cluster has no workers."])


class Tab:
    """The scheduler's. With `only`, a worker's labels, it answers for that worker's own tab."""

    def __init__(
        self,
        store: Store,
        running: Callable[[], Labelled],
        ask_workers: Callable[[], Awaitable[dict[str, WorkerStatus]]],
    ) -> None:
        """`running` gives the labels of the workers that are there now."""
        self.store, self.running, self.ask_workers = store, running, ask_workers
        self.surround: Callable[[str], str] | None = None
        self.one_at_a_time = asyncio.Lock()  # so that deltas never queue behind many pages
        self.last: tuple[object, bytes] = (None, b"")
        self.notes = ""
        self.asking: asyncio.Future[None] | None = None
        self.asked_at = -float(STATUS_PERIOD_S)

    async def fresh_notes(self) -> str:
        """A worker whose task holds the GIL is slow to answer, so this waits only briefly."""

        async def ask() -> None:
            self.notes = describe_workers(await self.ask_workers())

        if time.monotonic() - self.asked_at >= STATUS_PERIOD_S:
            self.asked_at = time.monotonic()
            self.asking = asyncio.ensure_future(ask())
            await asyncio.wait([self.asking], timeout=0.25)
        return self.notes

    async def data(self, query: Query, only: Labelled | None = None) -> bytes:
        notes, running = "" if only else await self.fresh_notes(), self.running()
        async with self.one_at_a_time:
            key = (query, only, notes, running, self.store.additions, time.monotonic() // SILENCE_S)
            if key != self.last[0]:
                outline = await self.outline(LIVE_SAMPLES, (query.from_ms * 10**6, query.to_ms * 10**6), only)
                self.last = (key, await asyncio.to_thread(outline._page_data, query.frames, notes))
            return self.last[1]

    async def report(self, only: Labelled | None = None) -> str:
        async with self.one_at_a_time:
            outline = await self.outline(SAVED_SAMPLES, (0, 0), only)
            return await asyncio.to_thread(lambda: outline.export(format="html", source=False))

    async def outline(self, samples: int, focus_ns: tuple[int, int], only: Labelled | None) -> Profile:
        part = selection_of(only) if only else None
        return await self.store.outline(samples, focus_ns, selection_of(self.running()), part)


class WorkerTab:
    """A worker keeps no history, so it asks the scheduler for its own part."""

    def __init__(self, ask: Callable[..., Awaitable[Any]]) -> None:
        self.ask = ask
        self.surround: Callable[[str], str] | None = None

    async def data(self, query: Query) -> bytes:
        return bytes(await self.ask("page_data", query=tuple(query)))

    async def report(self) -> str:
        return bytes(await self.ask("report")).decode()


def add_tab(patches: Patches, server: Any, tab: Source) -> None:
    """Also marks the GPU's part of the Profile page."""
    if not dashboard.dashboard_of(server):
        return
    with patches.feature("the Kernels tab"):
        route = (ROUTE, Handler, {"tab": tab, "turn": asyncio.Lock()})
        tab.surround = dashboard.add_page(patches, server, PAGE, route)
        patches.undoings.append(lambda: setattr(tab, "surround", None))
    with patches.feature("marking the GPU's part of the Profile page"):
        dashboard.extend_plots(patches, colour_boxes, name_boxes)


class Handler(RequestHandler):
    def initialize(self, tab: Source, turn: asyncio.Lock) -> None:
        self.tab, self.turn = tab, turn
        self.is_abandoned = False

    def on_connection_close(self) -> None:
        self.is_abandoned = True

    def read_query(self) -> Query:
        try:
            times = [int(self.get_query_argument(end, "0")) for end in ("from", "to")]
        except ValueError:
            raise HTTPError(400, reason="from and to must be whole milliseconds") from None
        from_ms, to_ms = (min(max(ms, 0), LATEST_MS) for ms in times)
        return Query(self.get_query_argument("frames", "default"), from_ms, max(from_ms, to_ms))

    async def get(self, part: str | None) -> None:
        if not self.tab.surround:
            raise HTTPError(404, reason="the cuflame plugin is not registered")
        self.set_header("X-Content-Type-Options", "nosniff")
        if part is None:
            self.write(self.tab.surround(FRAME))
        elif part == "":
            self.redirect(f"../{PAGE}")
        elif part == "viewer":
            self.write(take_text(call("live_page")))
        else:
            async with self.turn:  # so that a page that has given up meanwhile costs nothing
                if not self.is_abandoned:
                    await self.write_stored(part)

    async def write_stored(self, part: str) -> None:
        if part == "report.html":
            self.write(await self.tab.report())
            return
        try:
            self.write(await self.tab.data(self.read_query()))
        except ValueError:
            raise HTTPError(400, reason="frames must be default, python, native, all or modules") from None
        self.set_header("Content-Type", "application/json")
        self.set_header("Content-Encoding", "gzip")

"""A thread for calls into the library, so that they never hold up an event loop."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class Background:
    """Runs calls in order. Unlike an executor, it still does while a cluster closes from an exit handler."""

    def __init__(self, name: str) -> None:
        self.calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        threading.Thread(target=self.work, name=name, daemon=True).start()

    def work(self) -> None:
        for future, function in iter(self.calls.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except Exception as error:
                    future.set_exception(error)
            del future, function

    async def run(self, function: Callable[[], T]) -> T:
        future: Future[T] = Future()
        self.calls.put((future, function))
        return await asyncio.wrap_future(future)

    def close(self, last: Callable[[], object] = lambda: None) -> None:
        self.calls.put((Future(), last))
        self.calls.put(None)

"""Changes to another library's objects, each of which may fail on its own, and can be undone."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Wrapper = Callable[..., Any]


class Patches:
    def __init__(self, logger: logging.Logger) -> None:
        self.logger = logger
        self.undoings: list[Callable[[], object]] = []
        self.warnings: dict[str, str] = {}  # by feature
        self.logged: set[str] = set()

    @contextmanager
    def feature(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.warn(name, error)
        else:
            self.warnings.pop(name, None)

    def warn(self, feature: str, error: Exception) -> None:
        """The log gets it once, even if the feature works in between."""
        self.warnings[feature] = f"{feature} does not work here: {error!r}"
        if feature not in self.logged:
            self.logged.add(feature)
            self.logger.warning("cuflame: %s", self.warnings[feature])

    def wrap(self, owner: Any, name: str, around: Wrapper, *, as_handler: bool = True) -> None:
        """Have calls of the method, also as one of Dask's comm handlers, go to `around(original, ...)`."""
        original = getattr(owner, name)
        active = True

        def inner() -> Any:
            """Workers of one process wrap the same things, and leave in any order."""
            nonlocal original
            while undone := getattr(original, "__dict__", {}).get("cuflame_undone"):
                original = undone()
            return original

        @functools.wraps(inner())
        def wrapper(*arguments: Any, **options: Any) -> Any:
            return around(inner(), *arguments, **options) if active else inner()(*arguments, **options)

        def replace(old: Any, new: Any) -> None:
            if getattr(owner, name) == old:  # or else somebody has wrapped ours
                setattr(owner, name, new)
            handlers = getattr(owner, "handlers", {}) if as_handler else {}
            handlers.update({operation: new for operation, handler in handlers.items() if handler == old})

        def undo() -> None:
            nonlocal active
            active = False
            vars(wrapper)["cuflame_undone"] = inner
            replace(wrapper, inner())

        replace(getattr(owner, name), wrapper)
        self.undoings.append(undo)

    def undo(self) -> None:
        while self.undoings:
            self.undoings.pop()()

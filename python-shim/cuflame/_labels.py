"""Labels live in a context variable, which the launching thread reads from C (stacks/python/context.h)."""

from __future__ import annotations

import contextvars
import ctypes
import functools
import struct
import sys
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager

from ._library import LibraryError, call

MAX_LABELS = 32
MAX_CHARACTERS = 256


def encode(text: str) -> bytes:
    return text[:MAX_CHARACTERS].replace("\0", "\ufffd").encode(errors="replace")


class Labels(bytes):
    """`ours` are cuflame's own. They win over the user's, and are kept when labels run short."""

    users: Mapping[str, str]
    ours: Mapping[str, str]

    def __new__(cls, users: Mapping[str, str], ours: Mapping[str, str]) -> Labels:
        text = b"".join([encode(word) + b"\0" for pair in (*users.items(), *ours.items()) for word in pair])
        self = super().__new__(cls, struct.pack("=qB", hash(text), len(ours)) + text)
        self.users, self.ours = users, ours
        return self


NO_LABELS = Labels({}, {})
current = contextvars.ContextVar("cuflame_labels", default=NO_LABELS)


@functools.cache
def why_labels_are_unread() -> str | None:
    """Tell the library of the variable, once. None if that worked."""
    get_thread = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
    context = contextvars.Context()
    # Launching threads may look for it until the process ends.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(current))
    arguments = sys.version.encode(), get_thread(), id(context), id(current), hash(current)
    try:
        readable = context.run(call, "watch_labels", *arguments)
    except LibraryError as error:
        return str(error)
    return None if readable else f"cuflame cannot read labels in Python {sys.version.split()[0]}"


@functools.lru_cache(maxsize=1024)
def check_key(key: str) -> None:
    """Also warns, once for each key, if labels are of no use here."""
    if reason := why_labels_are_unread():
        warnings.warn(f"the label {key!r} is not recorded: {reason}", RuntimeWarning, stacklevel=3)
        return
    try:
        call("check_label", encode(key))
    except LibraryError as error:
        raise ValueError(str(error)) from None


class Within:
    """Swaps only cuflame's own labels. The user's may outlast a step of a generator, or an actor's call."""

    def __init__(self, labels: Labels) -> None:
        self.labels = labels

    def __enter__(self) -> None:
        self.outer = current.get()
        is_plain = not self.outer.users and not self.labels.users
        self.inner = self.labels if is_plain else Labels(self.outer.users, self.labels.ours)
        current.set(self.inner)

    def __exit__(self, *_: object) -> None:
        now = current.get()
        current.set(self.outer if now is self.inner else Labels(now.users, self.outer.ours))


class Labelling(AbstractContextManager):  # type: ignore[type-arg]
    def __init__(self, labels: Mapping[str, str]) -> None:
        self.labels = labels
        self.outer: Labels | None = None
        self.inner = NO_LABELS

    def __enter__(self) -> None:
        if self.outer is not None:
            raise RuntimeError("call cuflame.label() anew for each `with`")
        outer = current.get()
        users = {**outer.users, **self.labels}
        if len(users) > MAX_LABELS:
            raise ValueError(f"more than {MAX_LABELS} labels")
        self.outer, self.inner = outer, Labels(users, outer.ours)
        current.set(self.inner)

    def __exit__(self, *_: object) -> None:
        outer, self.outer, now = self.outer or NO_LABELS, None, current.get()
        if now is not self.inner:
            # A generator's block may end in another block or task, and then takes only its own away.
            own = {key for key, value in self.labels.items() if now.users.get(key) == value}
            users = {key: value for key, value in now.users.items() if key not in own}
            outer = Labels(users | {key: outer.users[key] for key in own & outer.users.keys()}, now.ours)
        current.set(outer)


def label(**labels: object) -> AbstractContextManager[None]:
    """Label the GPU work that this thread or asyncio task launches within the `with` block.

    Labels nest, and pass on as context variables do. Values become text, cut to 256 characters.
    """
    for key in labels:
        check_key(key)
    return Labelling({key: str(value) for key, value in labels.items()})

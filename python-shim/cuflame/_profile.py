"""A finished profile, held by the library."""

from __future__ import annotations

import ctypes
import errno
import html
import operator
import os
import shutil
import weakref
from typing import Literal, overload

from ._labels import encode
from ._library import Bytes, ExportWords, Label, LibraryError, Selection, call, take_bytes, to_c
from ._summary import Summary, read_summary

END_OF_TIME_NS = 2**63 - 1
WIDTH_WITHOUT_TERMINAL = 120
NOTEBOOK_FRAME = """<iframe sandbox="allow-scripts" title="GPU profile" srcdoc="{}"
style="width: 100%; height: 760px; border: 1px solid #8884; border-radius: 6px; resize: vertical"></iframe>"""


def selection_of(
    labels: list[tuple[str, str]], start: float | None = None, stop: float | None = None
) -> Selection:
    """Labels with one key are alternatives. The times are Unix seconds."""
    from_ns, to_ns = (
        default if time is None else int(min(max(time * 1e9, 0), END_OF_TIME_NS))
        for time, default in ((start, 0), (stop, END_OF_TIME_NS))
    )
    array = (Label * len(labels))(*(Label(encode(key), encode(value)) for key, value in labels))
    return Selection(from_ns, to_ns, array, len(labels))


class Profile:
    """What `profile()`, `stop()` or `cuflame.dask.collect()` has recorded.

    It can be pickled, and a notebook shows it in the viewer.
    """

    error: str | None
    """Why nothing was recorded, or None."""

    def __init__(self) -> None:
        self.error = None
        self._address: int | None = None
        self._unfinished = False

    def _adopt(self, address: int | None) -> Profile:
        self._address, self._unfinished = address, False
        if address:
            weakref.finalize(self, call, "free_profile", address).atexit = False
        return self

    def _read(self, json: bytes | None) -> Profile:
        address = ctypes.c_void_p()
        call("read", json, len(json or b""), address)
        return self._adopt(address.value)

    def _part(self, selection: Selection, of: int | None = None, within: str | None = None) -> Profile:
        address = ctypes.c_void_p()
        call("select", of or self._held(), selection, to_c(within), address)
        part = Profile()._adopt(address.value)
        part.error = self.error
        return part

    def _held(self) -> int | None:
        if self._unfinished:
            raise RuntimeError("the profile is ready once its `with` block has ended")
        if self._address is None:
            self._read(None)
        return self._address

    def __getstate__(self) -> tuple[str | None, str]:
        return self.error, self.export(format="json")

    def __setstate__(self, state: tuple[str | None, str]) -> None:
        self.error = state[0]
        self._read(state[1].encode())

    def select(self, **labels: object) -> Profile:
        """Return the part that has all these labels."""
        return self._part(selection_of([(key, str(value)) for key, value in labels.items()]))

    def within(self, name: str) -> Profile:
        """Return the part inside the NVTX range of this name, with or without its domain."""
        if not isinstance(name, str):
            raise TypeError(f"a range's name is text, not {name!r}")
        return self._part(selection_of([]), within=name)

    def summary(self, top: int | None = None, *, phase: str | None = None, source: bool = True) -> Summary:
        """Return the steps, the findings, the totals and every row.

        It prints as `cuflame summary` does, and with `top` as `--top`. Its totals and rows are of all phases,
        unless `phase` is "steady". `source=False` leaves out the text of your lines.
        """
        if top is not None and operator.index(top) < 1:
            raise ValueError(f"top must be above 0, not {top}")
        width = max(shutil.get_terminal_size((WIDTH_WITHOUT_TERMINAL, 0)).columns, 20)
        text, data = (
            self._make("summary", top or 0, each, to_c(phase), source).decode() for each in (width, 0)
        )
        return read_summary(data, f"Nothing was recorded: {self.error}" if self.error else text)

    def stacks(self, *, metric: str = "gpu-time", frames: str = "default") -> dict[tuple[str, ...], int]:
        """Return the value of each stack, outermost frame first, as folded text has them.

        `summary().estimated` says whether these are estimates.
        """
        lines = self.export(format="folded", metric=metric, frames=frames).split("\n")[:-1]
        return {
            tuple(stack.split(";")): int(value) for stack, value in (line.rsplit(" ", 1) for line in lines)
        }

    @overload
    def export(  # type: ignore[overload-overlap]
        self,
        *,
        format: Literal["pprof"],
        metric: str = ...,
        frames: str = ...,
        group_by: str | None = ...,
        phase: str | None = ...,
        source: bool = ...,
    ) -> bytes: ...

    @overload
    def export(
        self,
        *,
        format: str = ...,
        metric: str = ...,
        frames: str = ...,
        group_by: str | None = ...,
        phase: str | None = ...,
        source: bool = ...,
    ) -> str: ...

    @overload
    def export(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = ...,
        metric: str = ...,
        frames: str = ...,
        group_by: str | None = ...,
        phase: str | None = ...,
        source: bool = ...,
    ) -> None: ...

    def export(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        format: str | None = None,
        metric: str = "gpu-time",
        frames: str = "default",
        group_by: str | None = None,
        phase: str | None = None,
        source: bool = True,
    ) -> str | bytes | None:
        """Do as `cuflame export` does. Without a path, return the text, or for pprof the bytes."""
        words = map(to_c, (format, metric, frames, group_by, path, self.error, phase))
        made = self._make("export", ExportWords(*words, source))
        if path is not None:
            return None
        return made if format and format.strip().lower() == "pprof" else made.decode()

    def _page_data(self, frames: str, notes: str) -> bytes:
        words = ExportWords(frames=to_c(frames), group_key=b"task", notes=to_c(notes.replace("\0", "")))
        return self._make("page_data", words)

    def _make(self, function: str, *arguments: object) -> bytes:
        made = Bytes()
        try:
            call(function, self._held(), *arguments, made)
        except LibraryError as error:
            raise (
                ValueError(str(error)) if error.errno == errno.EINVAL else OSError(error.errno, str(error))
            ) from None
        return take_bytes(made)

    def _repr_html_(self) -> str | None:
        if self._unfinished:
            return None
        return NOTEBOOK_FRAME.format(html.escape(self.export(format="html")))

"""`cuflame summary --json`, as typed data."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Totals:
    """`unattributed` and `other` are among the counted operations, and `dropped` are beyond them."""

    kernels: int
    kernel_ns: int
    copies: int
    copy_ns: int
    copy_bytes: int
    memsets: int
    memset_ns: int
    memset_bytes: int
    unattributed: int
    other: int
    dropped: int

    @property
    def gpu_ns(self) -> int:
        return self.kernel_ns + self.copy_ns + self.memset_ns


@dataclass(frozen=True)
class Row:
    """A line of the user's code, a kernel, or a kind of copy."""

    name: str
    total_ns: int
    calls: int
    min_ns: int
    max_ns: int
    bytes: int
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class GPU:
    """One process's use of one GPU. `span_ns` is from its first operation to its last."""

    uuid: str
    name: str
    process: str | None
    busy_ns: int
    span_ns: int


@dataclass(frozen=True)
class Process:
    id: str
    host: str
    pid: int
    command: str
    recorded_ns: int
    complete: bool


@dataclass(frozen=True, repr=False)
class Summary:
    """Rows come largest first. It prints as the tables of `cuflame summary`."""

    totals: Totals
    losses: Mapping[str, int]
    processes: tuple[Process, ...]
    gpus: tuple[GPU, ...]
    lines: tuple[Row, ...]
    kernels: tuple[Row, ...]
    copies: tuple[Row, ...]
    _text: str = field(compare=False)

    def __repr__(self) -> str:
        return self._text


def read_summary(json_text: str, text: str) -> Summary:
    data = json.loads(json_text)
    lines, kernels, copies = (
        tuple(Row(**row) for row in data[key]) for key in ("lines", "kernels", "copies")
    )
    return Summary(
        Totals(**data["totals"]),
        data["losses"],
        tuple(Process(**process) for process in data["processes"]),
        tuple(GPU(**gpu) for gpu in data["gpus"]),
        lines,
        kernels,
        copies,
        text.rstrip("\n"),
    )

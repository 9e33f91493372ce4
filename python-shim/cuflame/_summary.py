"""`cuflame summary --json`, as typed data."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Totals:
    """`unattributed`, `other`, migrations, spills and transfers are counted operations; `dropped` are not."""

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
    migrations: int = 0
    migration_ns: int = 0
    migration_bytes: int = 0
    spills: int = 0
    spill_ns: int = 0
    spill_bytes: int = 0
    host_calls: int = 0
    host_ns: int = 0
    idle_ns: int = 0
    allocations: int = 0
    alloc_bytes: int = 0
    live_bytes: int = 0
    transfers: int = 0
    transfer_ns: int = 0
    transfer_bytes: int = 0
    backward_ns: int = 0
    flops: float | None = None
    counted_ns: int | None = None
    peak_ns: int | None = None
    dram_bytes: float | None = None
    tensor_active: float | None = None
    measured_ns: int | None = None
    underfilled_ns: int | None = None
    local_memory_ns: int | None = None
    out_of_memory_errors: int = 0
    gpu_margin_ns: int = 0
    host_margin_ns: int = 0
    idle_margin_ns: int = 0

    @property
    def gpu_ns(self) -> int:
        return self.kernel_ns + self.copy_ns + self.memset_ns


@dataclass(frozen=True)
class Row:
    """A line of the user's code, a kernel, a kind of copy, a call or a kind of gap."""

    name: str
    total_ns: int
    calls: int
    min_ns: int
    max_ns: int
    bytes: int
    file: str | None = None
    line: int | None = None
    source: str | None = None
    """The line's text, without what its strings hold."""
    live_bytes: int = 0
    """For a line that allocates: what it still holds."""
    backward_ns: int = 0
    """For a line or a module: the part of `total_ns` that its backward pass took."""
    bus_bytes: int | None = None
    """For a line of collectives: this over `total_ns` is its bus bandwidth."""
    flops: float | None = None
    """The operations of matrix products, convolutions and attention, whose kernels took `counted_ns`."""
    counted_ns: int | None = None
    peak_ns: int | None = None
    """What those would take at the GPU's peak for their types."""
    dram_bytes: float | None = None
    """Estimated from hardware counters, like `tensor_active`, for the `measured_ns` of the time."""
    tensor_active: float | None = None
    measured_ns: int | None = None
    underfilled_ns: int | None = None
    local_memory_ns: int | None = None
    full_name: str | None = None
    """For a kernel whose `name` is shortened: that of one that it stands for."""
    margin_ns: int = 0
    """Under a budget: how far `total_ns` may be from the truth, 19 times in 20."""


@dataclass(frozen=True)
class Module(Row):
    """A module with all that is within it. `name` is its path in `model`, which is the outermost's class."""

    model: str = ""
    class_name: str = ""


@dataclass(frozen=True)
class Range(Row):
    """An NVTX range. Its times are the host's, but for `gpu_ns`, which is of the work launched inside."""

    mean_ns: int = 0
    deviation_ns: int = 0
    gpu_ns: int = 0


@dataclass(frozen=True)
class Finding:
    """`name` is its line's. `stake_ns` is about what fixing it could save."""

    kind: str
    name: str
    stake_ns: int
    count: int
    title: str
    evidence: str
    advice: str
    file: str | None = None
    line: int | None = None
    source: str | None = None
    stake_per_step_ns: int | None = None
    bytes: int | None = None
    """What was asked for when memory ran out, or what a leaking line holds."""
    bytes_per_second: int | None = None
    time_left_ns: int | None = None
    margin_ns: int = 0


@dataclass(frozen=True)
class Holder:
    name: str
    bytes: int
    file: str | None = None
    line: int | None = None
    source: str | None = None


@dataclass(frozen=True)
class Peak:
    """Who held device memory when the most was used, added up over the processes and GPUs."""

    bytes: int = 0
    kinds: tuple[Holder, ...] = ()
    tasks: tuple[Holder, ...] = ()
    modules: tuple[Holder, ...] = ()
    lines: tuple[Holder, ...] = ()


@dataclass(frozen=True)
class Task:
    """A Dask prefix or a Ray function. `total_ns` is GPU time, with that of its spills and transfers.

    `run_ns` is how long its `runs` took on the workers. `file` and `line` are the client's that submitted it.
    """

    name: str
    total_ns: int
    runs: int
    run_ns: int
    idle_ns: int
    spill_ns: int
    spill_bytes: int
    transfer_ns: int
    transfer_bytes: int
    file: str | None = None
    line: int | None = None
    source: str | None = None


@dataclass(frozen=True)
class Peer:
    """The copies of the transfers to or from one worker."""

    name: str
    total_ns: int
    calls: int
    bytes: int


@dataclass(frozen=True)
class Steps:
    """The job's repeating step. `busy_ns` is how long the GPU works in the median one."""

    count: int
    median_ns: int
    busy_ns: int
    margin_ns: int = 0


@dataclass(frozen=True)
class Phase:
    """`kind` is start-up, compilation, steady, pause or teardown. The times are added up over the GPUs."""

    kind: str
    total_ns: int
    gpu_ns: int


@dataclass(frozen=True)
class Rank:
    """A rank or a worker. Its times are divided by its `weight`; `median_ns` is the others' own time."""

    name: str
    straggles: bool
    weight: float
    own_ns: int
    median_ns: int
    work_ns: int
    idle_ns: int
    waiting_ns: int
    one_off_ns: int


@dataclass(frozen=True)
class RankLine:
    """The straggler's GPU work at a line, or its idle time there, beside the others' median."""

    name: str
    metric: str
    own_ns: int
    median_ns: int
    file: str | None = None
    line: int | None = None
    source: str | None = None


@dataclass(frozen=True)
class Comparison:
    """One job's ranks, told apart by the label `by`. `straggler` is a name, or None if they are even."""

    by: str
    job: str | None
    run: str
    straggler: str | None
    counts_idle: bool
    left_out: int
    ranks: tuple[Rank, ...]
    lines: tuple[RankLine, ...]
    by_task: bool = False


@dataclass(frozen=True)
class Exposure:
    """How long just these were active. In `with_waits_ns` a call that waits for the GPU counts as a call."""

    active: tuple[str, ...]
    ns: int
    with_waits_ns: int


@dataclass(frozen=True)
class GPU:
    """One process's use of one GPU. `span_ns` is from its first operation to its last."""

    uuid: str
    name: str
    process: str | None
    busy_ns: int
    span_ns: int
    idle_ns: int = 0
    peak_bytes: int = 0
    shared_with: int = 0
    communication_ns: int = 0
    exposed_communication_ns: int = 0
    exposed: tuple[Exposure, ...] = ()
    peak_is_partial: bool = False
    reserved_bytes: int = 0
    memory_bytes: int = 0


@dataclass(frozen=True)
class Process:
    id: str
    host: str
    pid: int
    command: str
    recorded_ns: int
    complete: bool
    hooks: str = ""  # the names of those that were on, with commas between


@dataclass(frozen=True, repr=False)
class Summary:
    """Rows come largest first. It prints as `cuflame summary` does."""

    totals: Totals
    losses: Mapping[str, int]
    processes: tuple[Process, ...]
    gpus: tuple[GPU, ...]
    lines: tuple[Row, ...]
    kernels: tuple[Row, ...]
    copies: tuple[Row, ...]
    _text: str = field(compare=False)
    findings: tuple[Finding, ...] = ()
    call_sites: tuple[Row, ...] = ()
    calls: tuple[Row, ...] = ()
    gaps: tuple[Row, ...] = ()
    allocations: tuple[Row, ...] = ()
    ranges: tuple[Range, ...] = ()
    coverage: float = 1.0
    """At least this share of the launches was recorded."""
    estimated: bool = False
    """Whether that is below 1, so that the figures are scaled up."""
    comparisons: tuple[Comparison, ...] = ()
    paused_ns: int = 0
    """The time that went unrecorded, under `paused()` or another profiler."""
    steps: Steps | None = None
    phases: tuple[Phase, ...] = ()
    tasks: tuple[Task, ...] = ()
    peers: tuple[Peer, ...] = ()
    modules: tuple[Module, ...] = ()
    collectives: tuple[Row, ...] = ()
    shapes: tuple[Row, ...] = ()
    peak: Peak = field(default_factory=Peak)
    recording_cost_ns: int = 0
    """Under a budget: what the recorded launches have cost the job. The next is what no sampling avoids."""
    standing_cost_ns: int = 0

    def __repr__(self) -> str:
        return self._text


def read_gpu(gpu: dict[str, Any]) -> GPU:
    exposed = tuple(
        Exposure(tuple(row["active"]), row["ns"], row["with_waits_ns"]) for row in gpu.pop("exposed")
    )
    return GPU(**gpu, exposed=exposed)


def read_comparison(comparison: dict[str, Any]) -> Comparison:
    ranks = tuple(Rank(**rank) for rank in comparison.pop("ranks"))
    lines = tuple(RankLine(**line) for line in comparison.pop("lines"))
    return Comparison(**comparison, ranks=ranks, lines=lines)


def read_peak(peak: dict[str, Any]) -> Peak:
    size = peak.pop("bytes")
    return Peak(size, **{table: tuple(Holder(**row) for row in rows) for table, rows in peak.items()})


def read_summary(json_text: str, text: str) -> Summary:
    data = json.loads(json_text)
    tables = (
        "lines",
        "kernels",
        "copies",
        "call_sites",
        "calls",
        "gaps",
        "allocations",
        "collectives",
        "shapes",
    )
    return Summary(
        totals=Totals(**data["totals"]),
        losses=data["losses"],
        processes=tuple(Process(**process) for process in data["processes"]),
        gpus=tuple(map(read_gpu, data["gpus"])),
        findings=tuple(Finding(**finding) for finding in data["findings"]),
        ranges=tuple(Range(**row) for row in data["ranges"]),
        modules=tuple(Module(**row) for row in data["modules"]),
        comparisons=tuple(map(read_comparison, data["comparisons"])),
        steps=data["steps"] and Steps(**data["steps"]),
        phases=tuple(Phase(**phase) for phase in data["phases"]),
        tasks=tuple(Task(**task) for task in data["tasks"]),
        peers=tuple(Peer(**peer) for peer in data["peers"]),
        peak=read_peak(data["peak"]),
        paused_ns=data["paused_ns"],
        recording_cost_ns=data["recording_cost_ns"],
        standing_cost_ns=data["standing_cost_ns"],
        coverage=data["coverage"],
        estimated=data["estimated"],
        _text=text.rstrip("\n"),
        **{table: tuple(Row(**row) for row in data[table]) for table in tables},
    )

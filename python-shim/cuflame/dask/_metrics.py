"""Running totals by task prefix, for the scheduler's /metrics."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar

from ._store import NO_TASK, Group

MAX_PREFIXES = 1000
OTHER_TASKS = "[other]"


class Metrics:
    registered: ClassVar[Metrics | None] = None

    def __init__(self) -> None:
        self.prefixes: set[str] = set()
        self.ns: Counter[tuple[str, str]] = Counter()
        self.operations: Counter[tuple[str, str]] = Counter()
        self.unrecorded: dict[tuple[str, str], float] = defaultdict(float)
        self.sizes: Counter[tuple[str, str]] = Counter()
        self.moved_ns: Counter[tuple[str, str]] = Counter()
        self.moved_sizes: Counter[tuple[str, str]] = Counter()
        self.host_ns: Counter[str] = Counter()
        self.idle_ns: Counter[str] = Counter()
        self.allocated: Counter[str] = Counter()
        self.losses: Counter[str] = Counter()
        self.deltas = Counter({"accepted": 0, "repeated": 0, "refused": 0})

    def add(self, group: Group) -> str:
        """Return the prefix that it counts under."""
        prefix = NO_TASK if group.task is None else group.task
        if prefix not in self.prefixes and len(self.prefixes) >= MAX_PREFIXES:
            prefix = OTHER_TASKS
        self.prefixes.add(prefix)
        if group.kind == "call":
            self.host_ns[prefix] += group.ns
            self.allocated[prefix] += group.size
        elif group.kind == "idle":
            self.idle_ns[prefix] += group.ns
        else:
            self.add_work(prefix, group)
        return prefix

    def add_work(self, prefix: str, group: Group) -> None:
        self.ns[prefix, group.kind] += group.ns
        self.operations[prefix, group.kind] += group.operations
        if group.coverage < 1:
            self.unrecorded[prefix, group.kind] += group.operations * (1 - group.coverage)
        if group.size:
            self.sizes[prefix, group.kind] += group.size
        if group.moved_by:
            self.moved_ns[prefix, group.moved_by] += group.ns
            self.moved_sizes[prefix, group.moved_by] += group.size

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily

        def seconds(ns: Counter[Any]) -> dict[Any, float]:
            return {key: value / 1e9 for key, value in ns.items()}

        by_prefix = ["task_prefix_name"]
        by_task, by_cause = [*by_prefix, "kind"], [*by_prefix, "cause"]
        families: list[tuple[str, str, list[str], Any]] = [
            ("gpu_seconds", "Device time", by_task, seconds(self.ns)),
            ("gpu_operations", "Kernels, copies and memsets", by_task, self.operations),
            ("gpu_bytes", "Bytes copied or set", by_task, self.sizes),
            (
                "moved_seconds",
                "Device time of spills, transfers and migrations",
                by_cause,
                seconds(self.moved_ns),
            ),
            ("moved_bytes", "Bytes spilled, transferred or migrated", by_cause, self.moved_sizes),
            ("host_seconds", "Time in CUDA calls", by_prefix, seconds(self.host_ns)),
            ("idle_seconds", "Time that a GPU was idle", by_prefix, seconds(self.idle_ns)),
            ("allocated_bytes", "Device memory allocated", by_prefix, self.allocated),
            ("losses", "Operations that are missing or inexact", ["cause"], self.losses),
            ("deltas", "Deltas from workers", ["outcome"], self.deltas),
        ]
        if self.unrecorded:
            meaning = "Of the operations, at most so many are estimated and were not recorded"
            families.append(("gpu_unrecorded_operations", meaning, by_task, self.unrecorded))
        for name, meaning, labels, values in families:
            family = CounterMetricFamily(f"cuflame_{name}", meaning, labels=labels)
            for key, value in list(values.items()):
                family.add_metric([key] if isinstance(key, str) else key, value)
            yield family

    def register(self) -> None:
        """The registry is the process's. As with Dask's own metrics, the latest scheduler has it."""
        try:
            from prometheus_client import REGISTRY
        except ModuleNotFoundError:
            return  # then Dask has no /metrics either
        if Metrics.registered:
            Metrics.registered.unregister()
        REGISTRY.register(self)
        Metrics.registered = self

    def unregister(self) -> None:
        if Metrics.registered is self:
            from prometheus_client import REGISTRY

            REGISTRY.unregister(self)
            Metrics.registered = None

"""The store's answers, in the shapes of Dask's profiler. Its counts are in units of its sampling interval."""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from dask.utils import format_bytes, format_time

from ._store import Group, Node

ROOT = "[GPU] device time (overlaps host time)"
ESTIMATED_ROOT = "[GPU] estimated device time (overlaps host time)"
KEY_PREFIX = "[GPU] "
ALL_KEY = KEY_PREFIX + "all"
KIND = "gpu"  # in the description of each of our nodes: "root", "task", or its frame's kind
OPERATIONS = ("kernel", "copy", "memset")

HARMLESS_BRACKETS = str.maketrans("<>", "\u2039\u203a")

Tree = dict[str, Any]


@functools.cache
def tooltips_escape() -> bool:
    """Bokeh 3.6 puts a name into its tooltip as HTML, and 3.10 as text. Those between are not trusted."""
    try:
        return tuple(map(int, version("bokeh").split(".")[:2])) >= (3, 10)
    except (PackageNotFoundError, ValueError):
        return False


def describe(node: Node, caller: Node | None) -> dict[str, Any]:
    """Its "line" is source text, but a delta must not make us open a file."""
    noun = ("call" if node.kind in OPERATIONS else "GPU operation") + "s" * (node.operations != 1)
    line = f"{node.operations:,} {noun}, {format_time(node.ns / 1e9 / max(node.operations, 1))} each"
    if node.size:
        line += f", {format_bytes(node.size)} in all"
    if node.size and node.ns and node.kind in ("marker", "copy") and node.parent > 0:
        line += f", at {node.size / node.ns:.3g} GB/s"
    if node.kind in OPERATIONS and caller:
        where = f"{os.path.basename(caller.file)}:{caller.line}" if caller.line else caller.file
        line += f", from {caller.name} ({where})"
    filename = node.file or (f"[GPU] {node.kind}" if node.kind in OPERATIONS else "[GPU]")
    texts = {"filename": filename, "name": node.name, "line": line}
    if not tooltips_escape():
        texts = {key: text.translate(HARMLESS_BRACKETS) for key, text in texts.items()}
    kind = "root" if node.parent < 0 else "task" if node.parent == 0 else node.kind
    return {**texts, "line_number": node.line, KIND: kind}


def describe_missing(losses: Mapping[str, int], pending_workers: int) -> str:
    note = ""
    if pending_workers:
        note += f". Work is still running on {pending_workers} of the workers, and is yet to come"
    if lost := [f"{count:,} {name}" for name, count in losses.items() if count]:
        note += f". Losses in the whole cluster: {', '.join(lost)}"
    return note


def gpu_tree(nodes: list[Node], interval: float, note: str) -> Tree:
    trees: list[Tree] = []
    callers: list[Node | None] = []
    estimate = nodes[0].estimate
    for node in [nodes[0]._replace(name=ESTIMATED_ROOT if estimate else ROOT), *nodes[1:]]:
        caller = callers[node.parent] if trees else None
        identifier = f"{node.name};{node.file};{node.line}" if trees else ROOT
        tree = {
            "count": node.ns / 1e9 / interval,
            "children": {},
            "identifier": identifier,
            "description": describe(node, caller),
        }
        if trees:
            siblings = trees[node.parent]["children"]
            while tree["identifier"] in siblings:  # a task or frame may be named as one of our markers is
                tree["identifier"] = f"{tree['identifier']}'"
            siblings[tree["identifier"]] = tree
        trees.append(tree)
        callers.append(node if node.is_users else caller)
    if estimate:  # in place of the count, since a tooltip does not wrap and both would leave the page
        trees[0]["description"]["line"] = estimate.removesuffix(".")
    trees[0]["description"]["line"] += note
    return trees[0]


def graft(host: Tree, gpu: Tree) -> Tree:
    """Device time overlaps the host time that Dask samples, so it goes beside that and never under it."""
    if not gpu["count"]:
        return host
    return {**host, "count": host["count"] + gpu["count"], "children": {**host["children"], ROOT: gpu}}


def counts_by_cycle(
    groups: list[Group], interval: float, cycle: float, since: float, until: float
) -> dict[str | None, dict[float, float]]:
    """For each task prefix. A bucket that is wider than a cycle is spread evenly."""
    counts: dict[str | None, dict[float, float]] = defaultdict(lambda: defaultdict(float))
    for group in groups:
        start, width = group.start_ns / 1e9, group.width_ns / 1e9
        end = min(start + width, max(until, start + 0.001))
        for step in range(int(max(start, since) // cycle), int(min(end, until) // cycle) + 1):
            overlap = min(end, (step + 1) * cycle) - max(start, step * cycle)
            if overlap > 0:
                counts[group.task][step * cycle] += group.ns / 1e9 / interval * overlap / (end - start)
    return counts


def add_activity(host: Tree, gpu: Mapping[str | None, Mapping[float, float]]) -> Tree:
    """Add to the Profile page's chart of activity, and to its list of keys."""
    if not gpu:
        return host
    everything: dict[float, float] = defaultdict(float)
    for counts in gpu.values():
        for time, count in counts.items():
            everything[time] += count
    times = sorted({*everything, *(time for time, _ in host["counts"])})

    def series(of_host: Any, of_gpu: Mapping[float, float]) -> list[list[float]]:
        of_host = dict(of_host)
        return [[time, of_host.get(time, 0) + of_gpu.get(time, 0)] for time in times]

    keys = {**host["keys"], ALL_KEY: series((), everything)}
    for task, counts in gpu.items():
        if task is not None:
            keys[task] = series(host["keys"].get(task, ()), counts)
            keys.setdefault(KEY_PREFIX + task, series((), counts))
    return {**host, "counts": series(host["counts"], everything), "keys": keys}

"""Completes the map from generated lines to tracebacks that Inductor keeps. The generated code stays as it is.

The library runs this within the job, once Inductor is imported. inductor.c reads the result.
"""

import contextlib
import re
import sys
from collections.abc import Iterator
from itertools import takewhile
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

wrappers: Any = sys.modules["torch._inductor.codegen.wrapper"]
codegen = getattr(wrappers, "PythonWrapperCodegen", None) or wrappers.WrapperCodeGen
enter_context = codegen.enter_context
define_partition: Any = getattr(codegen, "define_subgraph_launcher_fn", None)
NOWHERE = SimpleNamespace(stack_trace="")
shared_modules: WeakKeyDictionary[Any, dict[str, list[str]]] = WeakKeyDictionary()


def parts_of(source: str) -> list[str]:
    """Dynamo says how it came to a module, as in L['self'].layers[5]._modules['mlp']."""
    source = re.sub(r"getattr\(|\)", "", source)
    return [
        part for part in re.findall(r"[^\s.,'\"\[\]]+", source)[1:] if part not in ("_modules", "_orig_mod")
    ]


def module_lines(node: Any) -> Iterator[str]:
    """Paths begin at a variable. If that is not `self`, under any name, it gets a line of its own."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    base = None
    for source, kind in stack.values():
        parts = parts_of(source)
        if base is None:
            base = parts[: 2 if parts[:1] == ["args"] else 1]
            if base not in (["self"], ["args", "0"], parts):
                yield '  Module "", Module\n'
        if parts[: len(base)] == base:
            name = kind.rpartition(".")[2] if isinstance(kind, str) else kind.__name__
            yield f'  Module "{".".join(parts[len(base) :])}", {name}\n'


def modules_by_traceback(graph: Any) -> dict[str, list[str]]:
    """A node that replaces another keeps only its traceback. It gets the modules that all such nodes share."""
    if graph not in shared_modules:
        found: dict[str, list[Any]] = {}
        for node in graph.nodes:
            if lines := list(module_lines(node)):
                found.setdefault(node.stack_trace, []).append(lines)
        shared_modules[graph] = {
            traceback: [
                same[0] for same in takewhile(lambda lines: len(set(lines)) == 1, zip(*each, strict=False))
            ]
            for traceback, each in found.items()
        }
    return shared_modules[graph]


def enter_with_modules(self: Any, node: Any) -> None:
    with contextlib.suppress(Exception):
        traceback = node.stack_trace or ""
        lines = list(module_lines(node)) or modules_by_traceback(node.graph).get(traceback, [])
        node = SimpleNamespace(stack_trace="".join(lines) + traceback)
    enter_context(self, node)


def define_with_lines(self: Any, *arguments: Any, **options: Any) -> None:
    """The part of a graph that is captured as a CUDA graph is a function of its own, and loses its map."""
    first = len(getattr(getattr(self, "subgraph_definitions", None), "_lines", ()))
    define_partition(self, *arguments, **options)
    with contextlib.suppress(Exception):
        lines, stretches = self.subgraph_definitions._lines, arguments[-1].line_map
        lines.append(wrappers.LineContext(NOWHERE))
        for number, node in reversed(stretches):
            lines.insert(first + number - 1, wrappers.LineContext(node))
        enter_context(self, NOWHERE)


codegen.enter_context = enter_with_modules
if define_partition:
    codegen.define_subgraph_launcher_fn = define_with_lines

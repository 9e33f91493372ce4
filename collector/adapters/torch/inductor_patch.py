"""Completes Inductor's map from generated lines to tracebacks. The generated code stays as it is.

The library runs this within the job, once Inductor is imported. inductor.c reads the result.
"""

import contextlib
import re
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

wrappers: Any = sys.modules["torch._inductor.codegen.wrapper"]
codegen = getattr(wrappers, "PythonWrapperCodegen", None) or wrappers.WrapperCodeGen
enter_context = codegen.enter_context
define_partition: Any = getattr(codegen, "define_subgraph_launcher_fn", None)
NOWHERE = SimpleNamespace(stack_trace="")


def parts_of(source: str) -> list[str]:
    """Dynamo says how it came to a module, as in L['self'].layers[5]._modules['mlp']."""
    source = re.sub(r"getattr\(|\)", "", source)
    return [
        part for part in re.findall(r"[^\s.,'\"\[\]]+", source)[1:] if part not in ("_modules", "_orig_mod")
    ]


def module_lines(node: Any) -> Iterator[str]:
    """Paths begin at a variable, such as `self`."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    base = None
    for source, kind in stack.values():
        parts = parts_of(source)
        if base is None:
            base = parts[: 2 if parts[:1] == ["args"] else 1]
        if parts[: len(base)] == base:
            name = kind.rpartition(".")[2] if isinstance(kind, str) else kind.__name__
            yield f'  Module "{".".join(parts[len(base) :])}", {name}\n'


def modules_of(node: Any, depth: int = 3) -> list[str]:
    """A node that replaces others may keep only a traceback. It goes by its last input from that line."""
    lines = list(module_lines(node))
    for source in reversed(node.all_input_nodes[-3:]) if depth and node.stack_trace else ():
        if not lines and source.stack_trace and node.stack_trace.startswith(source.stack_trace):
            lines = modules_of(source, depth - 1)
    return lines


def enter_with_modules(self: Any, node: Any) -> None:
    with contextlib.suppress(Exception):
        node = SimpleNamespace(stack_trace="".join(modules_of(node)) + (node.stack_trace or ""))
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

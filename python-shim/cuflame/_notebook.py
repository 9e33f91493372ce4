"""Names the cells of a notebook as IPython's tracebacks do, in place of their files' hashes."""

from __future__ import annotations

import ast
import sys

from ._library import call, to_c


class CellNamer(ast.NodeTransformer):
    """IPython shows it each cell once that has a number and a file, and before it runs."""

    def __init__(self, numbers: dict[str, int]) -> None:
        self.numbers = numbers
        self.named: dict[str, int] = {}

    def catch_up(self) -> None:
        for path, number in self.numbers.items() - self.named.items():
            call("name_file", to_c(path), to_c(f"Cell In[{number}]"))
            self.named[path] = number

    def visit(self, node: ast.AST) -> ast.AST:
        self.catch_up()
        return node


def name_cells() -> None:
    """Name the cells that have run, and from now on the others. Outside IPython, do nothing."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    numbers = getattr(getattr(shell, "compile", None), "_filename_map", None)
    if (
        shell
        and numbers is not None
        and not any(isinstance(each, CellNamer) for each in shell.ast_transformers)
    ):
        namer = CellNamer(numbers)
        namer.catch_up()
        shell.ast_transformers.append(namer)

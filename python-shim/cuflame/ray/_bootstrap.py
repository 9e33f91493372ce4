"""The hook that `runtime_env` gives Ray. A worker that cannot load its hook dies, so this one travels by
value, and imports cuflame only once it is there. It may refer to nothing of this package's.
"""

from __future__ import annotations

from collections.abc import Callable


def hook_before(theirs: Callable[[], object] | str | None) -> Callable[[], None]:
    if not (theirs is None or callable(theirs) or (isinstance(theirs, str) and "." in theirs)):
        raise TypeError(f"a set-up hook must be a function or a name like 'module.function', not {theirs!r}")

    def cuflame_setup() -> None:
        import importlib
        import logging

        try:
            from cuflame.ray import setup
        except Exception as error:
            logging.getLogger("cuflame").warning("cuflame: not recording: cannot import it here: %s", error)
        else:
            setup()
        if isinstance(theirs, str):
            module, _, name = theirs.rpartition(".")
            getattr(importlib.import_module(module), name)()
        elif theirs is not None:
            theirs()

    return cuflame_setup

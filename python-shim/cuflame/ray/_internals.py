"""All that the hook knows of Ray beyond its public interface. Any of it may change in a release, so each
feature is tried on its own, and one that fails costs a warning and nothing else.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from .._labels import Labels
from .._patches import Patches
from ._tasks import labelled

patches = Patches(logging.getLogger("cuflame"))
feature = patches.feature


def this_worker() -> Any:
    from ray._private.worker import global_worker

    return global_worker


def session_name() -> str:
    return str(this_worker().node.session_name)


def short(qualified_name: str) -> str:
    return qualified_name.rpartition("<locals>.")[2]


def label_tasks(labels_of: Callable[[str, str], Labels]) -> None:
    """`labels_of` takes the class, or "", and the function. Ray looks up here each one that it runs."""
    manager = this_worker().function_actor_manager
    original = manager.get_execution_info
    known: dict[tuple[str, str], tuple[Any, Any]] = {}

    def get_execution_info(*arguments: Any, **options: Any) -> Any:
        info = original(*arguments, **options)
        with feature("labelling tasks"):
            _, descriptor = arguments
            names = descriptor.class_name, descriptor.function_name
            if names not in known or known[names][0] is not info:
                function = labelled(info.function, labels_of(*map(short, names)))
                known[names] = info, info._replace(function=function)
            return known[names][1]
        return info

    manager.get_execution_info = get_execution_info


def on_becoming_actor(tell: Callable[[str], None]) -> None:
    """Tell the class's name before it is loaded, since its imports may start CUDA."""
    worker = this_worker()
    manager = worker.function_actor_manager
    original = manager.load_actor_class

    def load_actor_class(*arguments: Any, **options: Any) -> Any:
        with feature("labelling an actor's threads"):
            if not worker.actor_id.is_nil():  # or else a task has been given some actor's handle
                manager.load_actor_class = original
                _, descriptor = arguments
                tell(short(descriptor.class_name))
        return original(*arguments, **options)

    manager.load_actor_class = load_actor_class

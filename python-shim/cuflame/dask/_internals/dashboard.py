"""The dashboards' pages. Only a process that serves a dashboard imports Bokeh."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from distributed import Scheduler

from ..._patches import Patches, Wrapper


def dashboard_of(server: Any) -> Any:
    """None if it has none."""
    applications = getattr(getattr(server, "http_application", None), "applications", ())
    return next((each for each in applications if hasattr(each, "app_paths")), None)


def add_page(
    patches: Patches, server: Any, name: str, route: tuple[str, type, dict[str, Any]]
) -> Callable[[str], str]:
    """Return what puts Dask's menu around a page's HTML.

    The route, which lacks the prefix and its slash, stays for good: Tornado cannot take one back.
    """
    from distributed.dashboard import scheduler, worker
    from distributed.dashboard.components.scheduler import env

    template = env.from_string(
        '{% extends "base.html" %}{% block content %}{{ inside | safe }}{% endblock %}'
    )
    dashboard = dashboard_of(server)
    pattern, *handler = route
    dashboard.add_handlers(".*", [(f"{re.escape(dashboard.prefix)}/{pattern}", *handler)])
    is_scheduler = isinstance(server, Scheduler)
    variables: Any = scheduler.template_variables(server) if is_scheduler else worker.template_variables
    pages = variables["pages"]
    if name not in pages:  # the workers of one process share their menu
        pages.insert(pages.index("profile") + 1 if "profile" in pages else len(pages), name)
        patches.undoings.append(lambda: pages.remove(name))
    return lambda inside: str(template.render(variables, inside=inside))


def extend_plots(
    patches: Patches, extend_data: Callable[[dict[str, Any]], None], extend_figure: Callable[[Any, Any], None]
) -> None:
    """`extend_data` gets a profile's boxes as columns, and `extend_figure` Bokeh's figure and its source."""
    from distributed import profile

    def plot_data(original: Wrapper, /, *arguments: Any, **options: Any) -> Any:
        data = original(*arguments, **options)
        with patches.feature("colouring the GPU's boxes"):
            extend_data(data)
        return data

    def plot_figure(original: Wrapper, /, *arguments: Any, **options: Any) -> Any:
        figure, source = original(*arguments, **options)
        with patches.feature("naming the GPU's boxes"):
            extend_figure(figure, source)
        return figure, source

    patches.wrap(profile, "plot_data", plot_data)
    patches.wrap(profile, "plot_figure", plot_figure)

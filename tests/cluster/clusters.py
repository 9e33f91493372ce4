"""Reading what Dask shows."""

import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

import cuflame.dask

ROOT = "[GPU] device time (overlaps host time)"
INTERVAL_S = 0.01
LOCAL = {
    "n_workers": 1,
    "threads_per_worker": 2,
    "host": "127.0.0.1",
    "scheduler_port": 0,
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


def register(client, **options):
    client.register_plugin(cuflame.dask.GPUProfiler(**options))
    return client


def post(client, delta):
    assert client.sync(client.scheduler.cuflame_delta, body=delta, skew=0)[0] == 204


def leaves(node, path=()):
    """Seconds by the names on the way to each leaf, having checked that no child is wider than its parent."""
    if not node["children"]:
        return {path: node["count"] * INTERVAL_S}
    assert sum(child["count"] for child in node["children"].values()) == pytest.approx(node["count"])
    found = {}
    for child in node["children"].values():
        for stack, seconds in leaves(child, (*path, child["description"]["name"])).items():
            found[stack] = found.get(stack, 0) + seconds
    return found


def gpu_stacks(tree):
    return leaves(tree["children"][ROOT]) if ROOT in tree["children"] else {}


def shown(client, **query):
    """Each (task, kernel) in Dask's profile."""
    return {(stack[0], stack[-1].removeprefix("[GPU] ")) for stack in gpu_stacks(client.profile(**query))}


def kernels(client, **query):
    return {row.name: row.calls for row in cuflame.dask.collect(client, **query).summary().kernels}


def metrics(client_or_link, name, **labels):
    """The sum of the scheduler's samples that have these labels. This asks no worker for anything."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    link = getattr(client_or_link, "dashboard_link", client_or_link)
    with direct.open(link.replace("/status", "/metrics")) as response:
        families = text_string_to_metric_families(response.read().decode())
    samples = [
        sample for family in families for sample in family.samples if sample.name == f"cuflame_{name}_total"
    ]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def fine_metrics(client, unit):
    """What the Fine Performance Metrics page draws, by prefix and activity."""
    from distributed.dashboard.components.scheduler import FinePerformanceMetrics

    page = FinePerformanceMetrics(client.cluster.scheduler)
    page.update()
    assert unit in page.unit_selector.options
    page.unit_selector.value = unit
    page.update()
    data = page.task_exec_by_prefix_src.data
    return {
        (prefix, activity): value
        for activity in page.visible_activities
        for prefix, value in zip(data["__functions"], data.get(activity, ()))
        if value and activity.startswith("gpu-")
    }


def assert_all_agree(client):
    """Every place shows the workers' own totals. Returns those, as operations and nanoseconds."""
    statuses = cuflame.dask.status(client).values()
    assert [(each.reason, each.warnings, each.undelivered) for each in statuses] == [(None, (), 0)] * len(
        statuses
    )
    operations, ns = sum(each.operations for each in statuses), sum(each.gpu_ns for each in statuses)
    summary = cuflame.dask.collect(client).summary()
    totals = summary.totals
    assert (totals.kernels + totals.copies + totals.memsets, totals.gpu_ns) == (operations, ns)
    assert (totals.unattributed, totals.dropped, totals.other) == (0, 0, 0)
    assert metrics(client, "gpu_operations") == operations
    seconds = pytest.approx(ns / 1e9, rel=1e-9)
    assert sum(gpu_stacks(client.profile()).values()) == seconds
    assert metrics(client, "gpu_seconds") == seconds
    assert sum(fine_metrics(client, "gpu-seconds").values()) == seconds
    return operations, ns

"""Each of cuflame's allocations fails in turn. The program is unharmed, and no work is lost unsaid."""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from harness import BUILD, LIBRARY, Recording, cuflame, execute, job_source
from receiver import Receiver
from twins import injected, scene

PYTHON = job_source("no_memory/python")


@dataclass
class Job:
    command: list
    operations: int
    variables: dict = field(default_factory=dict)
    pushes: bool = False


def run(stand_in, job, how="never", path=""):
    """Returns the shim's log: the paths of calls that allocated, or with `how` those that failed."""
    folder = Path(tempfile.mkdtemp(dir=stand_in.folder))
    log = folder.with_suffix(".log")
    variables = injected(folder) | job.variables | {"NVTX_INJECTION64_PATH": LIBRARY}
    variables |= {"LD_PRELOAD": BUILD / "programs/libhostile_allocator.so"}
    variables |= {"FAIL_LOG": log, "FAIL_HOW": how, "FAIL_PATH": path}
    with Receiver(listening=job.pushes) as receiver:
        variables |= {"CUFLAME_PUSH": receiver.url} if job.pushes else {}
        process = execute(job.command, env=stand_in.environment(**variables), status=None, timeout=60)
    try:
        check(job, Recording(folder, process), receiver)
    except AssertionError as error:
        where = execute(["addr2line", "-fipe", LIBRARY, *path.split()], input="").stdout
        raise AssertionError(f"failing {how} at\n{where}{process.stderr}") from error
    return log.read_text().splitlines() if log.exists() else []


def check(job, recording, receiver):
    process = recording.process
    assert (process.returncode, process.stdout) == (0, "done\n")
    assert process.stderr.splitlines() == recording.warnings
    if not list(recording.folder.glob("*.json")):
        assert recording.warnings
        return
    summary = recording.summary
    totals = summary["totals"]
    accounted = totals["kernels"] + totals["copies"] + totals["memsets"] + totals["dropped"]
    if list(recording.folder.glob("*.trace")):
        json.loads(cuflame("trace", recording.folder, "--json").stdout)
    if recording.warnings:
        assert accounted <= job.operations
        return
    assert accounted == job.operations
    assert [process["complete"] for process in summary["processes"]] == [True]
    (folded,) = recording.folder.glob("*.folded")
    assert folded.read_text() == cuflame("export", recording.folder).stdout
    if job.pushes:
        lost = sum(delta["losses"].get("no-memory", 0) for delta in receiver.deltas)
        assert receiver.total("count") + lost == job.operations


def jobs_of(stand_in):
    medley = scene("medley", "alone", 2)
    return [
        Job(medley, 32, {"CUFLAME_TRACE": 1, "CUFLAME_LABEL": "key=value"}),
        Job([sys.executable, "-S", stand_in.script(PYTHON)], 201),
        Job(medley, 32, pushes=True),
    ]


@pytest.mark.full
@pytest.mark.parametrize("how", ["once", "always", "from-then-on"])
def test_each_allocation_fails_in_turn(stand_in, how):
    tried = set()
    for job in jobs_of(stand_in):
        paths = set(run(stand_in, job)) - tried
        tried |= paths
        with ThreadPoolExecutor(4) as pool:
            logs = list(pool.map(lambda path, job=job: run(stand_in, job, how, path), paths))
        failed = sum(map(bool, logs))
        print(f"{failed} of {len(paths)} paths failed")
        assert failed > 0.8 * len(paths) > 0  # whether a few are taken is a matter of timing

"""Processes that no GPU ran, each with its latest heartbeat."""

import json
import tempfile
import time
from pathlib import Path

from harness import MS
from made_up import frame_of
from made_up_ranks import LAUNCH, write_ranks

SECOND = 1000 * MS
PERIOD_S = 60  # so that nothing falls silent while a test reads it
SYNCHRONISE = ("call", "cuStreamSynchronize", "", 0)
ALL_REDUCE = "/site-packages/torch/distributed/distributed_c10d.py:all_reduce:3075"


def beat(*stack, quiet_s=20, running=None, **more):
    """The main thread has been at `stack` all along. `running` is the stack of an unfinished launch."""
    frames = [frame_of(frame) for frame in stack]
    quiet_ns = round(quiet_s * SECOND)
    thread = {"name": "python", "id": 1, "is_main": True, "calls_cuda": True, "stack": frames}
    launch = {"age_ns": quiet_ns, "queued": 0, "stack": [*map(frame_of, running or ())]}
    return {
        "mode": "recording",
        "period_ns": PERIOD_S * SECOND,
        "quiet_ns": quiet_ns,
        "step_ns": 100 * MS,
        "usual_pause_ns": 0,
        "busy_percent": 0,
        "used_bytes": 0,
        "labels": {},
        "threads": [thread | {"call_ns": quiet_ns * (frames[-1][0] == "call")}],
        "launches": [launch] if running else [],
    } | more


def behind(name, line=3, **more):
    """It waits at the line after the one that launched that kernel."""
    running = [f"job.py:step:{line}", LAUNCH, name]
    return beat(f"job.py:step:{line + 1}", SYNCHRONISE, running=running, **more)


def job_now(name, processes, beats, command="job.py", host="host", ago_s=0):
    """A profile of made_up_ranks.py's processes, which ends now. For a beat, "ended" and "silent" will do."""
    with tempfile.TemporaryDirectory() as folder:
        profile = json.loads(write_ranks(Path(folder, "job"), processes).read_text())
    strings = profile["strings"]
    for labels in profile["label_sets"]:
        strings.append(f"{name}-{strings[labels[1]]}")
        labels[1] = len(strings) - 1
    for row, process, latest in zip(profile["processes"], processes, beats):
        row |= {"id": f"{name}-{row['id']}", "run": name, "command": command, "host": host}
        row["complete"] = latest == "ended"
        if latest == "silent":
            latest = beat("job.py:step:1", quiet_s=0, period_ns=SECOND)
            row["end_ns"] -= 20 * SECOND
        if latest != "ended":
            row["heartbeat"] = latest | {"time_ns": row["end_ns"], "labels": process.labels}
    length_s = max(process.seconds.stop for process in processes)
    return profile | {"base_s": int(time.time()) - ago_s - length_s}

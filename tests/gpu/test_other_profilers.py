"""The real torch.profiler, JAX's profiler, Proton and NVIDIA's tools beside cuflame."""

import json
import sys

import pytest
from harness import CUFLAME, MS, TESTS, cuflame, execute, job_source, need, need_program

pytestmark = pytest.mark.gpu

JOBS = TESTS / "gpu/programs/profilers.py"


def record(gpu, job, **variables):
    recording = gpu.record(
        sys.executable, JOBS, job, gpu.folder, XLA_PYTHON_CLIENT_PREALLOCATE="false", **variables
    )
    print(recording.process.stdout, recording.process.stderr)
    return recording, json.loads(recording.process.stdout.splitlines()[-1])


def assert_saw(summary, counts):
    rows = [row for row in summary["kernels"] if row["name"] in ("ours", "theirs", "node")]
    assert {row["name"]: row["calls"] for row in rows} == counts
    assert sum(row["total_ns"] for row in rows) == pytest.approx(sum(counts.values()) * MS, rel=0.02)
    assert summary["paused_ns"] > 14 * MS


@pytest.mark.parametrize(
    ("job", "variables", "turns", "ours"),
    [
        ("torch_plain", {}, 3, {"ours": 40, "node": 16}),
        ("torch_plain", {"TEARDOWN_CUPTI": 1}, 3, {"ours": 40, "node": 16}),
        ("torch_first", {}, 1, {"ours": 10}),
        ("torch_scheduled", {}, 3, {"ours": 42}),
        ("jax_plain", {}, 3, {"ours": 40, "node": 16}),
        ("proton", {}, 3, {"ours": 40, "node": 16}),
    ],
    ids=["torch", "torch that shuts CUPTI down", "torch first", "torch's schedule", "jax", "proton"],
)
def test_each_sees_all_of_its_own_time(gpu, job, variables, turns, ours):
    need(job.split("_")[0].replace("proton", "triton"))
    recording, seen = record(gpu, job, **variables)
    assert seen == [pytest.approx([1] * 14, rel=0.03)] * turns
    assert_saw(recording.summary, ours)
    assert recording.warnings == []
    recording.assert_nothing_lost()


def test_other_threads_may_launch_and_replay_meanwhile(gpu):
    need("torch")
    recording, seen = record(gpu, "torch_among_threads")
    assert [len(turn) for turn in seen] == [14] * 60
    assert_saw(recording.summary, {"ours": 600})
    assert recording.warnings == []


@pytest.mark.parametrize("outside", [True, False], ids=["around cuflame", "within cuflame"])
@pytest.mark.parametrize(
    ("tool", "name"),
    [
        (["nsys", "profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none"], "Nsight Systems"),
        (["ncu", "--target-processes=all", "--launch-skip=1000000"], "Nsight Compute"),
        (["compute-sanitizer", "--target-processes=all"], "compute-sanitizer"),
    ],
    ids=["nsys", "ncu", "compute-sanitizer"],
)
def test_it_stands_down_for_nvidias_tools(gpu, tool, name, outside):
    need_program(tool[0])
    ours = [CUFLAME, "run", "-o", gpu.folder / "out", "--"]
    job = [sys.executable, gpu.script("gpu.attach(); gpu.spin(1); gpu.synchronise(); print('job done')")]
    alone, both = (
        execute(command, env=gpu.environment(), cwd=gpu.folder, status=None)
        for command in ([*tool, *job], [*tool, *ours, *job] if outside else [*ours, *tool, *job])
    )
    print(both.stdout, both.stderr)
    (line,) = [line for line in (both.stdout + both.stderr).splitlines() if line.startswith("cuflame:")]
    assert name in line
    assert ("job done" in both.stdout, both.returncode) == (True, alone.returncode)
    assert not list(gpu.folder.glob("out/*.json"))


def test_torchs_own_stacks_open(gpu):
    need("torch")
    path = gpu.folder / "stacks.txt"
    gpu.run_python(job_source("other_profilers/torch_stacks", path=str(path)))
    print(path.read_text())
    total = sum(float(line.split()[-1]) for line in path.read_text().splitlines())
    summary = json.loads(cuflame("summary", path, "--json").stdout)
    assert summary["totals"]["folded"] == pytest.approx(total)
    assert total > 0

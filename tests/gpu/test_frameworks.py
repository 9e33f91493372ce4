"""Real frameworks on a real GPU, against the bare client."""

import re
import shutil
import sys

import pytest
from harness import MS, TESTS, cuflame, draw, execute, frame_at, need, under

pytestmark = pytest.mark.gpu

JOBS = TESTS / "gpu/programs/frameworks.py"


@pytest.fixture(scope="module")
def runtime_api(tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    program = tmp_path_factory.mktemp("nvcc") / "runtime_api"
    execute(["nvcc", "-O2", "-arch=native", TESTS / "gpu/programs/runtime_api.cu", "-o", program])
    return program


@pytest.mark.parametrize("arguments", [[], ["reset"]], ids=["plain", "device-reset"])
def test_runtime_api(gpu, runtime_api, arguments):
    recording, _ = gpu.assert_equals_bare_client(runtime_api, *arguments)
    stacks = recording.stacks()
    assert under(stacks, "main", "launch_kernels", "[GPU] spin") == pytest.approx(100 * MS, rel=0.02)
    assert under(
        stacks, "replay_graph", "cudaGraphLaunch", "[captured at]", "cudaLaunchKernel", "[GPU] spin"
    ) == pytest.approx(20 * MS, rel=0.02)
    calls = {row["name"]: row["calls"] for row in recording.summary["call_sites"]}
    assert calls["cudaLaunchKernel at launch_kernels"] == 100
    assert calls["cudaMemcpy2D (pageable) at move_data"] == 1
    assert {row["name"] for row in recording.summary["lines"]} == {
        "launch_kernels",
        "move_data",
        "replay_graph",
        "sort_numbers",
    }


@pytest.mark.parametrize(
    ("package", "job", "function", "line"),
    [
        ("torch", "torch_eager", "train", "# forward"),
        ("torch", "torch_compile", "train", "# forward"),
        ("torch", "torch_graphs", "torch_graphs", "graph.replay()"),
        ("cupy", "cupy_job", "cupy_job", "matrix @ matrix"),
        ("jax", "jax_job", "jax_job", "block_until_ready"),
        ("numba", "numba_job", "numba_job", "double[4096"),
    ],
)
def test_framework(gpu, package, job, function, line):
    need(package)
    variables = {
        "JAX_COMPILATION_CACHE_DIR": gpu.folder / "jax-cache",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0,
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    command = [sys.executable, JOBS, job]
    execute(command, env=gpu.environment(**variables))  # fills the caches: autotuning changes the counts
    recording, _ = gpu.assert_equals_bare_client(*command, **variables)
    assert under(recording.stacks("--metric", "count"), frame_at(JOBS, function, line)) >= 10


def test_a_transformer_is_recognisable_in_flamegraph_pl(gpu):
    need("torch")
    recording = gpu.record(sys.executable, TESTS / "bench/workloads/torch_jobs.py", "--seconds", "0.5")
    recording.assert_nothing_lost()
    assert 100_000 < (recording.folder / "report.html").stat().st_size < 2_000_000
    totals = recording.totals
    for frames in ("all", "native", "python", "default"):
        picture = draw(cuflame("export", recording.folder, "--frames", frames).stdout)
        drawn = int(re.search(r"<title>all \(([\d,]+) ns", picture)[1].replace(",", ""))
        assert drawn == totals["kernel_ns"] + totals["copy_ns"] + totals["memset_ns"]
    for landmark in ("torch_jobs.py:step", "_sa_block:", "Linear.forward:", "AddmmBackward0"):
        assert landmark in picture
    assert "_PyEval" not in picture
    backward = {stack: ns for stack, ns in recording.stacks().items() if "autograd backward" in stack}
    line = frame_at(TESTS / "bench/workloads/torch_jobs.py", "step", ".backward()")
    assert under(backward, line) == sum(backward.values()) > 0


def test_a_data_loaders_workers_change_nothing(gpu):
    need("torch")
    recording = gpu.record(sys.executable, JOBS, "torch_loader")
    assert recording.process.stdout == f"{[6.0 * sum(range(first, 256, 4)) for first in range(4)]}\n"
    assert (recording.totals["kernels"], recording.totals["copies"]) == (1 + 2 * 48, 48 + 1)
    assert (len(recording.summary["processes"]), recording.warnings) == (1, [])
    recording.assert_nothing_lost()


def test_doctor_is_content():
    assert "cuflame can record here" in cuflame("doctor").stdout

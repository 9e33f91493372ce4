"""Operation counts, hardware counters and the findings about slow kernels, against independent measures."""

import csv
import statistics
import sys

import pytest
from harness import MS, TESTS, execute, frame_at, keep, need, need_program

pytestmark = pytest.mark.gpu
PROGRAMS, LLAMA = TESTS / "gpu/programs", TESTS / "gpu/jobs/llama_loop.py"
TENSOR_ACTIVITY = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"
OPERATORS = ["linear", "fp32", "batched", "convolution", "flash", "efficient", "cudnn"]


@pytest.mark.parametrize(
    "case", [*OPERATORS, "linear-graph", "convolution-graph", "flash-graph", "cupy", "jax"]
)
def test_operation_counts_are_those_of_pytorchs_counter_or_of_the_sizes(gpu, case):
    need(case if case in ("cupy", "jax") else "torch")
    # XLA's own kernels have no count, and its trials would have.
    flags = "--xla_gpu_enable_triton_gemm=false --xla_gpu_autotune_level=0"
    recording = gpu.record(sys.executable, PROGRAMS / "products.py", case, XLA_FLAGS=flags)
    assert recording.totals["flops"] == int(recording.process.stdout)
    assert 0 < recording.totals["peak_ns"] < recording.totals["counted_ns"]
    assert recording.warnings == []


def run_llama(gpu, *fixes):
    recording = gpu.record(sys.executable, LLAMA, "--fix", *fixes)
    keep(recording, "-".join(["llama", *fixes]))
    return recording.summary["findings"], float(recording.process.stdout.split()[0]) * MS


@pytest.mark.parametrize(
    ("kind", "before", "fix"),
    [("tensor-cores", [], "fp32"), ("alignment", ["fp32", "tokeniser", "item"], "vocabulary")],
)
def test_the_first_finding_is_worth_what_its_fix_saves(gpu, kind, before, fix):
    need("transformers")
    (first, *_), slow_ns = run_llama(gpu, *before)
    left, fast_ns = run_llama(gpu, *before, fix)
    print(f"at stake {first['stake_per_step_ns'] / MS:.1f} ms; saved {(slow_ns - fast_ns) / MS:.1f} ms")
    assert first["kind"] == kind
    assert first["stake_per_step_ns"] == pytest.approx(slow_ns - fast_ns, rel=0.3)
    assert kind not in [finding["kind"] for finding in left]
    if kind == "alignment":
        assert ("32001" in first["advice"], left) == (True, [])


def test_counters_agree_with_known_traffic_and_with_nsight_compute(gpu):
    need("torch")
    script = PROGRAMS / "known_traffic.py"
    recording = gpu.record(sys.executable, script, 8, options=["--counters"])
    keep(recording, "counters")
    assert recording.warnings == []
    lines = {row["name"]: row for row in recording.summary["lines"]}
    streams, half, full = (
        lines[frame_at(script, "<module>", f"# {mark}")] for mark in ("streams", "bf16", "fp32")
    )
    print(streams, half, full, sep="\n")
    assert streams["dram_bytes"] / streams["calls"] == pytest.approx(2 * 2**30, rel=0.05)
    command = [need_program("ncu"), "--csv", "--clock-control", "none", "--metrics", TENSOR_ACTIVITY]
    table = execute([*command, "--kernel-name", "regex:gemm|nvjet|Kernel2", sys.executable, script, 0]).stdout
    rows = csv.DictReader(line for line in table.splitlines() if line.startswith('"'))
    theirs = [float(row["Metric Value"]) / 100 for row in rows]
    print("Nsight Compute:", theirs)
    assert half["tensor_active"] == pytest.approx(statistics.median(theirs[::2]), abs=0.05)
    assert full["tensor_active"] == pytest.approx(statistics.median(theirs[1::2]), abs=0.05)


def test_small_grids_and_spills_are_flagged(gpu):
    need("cupy")
    kernels = gpu.record(sys.executable, PROGRAMS / "flagged.py").summary["kernels"]
    flags = {row["name"]: ("underfilled_ns" in row, "local_memory_ns" in row) for row in kernels}
    assert [flags[name] for name in ("few_blocks", "spills", "neither")] == [
        (True, False),
        (False, True),
        (False, False),
    ]

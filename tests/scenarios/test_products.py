"""Shapes and operation counts, through a stand-in cuBLAS and the real PyTorch on the CPU."""

import json
import re

import pytest
from harness import MS, cuflame, job_source

# Peaks of 409.6 TFLOP/s in bf16, and 25.6 in fp32.
SPECS = {"FAKE_CUDA_MULTIPROCESSORS": "100"}
SIMT = "cutlass_80_simt_sgemm_128x256_8x4_nt_align1"


def by_name(summary, table, field):
    return {row["name"]: row[field] for row in summary[table] if field in row}


def test_each_product_counts_once_at_its_line_also_in_a_graph(stand_in):
    recording = stand_in.record_python(job_source("efficiency/shapes"), **SPECS)
    summary = recording.summary
    assert by_name(summary, "shapes", "flops") == {
        "matmul fp32 100x200x300": 5 * 2 * 100 * 200 * 300,
        "matmul fp64 3000000000x2x1": 5 * 2 * 3_000_000_000 * 2,
        "matmul fp16 10x20x30": 5 * 2 * 10 * 20 * 30,
        "matmul fp16 40x50x60": 5 * 2 * 40 * 50 * 60,
        "matmul bf16 3x8x16x32": 5 * 2 * 3 * 8 * 16 * 32,
    }
    kernels = by_name(summary, "kernels", "flops")
    assert kernels[SIMT] == 5 * 2 * 100 * 200 * 300
    assert kernels["one_gemm"] + kernels["other_gemm"] == 5 * 2 * 40 * 50 * 60
    assert kernels["one_gemm"] > kernels["other_gemm"]
    assert not {"prepare", "splitKreduce_kernel", "scale", "after"} & set(kernels)
    assert summary["totals"]["counted_ns"] == 5 * 12 * MS
    assert summary["totals"]["kernels"] == 5 * 10
    assert all(stack[-1].startswith("[GPU] ") for stack in recording.stacks("--frames", "all"))
    assert "blas" in summary["processes"][0]["hooks"].split(",")
    assert recording.warnings == []
    recording.assert_nothing_lost()


def test_under_a_budget_the_count_stays_with_the_kernel_that_multiplies(stand_in):
    summary = stand_in.record_python(job_source("efficiency/with_helper"), options=["--budget", "1"]).summary
    assert summary["estimated"]
    rows = {row["name"]: row for row in summary["kernels"]}
    assert rows[SIMT]["flops"] / rows[SIMT]["calls"] == pytest.approx(2e9, rel=0.001)
    assert rows[SIMT]["calls"] == pytest.approx(12_000, rel=0.25)
    assert rows["nchwToNhwcKernel"].get("flops", 0) < rows[SIMT]["flops"] / 50
    assert rows["late_gemm"]["flops"] == rows["late_gemm"]["calls"] * 2000


def test_a_product_in_a_graphs_loop_counts_at_each_turn(stand_in):
    assert stand_in.record_python(job_source("efficiency/in_a_loop")).summary["totals"]["flops"] == 50 * 2000


def test_the_hook_can_be_switched_off(stand_in):
    summary = stand_in.record_python(job_source("efficiency/shapes"), CUFLAME_HOOKS="-blas").summary
    assert (summary["shapes"], summary["totals"]["kernels"]) == ([], 50)


def test_sizes_that_keep_changing_keep_their_count_in_a_few_rows(stand_in):
    summary = stand_in.record_python(job_source("efficiency/many_sizes")).summary
    assert summary["totals"]["flops"] == 2 * 64 * 64 * sum(range(3001))
    assert len(summary["shapes"]) == 9
    assert by_name(summary, "shapes", "calls")["matmul fp32 of other sizes"] == 3000 - 8
    assert "peak_ns" not in summary["totals"], "this GPU does not say how large it is"


def test_counts_too_large_for_their_unit_still_merge(stand_in, tmp_path):
    recording = stand_in.record_python(job_source("efficiency/many_sizes"))
    (path,) = recording.folder.glob("*.json")
    profile = json.loads(path.read_text())
    values = profile["metrics"]["product-gflop"]["value"]
    profile["metrics"]["product-gflop"]["value"] = [value * (2**62 // sum(values)) for value in values]
    copies = [tmp_path / f"{number}.json" for number in range(5)]
    for number, copy in enumerate(copies):
        copy.write_text(json.dumps(profile).replace(profile["processes"][0]["id"], str(number)))
    totals = json.loads(cuflame("summary", *copies, "--json").stdout)["totals"]
    assert totals["flops"] == pytest.approx(5 * 2**62, rel=1e-7)
    assert totals["kernels"] == 5 * 3000


def train(stand_in, kind):
    return stand_in.record_python(job_source("efficiency/training", kind=kind), **SPECS)


def test_fp32_products_are_found_with_their_rate_and_the_peak(stand_in):
    recording = train(stand_in, "fp32")
    (finding,) = recording.summary["findings"]
    assert finding["kind"] == "tensor-cores"
    # Its operands are 260 MB, and a good kernel reaches 60% of the bandwidth.
    assert finding["stake_ns"] / finding["count"] == pytest.approx((4 - 0.26 / 0.6) * MS, rel=0.01)
    assert "reach 16.0 TFLOP/s; this GPU's peak is 410 in half precision" in finding["evidence"]
    text = cuflame("summary", recording.folder, "--all").stdout
    assert re.search(r"16\.0 +63% fp32 +matmul fp32 32001x1000x1000\n", text), text
    assert re.search(r"275 +67% +matmul bf16 16384x8192x4096\n", text), text
    assert "Counted products take 100% of the GPU time." in " ".join(text.split())
    part = " ".join(cuflame("summary", recording.folder, "--match", "simt").stdout.split())
    assert "While it runs, this work reaches 16.0 TFLOP/s, 63% of the GPU's fp32 peak." in part
    assert finding["title"] in part
    assert (
        "product-gflop" in cuflame("export", recording.folder, "--metric", "product-gflop", status=2).stderr
    )


def test_an_odd_size_is_named_with_what_to_pad_it_to(stand_in):
    (finding,) = train(stand_in, "odd").summary["findings"]
    assert (finding["kind"], finding["advice"]) == (
        "alignment",
        "Pad 32001 to 32008, or better to 32064, a multiple of 64.",
    )


@pytest.mark.parametrize("kind", ["healthy", "fp64", "fp16", "skinny"])
def test_no_finding_for_a_product_that_is_not_in_fp32_or_would_gain_nothing(stand_in, kind):
    assert train(stand_in, kind).summary["findings"] == []


def test_small_grids_and_spills_are_flagged(stand_in):
    recording = stand_in.record_python(job_source("efficiency/flags"), **SPECS)
    assert by_name(recording.summary, "kernels", "underfilled_ns") == {"few_blocks": MS}
    assert by_name(recording.summary, "kernels", "local_memory_ns") == {"spilling": MS}
    assert "few_blocks has too few blocks to fill the GPU." in recording.process.stderr
    assert "spilling spills registers" in recording.process.stderr


def test_convolutions_and_attention_count_as_pytorch_counts_them(stand_in, torch):
    result = stand_in.run_python(job_source("efficiency/operators"), torch)
    assert json.loads(result.stdout) == [
        "convolution fp32 252x5x18",
        "convolution-backward fp32 252x5x18",
        "attention fp32 6x40x24x16",
        "attention-backward fp32 6x40x24x16",
    ]
    assert "cuflame:" not in result.stderr

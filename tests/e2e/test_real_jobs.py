"""The answer for the jobs of tests/gpu/jobs, from their recordings on an H200.

Each figure to compare with is what the job itself printed in that run.
"""

import gzip
import json
import re

import pytest
from harness import DEMO, MODULES, MS, REAL_JOBS, ROOT, TESTS, TRAINING, clean_environment, cuflame, frame_at

JOBS = TESTS / "gpu/jobs"
# Steps after warming up, and ms a step. The first picture and the first text come from another line.
MEASURED = {
    "llama": (25, 172.47),
    "llama-fixed": (25, 92.11),
    "llama-pause": (25, 66.95),
    "llama-compile": (25, 44.69),
    "lightning": (30, 123.51),
    "lightning-fixed": (30, 60.89),
    "lightning-old": (30, 121.95),
    "flax": (200, 12.35),
    "flax-warm": (200, 8.14),
    "generate": (256, 8.56),
    "generate-graphs": (256, 2.93),
    "timm": (50, 80.79),
    "timm-fixed": (50, 30.75),
    "train": (30, 431.23),
    "train-fixed": (30, 126.13),
    "diffusion-fixed": (90, 27.72),
    "kmeans": (60, 64.22),
    "kmeans-fixed": (60, 20.76),
}


# Under --budget 1, side by side on an H100: the steps, and their mean.
ESTIMATED = {"generate-budget": (1152, 14.85), "flax-budget": (900, 18.92), "lightning-budget": (60, 160.76)}


def path_of(name):
    return TRAINING if name == "train" else REAL_JOBS / f"{name}.json.gz"


def summary_of(name, *options):
    return json.loads(cuflame("summary", path_of(name), "--json", *options).stdout)


def phases_of(summary):
    return {phase["kind"]: phase for phase in summary["phases"]}


@pytest.mark.parametrize("name", ESTIMATED)
@pytest.mark.parametrize("width_ms", [0, 4000, 8000, 16000, 64000])
def test_steps_are_found_among_estimates_however_coarse_their_history(name, width_ms, tmp_path):
    profile = json.loads(gzip.decompress(path_of(name).read_bytes()))
    buckets = profile["buckets"]
    for at, width in enumerate(buckets["width_ms"]):
        if 0 < width < width_ms:
            buckets["start_ms"][at] -= (profile["base_s"] * 1000 + buckets["start_ms"][at]) % width_ms
            buckets["width_ms"][at] = width_ms
    (tmp_path / "p.json").write_text(json.dumps(profile))
    steps = json.loads(cuflame("summary", tmp_path / "p.json", "--json").stdout)["steps"]
    count, ms = ESTIMATED[name]
    assert steps["count"] == pytest.approx(count, rel=0.02)
    assert steps["median_ns"] == pytest.approx(ms * MS, abs=steps["margin_ns"])
    assert steps["median_ns"] == pytest.approx(ms * MS, rel={16000: 0.2, 64000: 0.3}.get(width_ms, 0.12))


def test_estimated_steps_show_their_margin():
    assert "About 899 steps of 20.2 ms ±11%." in cuflame("summary", path_of("flax-budget")).stdout


@pytest.mark.parametrize(("limit", "status"), [(10, 2), (20, 0)])
def test_a_guard_allows_for_the_error_of_estimated_steps(limit, status):
    profile = path_of("flax-budget")
    cuflame("diff", profile, profile, "--per-step", "--fail-above", limit, status=status)


def test_a_graph_that_a_framework_captured_counts_where_it_is_replayed():
    lines = summary_of("generate-graphs", "--phase", "steady")["lines"]
    assert [row["name"] for row in lines] == ["generate.py:main:38"]
    assert summary_of("flax-budget", "--phase", "steady")["lines"][0]["name"].startswith(
        "flax_train.py:Block."
    )


def test_a_launch_bound_finding_counts_no_kernel_of_a_graph():
    (finding,) = summary_of("generate-graphs")["findings"]
    launched = summary_of("generate-graphs", "--phase", "steady", "--exclude", "GraphLaunch")["totals"][
        "kernels"
    ]
    assert 0.9 * launched < finding["count"] <= launched


def test_a_launch_bound_finding_leaves_out_what_recording_adds():
    (finding,) = (each for each in summary_of("generate")["findings"] if each["kind"] == "launch-bound")
    assert re.search(r"That is without the [\d.]+ us that recording adds", finding["evidence"])
    gaps = [
        row for row in summary_of("generate", "--phase", "steady")["gaps"] if "launch gaps" in row["name"]
    ]
    assert 0.8 < finding["stake_ns"] / sum(row["total_ns"] for row in gaps) < 0.96


@pytest.mark.parametrize("name", ESTIMATED)
def test_busy_and_idle_time_add_up_among_estimates_too(name):
    summary = summary_of(name)
    recorded_ns = summary["processes"][0]["recorded_ns"]
    assert sum(phase["total_ns"] for phase in summary["phases"]) == pytest.approx(recorded_ns, rel=0.01)


def test_estimates_give_no_all_clear():
    text = " ".join(cuflame("summary", path_of("flax-budget"), "--from", 30).stdout.split())
    assert "no single cause wastes" not in text
    assert "surely wastes 10%" in text or "1. Kernels are too small" in text


def test_too_few_draws_give_no_steps():
    assert summary_of("generate-budget", "--from", 10, "--to", 11)["steps"] is None


@pytest.mark.parametrize("name", MEASURED)
def test_the_steps_are_the_jobs_own(name):
    count, ms = MEASURED[name]
    summary = summary_of(name)
    assert count * 0.98 <= summary["steps"]["count"] <= count
    assert summary["steps"]["median_ns"] == pytest.approx(ms * MS, rel=0.05)
    (gpu,) = summary["gpus"]
    assert sum(phase["total_ns"] for phase in summary["phases"]) == gpu["busy_ns"] + gpu["idle_ns"]
    assert sum(phase["gpu_ns"] for phase in summary["phases"]) == sum(
        row["total_ns"] for row in summary["lines"]
    )


@pytest.mark.parametrize(
    ("name", "script", "function", "text", "saved_ms"),
    [
        ("llama", JOBS / "llama_loop.py", "tokenise", "# planted: tokeniser", 172.47 - 92.11),
        (
            "lightning",
            JOBS / "lightning_lora.py",
            "Documents.__getitem__",
            "# planted: dataset",
            123.51 - 60.89,
        ),
        # Both without a profiler.
        ("flax", JOBS / "flax_train.py", "<genexpr>", "sum(jnp.sum(part", 6.95 - 3.89),
        ("flax-warm", JOBS / "flax_train.py", "<genexpr>", "sum(jnp.sum(part", 6.95 - 3.89),
        ("timm", JOBS / "timm_resnet.py", "main", "# planted", 80.79 - 30.75),
        ("diffusion", JOBS / "diffusion.py", "preview", "# planted", 119.62 - 27.72),
        ("kmeans", JOBS / "kmeans.py", "KMeans.count", "# planted", 64.22 - 20.76),
        ("train", ROOT / "examples/train.py", "encode", "return [WORDS", 431.23 - 126.13),
    ],
)
def test_the_first_finding_names_the_planted_line_and_what_fixing_it_saves(
    name, script, function, text, saved_ms
):
    first, *others = summary_of(name)["findings"]
    assert first["name"] == frame_at(script, function, text)
    assert first["stake_per_step_ns"] == pytest.approx(saved_ms * MS, rel=0.3)
    # These have a second cause: dispatching the step, the vocabulary's size, and products in fp32.
    second = {"llama": ["alignment"], "kmeans": ["tensor-cores"]}.get(name, [])
    assert [finding["kind"] for finding in others] == second or name.startswith("flax")


# The job's own times, without a profiler: 516 ms a step, 169 without fp32, 89 without the tokeniser too, and
# 67 without the vocabulary and .item() as well.
@pytest.mark.parametrize(
    ("name", "kind", "saved_ms"),
    [("llama-modules", "tensor-cores", 516 - 169), ("llama-fixed", "alignment", 89 - 67)],
)
def test_kernels_names_alone_show_slow_products(name, kind, saved_ms):
    first = summary_of(name)["findings"][0]
    assert (first["kind"], first["name"]) == (
        kind,
        frame_at(JOBS / "llama_loop.py", "main", "loss = forward("),
    )
    assert first["stake_per_step_ns"] == pytest.approx(saved_ms * MS, rel=0.3)


def test_kernels_keep_their_precision_and_alignment_on_a_narrow_terminal():
    text = cuflame("summary", path_of("llama-modules"), env=clean_environment(COLUMNS="60")).stdout
    assert "sm80*gemm_f32f32*tn*ffma_aligna4_alignc4*\n" in text
    assert "Kernel2" not in text
    assert "cutlass_80_simt_sgemm_128x256_8x4_nt_align1\n" in text
    kernels = summary_of("timm")["kernels"]
    wrapped = [row for row in kernels if row["name"].startswith("ImplicitGemmConvolution<bf16, #")]
    assert len({row["full_name"] for row in wrapped}) == len(wrapped) > 0


@pytest.mark.parametrize(
    "name",
    [
        "llama-pause",
        "llama-compile",
        "timm-fixed",
        "train-fixed",
        "diffusion-fixed",
    ],
)
def test_a_healthy_job_has_no_finding(name):
    assert summary_of(name)["findings"] == []


def test_a_pause_is_set_aside_and_named():
    assert phases_of(summary_of("llama-pause"))["pause"]["total_ns"] == pytest.approx(2000 * MS, rel=0.05)
    line = frame_at(JOBS / "llama_loop.py", "main", "time.sleep")
    assert f"one pause of 1.96 s (at {line})" in cuflame("summary", path_of("llama-pause")).stdout


@pytest.mark.parametrize("name", ["flax", "llama-compile", "timm", "generate-graphs"])
def test_compilation_and_autotuning_are_set_aside(name):
    whole, steady = summary_of(name), summary_of(name, "--phase", "steady")
    phases = phases_of(whole)
    assert phases["compilation"]["total_ns"] > phases["steady"]["total_ns"]
    assert sum(row["total_ns"] for row in steady["lines"]) == phases["steady"]["gpu_ns"]
    assert "recompilation" not in [finding["kind"] for finding in whole["findings"]]
    folded = cuflame("export", path_of(name), "--phase", "steady", "--frames", "all").stdout
    assert sum(int(line.rpartition(" ")[2]) for line in folded.splitlines()) == phases["steady"]["gpu_ns"]
    assert not any(
        word in folded
        for word in ("xla::Autotun", "autotune_to_one_config", "time_sorted_plan", "convert_frame.py")
    )


@pytest.mark.parametrize("name", ["generate", "generate-graphs"])
def test_loading_a_model_and_warming_it_up_are_set_aside(name):
    folded = cuflame("export", path_of(name), "--phase", "steady", "--metric", "idle").stdout
    lines = {stack.split(";")[1] for stack in folded.splitlines() if stack.startswith("generate.py")}
    assert lines == {frame_at(JOBS / "generate.py", "main", ".tolist()")}


def test_compilation_that_recurs_is_a_finding():
    (finding,) = summary_of("lengths")["findings"]
    assert (finding["kind"], finding["name"]) == (
        "recompilation",
        frame_at(JOBS / "jax_lengths.py", "main", "# planted"),
    )
    assert "jax.jit" in finding["advice"]


def test_advice_fits_the_job():
    def advice(name):
        return summary_of(name)["findings"][0]["advice"]

    assert "CUDA graph" in advice("generate")
    assert "graph" not in json.dumps(summary_of("generate-graphs")["findings"]).lower()
    assert "jax.jit" in advice("flax")
    assert "worker processes" in advice("lightning")
    assert "DataLoader workers" in summary_of("timm")["findings"][0]["title"]


def test_a_recording_without_samples_of_the_host_is_judged_as_far_as_it_can_be():
    (finding,) = summary_of("lightning-old")["findings"]
    assert (finding["kind"], finding["name"]) == ("starved", "apply_func.py:batch_to:104")
    assert finding["stake_per_step_ns"] == pytest.approx((121.95 - 60.89) * MS, rel=0.3)


def test_launch_gaps_that_are_spread_over_every_line_are_one_finding():
    (finding,) = json.loads(cuflame("summary", DEMO, "--json").stdout)["findings"]
    assert finding["kind"] == "launch-bound"


@pytest.mark.parametrize("columns", [60, 80, 160])
def test_the_summary_fits_one_screen(columns):
    for profile in [TRAINING, *REAL_JOBS.iterdir(), *(TESTS / "profiles").glob("*.json")]:
        text = cuflame("summary", profile, env=clean_environment(COLUMNS=columns)).stdout
        assert len(text.splitlines()) <= 40, profile
        assert "your code" in text


def test_diff_shows_a_step_and_guards_it():
    slow, fast = path_of("llama"), path_of("llama-fixed")
    assert cuflame("diff", slow, fast).stdout.startswith("A step: 173 ms before, 92.4 ms after")
    cuflame("diff", fast, slow, "--fail-above", 5)  # the GPU's time is the same
    failed = cuflame("diff", fast, slow, "--per-step", "--fail-above", 5, status=1)
    assert "The time of a step grew from 92.4 ms to 173 ms" in failed.stderr
    cuflame("diff", slow, fast, "--per-step", "--fail-above", 5)
    cuflame("diff", fast, slow, "--per-step", "--metric", "gpu-time", "--fail-above", 5)


def test_runs_of_different_lengths_compare_per_step(tmp_path):
    cuflame("export", path_of("llama"), "--to", "3.5s", "-o", tmp_path / "short.json")
    sides = [tmp_path / "short.json", path_of("llama"), "--metric", "gpu-time", "--fail-above", 10]
    cuflame("diff", *sides, status=1)
    cuflame("diff", *sides, "--per-step")
    cuflame("diff", *sides, "--to", "3.5s")


def test_per_step_needs_steps():
    refused = cuflame("diff", TESTS / "profiles/gpt-h100.json", DEMO, "--per-step", status=2)
    assert "no repeating step was found in" in refused.stderr


@pytest.mark.parametrize("metric", ["gpu-time", "idle"])
def test_a_baseline_without_classes_or_host_samples_still_matches(metric):
    folded = cuflame(
        "diff", path_of("lightning-old"), path_of("lightning"), "--format", "folded", "--metric", metric
    ).stdout
    counts = [[int(count) for count in line.split()[-2:]] for line in folded.splitlines() if ";" in line]
    assert sum(after for before, after in counts if before) > 0.9 * sum(after for _, after in counts)


def test_the_first_screen_names_the_layer_that_differs_and_counts_backward_at_its_line():
    text = " ".join(cuflame("summary", MODULES, env=clean_environment(COLUMNS=120)).stdout.split())
    assert "67% model.layers.5.mlp LlamaMLP, 5.9 times its siblings' median" in text
    assert "model.layers.*.mlp LlamaMLP, the other 7 of them" in text
    for name, job, function in (
        ("llama", "llama_loop", "main"),
        ("lightning", "lightning_lora", "Tuner.training_step"),
    ):
        summary = summary_of(f"{name}-modules", "--phase", "steady")
        top = summary["lines"][0]
        assert top["name"] == frame_at(JOBS / f"{job}.py", function, "labels=ids")
        assert top["backward_ns"] > 0.99 * summary["totals"]["backward_ns"] > top["total_ns"] / 2


def test_a_baseline_without_forward_lines_is_compared_at_the_call_of_backward():
    lines = cuflame("diff", path_of("lightning"), path_of("lightning-modules"), "--format", "folded").stdout
    assert "[forward at]" not in lines
    assert "LlamaMLP)" not in lines
    counts = [[int(count) for count in line.split()[-2:]] for line in lines.splitlines()]
    assert sum(after for before, after in counts if before) > 0.99 * sum(after for _, after in counts)

"""Forward lines, modules and compiled code's source, in real jobs."""

import json
import sys

import pytest
from harness import TESTS, cuflame, execute, frame_at, keep, need, under

pytestmark = pytest.mark.gpu
JOBS, PROGRAMS = TESTS / "gpu/jobs", TESTS / "gpu/programs"


def record(gpu, name, script, *arguments, **variables):
    recording = gpu.record(
        sys.executable, script, *arguments, TORCHINDUCTOR_CACHE_DIR=gpu.folder / "cache", **variables
    )
    keep(recording, name)
    assert recording.warnings == []
    recording.assert_nothing_lost()
    return recording


def share(stacks, test):
    part = sum(ns for stack, ns in stacks.items() if test(stack)) / under(stacks)
    print(f"{part:.2%} of {under(stacks)} ns")
    return part


@pytest.mark.parametrize("job", ["llama_loop", "lightning_lora"])
def test_the_backward_pass_has_its_forward_lines(gpu, job):
    need("lightning")
    recording = record(gpu, job, JOBS / f"{job}.py")
    backward = {stack: ns for stack, ns in recording.stacks().items() if "autograd backward" in stack}
    line = frame_at(JOBS / f"{job}.py", "", "labels=ids").rpartition(":")[2]

    def has_line(stack):
        after = stack[stack.index("[forward at]") :] if "[forward at]" in stack else ()
        return any(frame.startswith(job) and frame.endswith(f":{line}") for frame in after)

    assert share(backward, has_line) >= 0.95
    if job == "llama_loop":
        assert "  model.layers.5.mlp  " in recording.process.stderr
        layers = [row["name"] for row in recording.summary["modules"] if row["name"].count(".") > 2]
        assert layers[0] == "model.layers.5.mlp"


@pytest.mark.parametrize("job", ["llama_loop", "lightning_lora"])
def test_module_totals_agree_with_hooks_and_events(gpu, job):
    need("lightning")
    recording = record(gpu, f"timed-{job}", PROGRAMS / "timed_modules.py", JOBS / f"{job}.py")
    timed = json.loads(recording.process.stdout.splitlines()[-1])
    summary = json.loads(
        cuflame("summary", recording.folder, "--json", "--range", "timed", "--exclude", "spin_kernel").stdout
    )
    ours = {row["name"].split("base_model.model.")[-1]: row for row in summary["modules"]}
    # Events also count the gaps between queued kernels, of 1 to 2 us each.
    (queued,) = (row for row in recording.summary["gaps"] if row["name"] == "[queued, waiting]")
    gap_ns = queued["total_ns"] / queued["calls"]
    ratios = {
        name: (ours[name]["total_ns"] + gap_ns * ours[name]["calls"]) / ns for name, ns in timed.items()
    }
    print(
        {
            name: f"{ours[name]['total_ns'] / ns:.3f}, with gaps {ratios[name]:.3f}"
            for name, ns in timed.items()
        }
    )
    assert len(timed) == 17
    assert gap_ns < 2000
    assert ratios == pytest.approx(dict.fromkeys(timed, 1), abs=0.05)


@pytest.mark.parametrize(
    ("job", "options", "package"),
    [
        ("llama_loop", ["--compile"], "transformers"),
        ("generate", ["--graphs"], "transformers"),
        ("flax_train", [], "flax"),
    ],
)
def test_compiled_kernels_have_a_line_of_the_model(gpu, job, options, package):
    need(package)
    recording = record(gpu, job + "".join(options), JOBS / f"{job}.py", *options)

    def has_source(stack):
        starts = [i for i, frame in enumerate(stack) if frame in ("[compiled from]", "[forward at]")]
        return starts and any(
            frame.startswith(("modeling_llama.py:", "flax_train.py:")) for frame in stack[starts[-1] :]
        )

    stacks = recording.stacks("--phase", "steady")
    share(stacks, has_source)
    # Sampling runs outside the model, at lines of its own.
    compiled = (
        recording.stacks("--phase", "steady", "--match", "GraphLaunch") if job == "generate" else stacks
    )
    assert share(compiled, has_source) >= 0.9
    assert len(recording.summary["modules"]) > 15
    if job == "generate":  # a broken graph would lose the layers' paths
        assert "model.layers.0.mlp" in [row["name"] for row in recording.summary["modules"]]
        assert "torch_dynamo_resume" not in str(list(stacks))


def test_a_hundred_layers_fit_and_results_are_the_same(gpu):
    need("transformers")
    command = [PROGRAMS / "deep_model.py", "cuda", 20]
    variables = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
    plain = execute([sys.executable, *command], env=gpu.environment(**variables)).stdout.split()
    recording = record(gpu, "deep", *command, **variables)
    checksum, peak = recording.process.stdout.split()
    print(f"{(int(peak) - int(plain[1])) / 1e6:.1f} MB more")
    assert checksum == plain[0]
    assert sum(row["name"].endswith(".mlp") for row in recording.summary["modules"]) == 100
    assert under(recording.stacks(), "[truncated]") == 0


def test_nccls_bytes_count_at_their_lines(gpu):
    need("torch")
    script = PROGRAMS / "collectives.py"
    found = {row["name"]: row["bytes"] for row in record(gpu, "nccl", script).summary["collectives"]}
    wanted = {
        "all-reduce": 12_000,
        "broadcast": 2000,
        "all-gather": 1200,
        "to the root": 800,
        "captured": 2000,
    }
    assert found == {frame_at(script, "<module>", f"# {mark}"): size for mark, size in wanted.items()}

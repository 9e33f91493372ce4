"""Each block of a pool at its own line, and who holds memory at the peak."""

import json
import re
import shutil

import pytest
from harness import BUILD, LEAK, MIB, ROOT, Recording, cuflame, under
from pool_jobs import PoolJobs, build_real_allocator, by_name, installed, last_summary_before_an_error

FULL = ["real pytorch", "expandable segments", "cupy 13"]
UNRECORDED = "[allocated while not recording]"


@pytest.fixture(scope="module")
def real_allocator(tmp_path_factory):
    return build_real_allocator(tmp_path_factory.mktemp("allocator"))


@pytest.fixture(
    params=["pytorch", "cupy", "rmm", *(pytest.param(name, marks=pytest.mark.full) for name in FULL)]
)
def jobs(request, stand_in):
    name = request.param
    if name in ("cupy", "rmm", "cupy 13"):
        environment = "cupy-13" if name == "cupy 13" else "newest"
        return PoolJobs(
            stand_in, name.split()[0], installed(ROOT / f".tools/pools/{environment}/bin/python3")
        )
    if name == "pytorch":
        return PoolJobs(stand_in, name)
    settings = f"expandable_segments:{name == 'expandable segments'}"
    library = request.getfixturevalue("real_allocator")
    return PoolJobs(stand_in, "pytorch", TEST_ALLOCATOR=library, PYTORCH_CUDA_ALLOC_CONF=settings)


@pytest.fixture
def torch_pool(stand_in):
    return PoolJobs(stand_in, "pytorch")


def words(text):
    return " ".join(text.split())


def test_the_peak_is_that_of_one_moment_and_each_block_has_its_line(jobs):
    recording = jobs.record("steps")
    own, summary = json.loads(recording.process.stdout), recording.summary
    expected = {jobs.line("weights"): 12 * MIB, jobs.line("batch"): 2 * MIB, jobs.line("scratch"): 30 * 1024}
    lines = {
        re.sub("<listcomp>", "<module>", name): size
        for name, size in by_name(summary["peak"]["lines"]).items()
    }
    assert lines == expected
    assert summary["gpus"][0]["peak_bytes"] == own["peak"] == under(recording.stacks("--metric", "peak"))
    assert summary["gpus"][0]["reserved_bytes"] == own["reserved"]
    assert not summary["gpus"][0]["peak_is_partial"]
    batch = next(row for row in summary["allocations"] if row["name"] == jobs.line("batch"))
    assert (batch["calls"], batch["bytes"], batch["live_bytes"]) == (20, 40 * MIB, 0)
    assert by_name(summary["allocations"])[jobs.line("thread", "elsewhere")] == MIB
    assert summary["totals"]["alloc_bytes"] == 53 * MIB + 220 * 1024  # no segment counts too
    assert "pools" in summary["processes"][0]["hooks"].split(",")
    assert recording.warnings == []
    recording.assert_nothing_lost()


def test_the_peak_of_random_blocks_on_three_threads_is_the_pools_own(jobs):
    recording = jobs.record("random_sizes")
    own, summary = json.loads(recording.process.stdout), recording.summary
    assert summary["gpus"][0]["peak_bytes"] == summary["peak"]["bytes"] == own["peak"]
    assert UNRECORDED not in by_name(summary["peak"]["lines"])
    assert summary["gpus"][0]["reserved_bytes"] == own["reserved"]
    assert summary["totals"]["live_bytes"] == 0


def test_memory_from_before_the_recording_is_a_named_remainder(jobs):
    found = jobs.run("late", older=2)
    # RMM keeps no sum, so of its two older blocks only the one that is freed becomes known.
    older = 2 * MIB if jobs.name == "rmm" else 4 * MIB
    assert found["lines"] == {UNRECORDED: older, jobs.line("first"): MIB}
    assert (found["peak"], found["reserved"]) == (older + MIB, found["own_reserved"])
    assert found["partial"] == ("3.00 MiB or more" in words(found["text"])) == (jobs.name == "rmm")


def test_an_empty_pool_from_before_the_recording_has_its_size_and_a_whole_peak(jobs):
    found = jobs.run("late", older=0)
    assert (found["peak"], found["reserved"], found["partial"]) == (MIB, found["own_reserved"], False)


def test_a_pool_that_is_imported_after_cuda_started_counts_no_byte_twice(jobs):
    summary = jobs.record("imported_later").summary
    assert summary["gpus"][0]["peak_bytes"] == summary["peak"]["bytes"] == 4 * MIB


@pytest.mark.parametrize(("name", "used"), [("libnccl.so.2", 4), ("libmine.so", 36)])
def test_what_a_cuda_library_allocates_for_itself_is_only_reserved(torch_pool, tmp_path, name, used):
    library = shutil.copy(BUILD / "programs/libc10_cuda.so", tmp_path / name)
    (gpu,) = torch_pool.record("beside_library", {"library": str(library)}).summary["gpus"]
    assert (gpu["peak_bytes"], gpu["reserved_bytes"]) == (used * MIB, 36 * MIB)


def test_memory_that_sleeps_and_wakes_counts_once(torch_pool, tmp_path):
    library = shutil.copy(BUILD / "programs/libc10_cuda.so", tmp_path / "cumem_allocator.abi3.so")
    (gpu,) = torch_pool.record("sleeping", {"library": str(library)}).summary["gpus"]
    assert (gpu["peak_bytes"], gpu["reserved_bytes"]) == (36 * MIB, 36 * MIB)


@pytest.mark.parametrize("case", ["on rmm", "orphans"])
def test_a_pool_on_another_and_arrays_that_outlive_theirs_count_once(stand_in, case):
    jobs = PoolJobs(stand_in, "cupy", installed(ROOT / ".tools/pools/newest/bin/python3"))
    recording = jobs.record("stacked", {"case": case})
    (gpu,) = recording.summary["gpus"]
    assert (gpu["peak_bytes"], gpu["reserved_bytes"]) == (64 * MIB, json.loads(recording.process.stdout))


def test_a_pause_loses_no_block(jobs):
    recording = jobs.record("paused")
    assert by_name(recording.summary["peak"]["lines"]) == {jobs.line("late"): 3 * MIB, UNRECORDED: 2 * MIB}


def test_under_a_budget_only_small_blocks_lack_their_line(torch_pool):
    peak = torch_pool.record("steps", options=["--budget", "1"]).summary["peak"]
    assert by_name(peak["lines"])["[small allocations]"] == 30 * 1024
    assert (by_name(peak["lines"])[torch_pool.line("batch")], peak["bytes"]) == (
        2 * MIB,
        14 * MIB + 30 * 1024,
    )


@pytest.mark.parametrize("variable", [{"CUFLAME_HOOKS": "-pools"}, {"PYTORCH_NO_CUDA_MEMORY_CACHING": 1}])
def test_without_the_hook_the_figure_says_that_the_pool_is_unseen(torch_pool, variable):
    recording = torch_pool.record("steps", **variable)
    assert recording.summary["peak"]["bytes"] == json.loads(recording.process.stdout)["reserved"]
    assert "All of PyTorch's pool counts as used" in words(recording.process.stderr)


def test_a_million_blocks_have_an_exact_peak_and_a_counted_overflow(torch_pool):
    recording = torch_pool.record("many")
    summary = recording.summary
    overflow = summary["losses"]["untracked"]
    assert 400_000 < overflow < 500_000
    assert summary["peak"]["bytes"] == json.loads(recording.process.stdout)["peak"] == 512_000_000
    assert summary["totals"]["live_bytes"] == 999_000 * 512
    assert by_name(summary["peak"]["lines"])["[too many allocations to follow]"] == pytest.approx(
        overflow * 512, rel=0.01
    )


def test_a_real_models_tensors_are_told_apart(stand_in, torch):
    jobs = PoolJobs(stand_in, "pytorch", torch)
    recording = jobs.record("training", {"leaks": False})
    peak = recording.summary["peak"]
    kinds, weights, layer = by_name(peak["kinds"]), 2 * (256 * 256 + 256) * 4, 512 * 256 * 4
    assert peak["bytes"] == json.loads(recording.process.stdout)["peak"] == sum(kinds.values())
    assert kinds["parameters"] == weights
    assert kinds["optimiser state"] == 2 * weights + 4 * 512  # and a count of steps for each
    assert kinds["activations"] == 2 * layer
    assert weights < kinds["gradients"] < 2 * weights + 3 * layer
    assert by_name(peak["lines"])[jobs.line("forward")] > kinds["activations"]
    assert any(name.startswith("Sequential") for name in by_name(peak["modules"]))
    text = cuflame("summary", recording.folder, "--all").stdout
    assert "at the peak: module" in text
    assert re.search(r"At the peak: .*activations \d+%", words(text))
    assert "leak" not in [finding["kind"] for finding in recording.summary["findings"]]


def test_diff_compares_and_guards_peaks(torch_pool):
    small, large = (
        torch_pool.record("growing", {"kind": "list", "steps": 4, "growing_steps": count}).folder
        for count in (1, 3)
    )
    guard = ["--metric", "peak", "--fail-above", "50"]
    grown = cuflame("diff", small, large, *guard, status=1)
    assert "12.0 MiB before, 20.0 MiB after" in grown.stdout
    assert re.search(rf"\+8.00 MiB .* {re.escape(torch_pool.line('kept'))}", grown.stdout)
    cuflame("diff", large, small, *guard)
    assert "Memory at the peak: 12.0 MiB before" in cuflame("diff", small, large).stdout
    assert "whole run" in cuflame("diff", small, large, *guard, "--per-step", status=2).stderr


@pytest.mark.parametrize("metric", ["peak", "live", "alloc"])
def test_diff_refuses_a_baseline_that_saw_only_the_cache_grow(torch_pool, metric):
    new = torch_pool.record("steps").folder
    old = ROOT / "tests/profiles/jobs/lightning-old.json.gz"
    assert "record" in cuflame("diff", old, new, "--metric", metric, status=2).stderr


def test_an_older_profile_says_which_pool_it_cannot_see_into():
    text = cuflame("summary", ROOT / "tests/profiles/jobs/flax.json.gz").stdout
    assert "All of JAX or TensorFlow's pool counts as used" in words(text)


def test_a_stored_profile_keeps_its_peak_and_its_error():
    summary = Recording(LEAK).summary
    assert by_name(summary["peak"]["tasks"]) == {"[no task]": 216 * MIB, "load": 40 * MIB}
    finding = summary["findings"][0]
    assert (finding["kind"], finding["line"], finding["bytes"]) == ("out-of-memory", 15, 4 * MIB)


def test_a_growing_list_is_a_leak_with_its_rate_and_the_time_left(torch_pool):
    given = {"kind": "list", "steps": 60, "growing_steps": 60}
    recording = torch_pool.record("growing", given, FAKE_CUDA_MEMORY_MIB=1024)
    summary = recording.summary
    leak = summary["findings"][0]
    assert (leak["kind"], leak["name"], leak["bytes"]) == ("leak", torch_pool.line("kept"), 240 * MIB)
    assert leak["bytes_per_second"] * summary["steps"]["median_ns"] / 1e9 == pytest.approx(4 * MIB, rel=0.5)
    assert leak["time_left_ns"] / 1e9 * leak["bytes_per_second"] == pytest.approx(
        (1024 - 248) * MIB, rel=0.01
    )
    assert re.search(
        r"1\. GPU memory keeps growing, as in a leak: \S+ MiB a step \(240 MiB so far\)",
        recording.process.stderr,
    )


@pytest.mark.parametrize(("together", "times"), [(True, 1.5), (False, 1)])
def test_the_time_left_adds_the_rates_of_lines_only_if_they_grow_together(torch_pool, together, times):
    given = {"together": together}
    summary = torch_pool.record("two_loops", given, FAKE_CUDA_MEMORY_MIB=1024).summary
    leak = summary["findings"][0]
    assert (leak["kind"], leak["name"]) == ("leak", torch_pool.line("first"))
    left = (1024 - 40 * 4 - (40 if together else 12) * 2) * MIB
    assert left / (leak["time_left_ns"] / 1e9) == pytest.approx(times * leak["bytes_per_second"], rel=0.03)
    assert ("with 1 more line" in leak["evidence"]) == together


@pytest.mark.parametrize(
    ("kind", "growing_steps", "line"),
    [("list", 30, None), ("longer batches", 0, None), ("tokens", 0, None), ("longer copy", 0, "whole")],
)
def test_a_warmed_cache_and_longer_batches_are_no_leak_but_a_growing_copy_is(
    torch_pool, kind, growing_steps, line
):
    given = {"kind": kind, "steps": 60, "growing_steps": growing_steps}
    findings = torch_pool.record("growing", given, FAKE_CUDA_MEMORY_MIB=16384).summary["findings"]
    assert [each["name"] for each in findings if each["kind"] == "leak"] == (
        [torch_pool.line(line)] if line else []
    )


def test_a_real_models_leak_is_named_first_before_it_dies_and_after(stand_in, torch):
    jobs = PoolJobs(stand_in, "pytorch", torch)
    recording = jobs.record("training", {"leaks": True}, status=1, FAKE_CUDA_MEMORY_MIB=100)
    assert "can't allocate memory" in recording.process.stderr
    after = recording.summary["findings"][0]
    before = last_summary_before_an_error(recording)["findings"][0]
    assert [(each["kind"], each["name"]) for each in (before, after)] == [
        (kind, jobs.line("leak")) for kind in ("leak", "out-of-memory")
    ]


def fail(jobs, case, status=1, memory=256, **variables):
    recording = jobs.record(
        "failing", {"case": case}, status=status, FAKE_CUDA_MEMORY_MIB=memory, **variables
    )
    return recording, [each for each in recording.summary["findings"] if each["kind"] == "out-of-memory"]


def test_a_fatal_error_says_what_was_asked_for_and_who_held_the_memory(jobs):
    recording, (finding,) = fail(jobs, "fatal")
    assert finding == recording.summary["findings"][0]
    assert (finding["name"], finding["bytes"], finding["count"]) == (jobs.line("asks"), 230 * MIB, 1)
    assert f"The most was held by {jobs.line('weights')} (40.0 MiB)" in finding["evidence"]
    assert "Neither fragmentation nor another process" in finding["evidence"]
    assert under(recording.stacks("--metric", "oom"), jobs.line("weights")) == 40 * MIB


def test_an_error_is_saved_before_the_program_aborts(torch_pool):
    # It waits only so long, which a busy disk may outlast.
    finding = next(found for _ in range(3) for found in fail(torch_pool, "abort", status=None)[1])
    assert finding["name"] == torch_pool.line("asks")


def test_an_error_that_a_kill_follows_is_fatal(torch_pool):
    _, (finding,) = fail(torch_pool, "killed", status=None)
    assert finding["name"] == torch_pool.line("asks")


@pytest.mark.parametrize(
    ("case", "variables", "cause"),
    [
        ("fragments", {}, "Fragmentation is to blame: PyTorch's pool had 15"),
        ("graphs", {}, "but kept for CUDA graphs or in pieces"),
        ("limit", {}, "so the pool has a limit"),
        ("elsewhere", {"memory": 1900, "FAKE_CUDA_ELSEWHERE_MIB": 1800}, "Its context, or another process"),
        (
            "elsewhere",
            {"memory": 8192, "FAKE_CUDA_ELSEWHERE_MIB": 8100},
            "Another process is to blame: 7.91 GiB",
        ),
    ],
)
def test_an_error_says_what_is_to_blame(torch_pool, case, variables, cause):
    _, (finding,) = fail(torch_pool, case, **variables)
    assert cause in finding["evidence"]
    assert finding["evidence"].count("to blame") == ("to blame" in cause)


@pytest.mark.parametrize(("case", "errors"), [("finder", 4), ("handled", 1), ("_exit", 1)])
def test_an_error_that_the_job_survives_is_no_finding(jobs, case, errors):
    recording, findings = fail(jobs, case, status=0)
    assert (findings, recording.totals["out_of_memory_errors"]) == ([], errors)
    assert f"The job caught {errors} out-of-memory error" in words(recording.process.stderr)


@pytest.mark.parametrize("caught", [True, False])
def test_an_error_is_fatal_to_a_block_only_if_it_ends_that(jobs, caught):
    evidence = jobs.run("within_block", caught=caught)
    assert ["did not go on" in each for each in evidence] == ([] if caught else [True])
    assert "Fragmentation" not in str(evidence)  # RMM's older block is unknown, and is not free


@pytest.mark.parametrize(
    ("width", "batch", "advice"),
    [
        (4096, 1, "The parameters take most"),
        (1536, 1, "smaller batches will not do"),
        (64, 200_000, "Use smaller"),
    ],
)
@pytest.mark.full
def test_the_advice_fits_what_holds_the_memory(stand_in, torch, width, batch, advice):
    given = {"width": width, "batch": batch}
    recording = PoolJobs(stand_in, "pytorch", torch).record(
        "too_large", given, status=1, FAKE_CUDA_MEMORY_MIB=200
    )
    assert advice in recording.summary["findings"][0]["advice"]


def test_a_leak_that_makes_each_later_step_fail_is_named(torch_pool):
    recording, (finding,) = fail(torch_pool, "kept", status=0)
    assert finding == recording.summary["findings"][0]
    assert (finding["name"], finding["count"]) == (torch_pool.line("kept"), 96)
    assert finding["bytes_per_second"] > 0


def test_an_error_that_recurs_in_the_steps_comes_first(torch_pool):
    recording, (finding,) = fail(torch_pool, "recurring", status=0)
    assert finding == recording.summary["findings"][0]
    assert (finding["name"], finding["count"]) == (torch_pool.line("again"), 40)

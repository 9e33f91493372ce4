"""A budget. Its estimates are random, so the tolerances here are wide."""

import pytest
from harness import BARE_CLIENT, DRIVER_API, LIBRARY, MS, Recording, cuflame, execute, job_source, under
from patterns import PATTERNS, by_site, errors, record
from test_python_api import check

SWITCHES = 10_000
OUT_OF_REACH = "the budget cannot be kept"


@pytest.mark.parametrize(
    "pattern", [pytest.param(each, marks=() if each == "rare" else pytest.mark.full) for each in PATTERNS]
)
def test_estimates_are_close_and_say_that_they_are_estimates(cuda, pattern):
    exact, exact_work = record(cuda, pattern, 0.5)
    estimated, work = record(cuda, pattern, 5, budget=5)
    estimated.assert_nothing_lost()
    assert all(OUT_OF_REACH in warning for warning in estimated.warnings)
    assert "Estimated" in estimated.process.stderr
    assert work["switches"] > 100
    summary = estimated.summary
    assert summary["estimated"]
    assert 0 < summary["coverage"] < 0.5
    for metric in ("gpu-time", "count"):
        found = errors(
            by_site(estimated, work["cycles"], metric), by_site(exact, exact_work["cycles"], metric)
        )
        print(metric, found)
        assert found
        for share, error in found.values():
            assert abs(error) < 0.08 / share**0.5
    (use,) = summary["gpus"]
    recorded_ns = summary["processes"][0]["recorded_ns"]
    assert use["busy_ns"] + use["idle_ns"] < 1.02 * recorded_ns
    assert summary["totals"]["kernel_ns"] <= recorded_ns
    assert 0 < sum(estimated.stacks("--metric", "host-time").values()) <= recorded_ns
    assert 0 < summary["recording_cost_ns"] < 0.1 * recorded_ns
    if pattern == "rare":
        assert {row["name"]: row["calls"] for row in summary["kernels"]}["wide"] == work["cycles"]


@pytest.mark.full
def test_it_survives_ten_thousand_switches_from_four_threads_and_no_edge_spoils_a_graph(cuda):
    recording, work = record(cuda, "threads", SWITCHES, budget=10)
    print(work, recording.summary["coverage"], recording.summary["processes"])
    assert work["switches"] >= SWITCHES
    recording.assert_nothing_lost()
    counts = by_site(recording, work["cycles"], "count")
    expected = {"replay_long": 200, "replay_short": 30, "first": 40}
    assert {site: counts[site] for site in expected} == pytest.approx(expected, rel=0.06)
    (kernel,) = recording.summary["kernels"]
    print(counts, kernel)
    assert kernel["max_ns"] < (50_000 if cuda.real else 2001)


def test_steps_remain(cuda):
    recording = cuda.record_python(job_source("budget/loop"), options=["--budget", "1"])
    steps, ms = map(float, recording.process.stdout.split())
    summary = recording.summary
    assert summary["coverage"] < 0.5
    assert summary["steps"]["count"] == steps
    assert summary["steps"]["median_ns"] == pytest.approx(ms * MS, rel=0.3)


def test_a_long_kernel_that_is_always_recorded_has_no_margin(cuda):
    recording = cuda.record_python(job_source("budget/long_kernel"), options=["--budget", "1"])
    kernels = {row["name"]: row for row in recording.summary["kernels"]}
    assert kernels["spin"]["margin_ns"] > 0
    assert (kernels["wide"]["calls"], kernels["wide"].get("margin_ns")) == (6, None)


def test_work_that_fits_the_budget_stays_exact(cuda):
    bare = cuda.bare_totals(*DRIVER_API, "every-call")
    recording = cuda.record(*DRIVER_API, "every-call", options=["--budget", "1"])
    assert recording.summary["coverage"] == 1
    assert [recording.totals[key] for key in ("kernels", "copy_bytes")] == [
        bare["kernels"],
        bare["copy_bytes"],
    ]
    assert "Estimated" not in recording.process.stderr


def test_many_launches_stay_exact_while_the_gpu_does_not_wait_for_them(cuda):
    """At the price of launches that it waits for, these 6,700 a second would be twice the budget."""
    source = job_source("budget/slow_kernels")
    recording = cuda.record_python(source, options=["--budget", "1"])
    assert (recording.summary["estimated"], recording.totals["kernels"]) == (False, 24_000)
    assert recording.warnings == []


def test_a_budget_that_cupti_alone_exceeds_gets_one_warning(stand_in):
    (warning,) = record(stand_in, "periodic", 4, budget=0.1)[0].warnings
    assert OUT_OF_REACH in warning


@pytest.mark.parametrize("streams", [1, 4])
def test_the_time_between_windows_is_not_idle_and_none_is_busy_twice(cuda, streams):
    source = job_source("budget/streams", streams=streams)
    summary = cuda.record_python(source, options=["--budget", "0.3"]).summary
    assert summary["coverage"] < 0.5
    assert summary["gpus"][0]["busy_ns"] > 1300 * MS
    assert summary["gpus"][0]["busy_ns"] < 1.02 * summary["processes"][0]["recorded_ns"]
    if streams == 1:
        assert sum(row["total_ns"] for row in summary["gaps"] if row["name"] != "[start-up]") < 400 * MS


def test_memory_and_the_lines_that_capture_a_graph_are_never_sampled(cuda):
    source = job_source("budget/never_sampled")
    recording = cuda.record_python(source, options=["--budget", "0.1"])
    assert recording.summary["estimated"]
    assert (recording.totals["allocations"], recording.totals["live_bytes"]) == (50, 50 * 4096)
    assert under(recording.stacks("--metric", "count"), "[captured at]") == 200


def test_a_long_pause_after_a_flood_is_idle_time(cuda):
    source = "import time\nfor _ in range(3):\n    flood(30_000)\n    time.sleep(0.8)"
    summary = cuda.record_python(
        "from steps import flood; gpu.attach(); " + source, options=["--budget", "0.5"]
    ).summary
    assert summary["estimated"]
    pauses = [row for row in summary["gaps"] if row["max_ns"] > 500 * MS and row["name"] != "[start-up]"]
    assert 1800 * MS < sum(row["total_ns"] for row in pauses) < summary["processes"][0]["recorded_ns"]


def test_a_block_that_is_too_short_for_a_window_still_says_that_it_is_estimated(cuda):
    source = job_source("budget/short_block")
    check(cuda, source)


def test_replays_that_each_cost_much_of_the_budget_are_counted_right(cuda):
    source = job_source("budget/replays")
    summary = cuda.record_python(source, options=["--budget", "20"]).summary
    assert summary["estimated"]
    assert summary["totals"]["kernels"] == pytest.approx(2_000_000, rel=0.1)


def test_a_block_is_exact_within_a_budget_which_holds_again_afterwards(cuda):
    source = job_source("budget/exact_block")
    check(cuda, source)


def test_a_graph_survives_when_cupti_is_taken_back_from_a_tool_that_recorded_it(cuda):
    source = job_source("budget/taken_back", bare_client=str(BARE_CLIENT))
    check(cuda, source)


@pytest.mark.parametrize("text", ["0", "0.09", "101", "-1", "nan", "1,5", "1%%", "one", ".", "9" * 400])
def test_a_bad_budget_is_refused(text):
    result = cuflame("run", "--budget", text, "--", "true", status=2)
    assert "a budget must be a percentage from 0.1 to 100, not" in result.stderr


@pytest.mark.parametrize("text", ["0.1", ".5", "1.", "2%", " 1 % ", "100"])
def test_a_budget_is_a_percentage(text, tmp_path):
    result = cuflame("run", "-o", tmp_path, "--budget", text, "--", "printenv", "CUFLAME_BUDGET")
    assert result.stdout == text + "\n"


def test_python_refuses_a_bad_budget(stand_in):
    source = job_source("budget/bad_budgets")
    check(stand_in, source)


def injected(cuda, **variables):
    folder = cuda.new_folder()
    env = cuda.environment(CUDA_INJECTION64_PATH=LIBRARY, CUFLAME_OUTPUT=folder, **variables)
    return Recording(folder, execute([*DRIVER_API, "storm", 50_000], env=env))


def test_a_wrong_variable_costs_the_profile_and_never_the_jobs_speed(stand_in):
    (warning,) = injected(stand_in, CUFLAME_BUDGET="1,5").warnings
    assert warning.startswith("cuflame: not recording: CUFLAME_BUDGET: a budget must be")


def test_a_trace_cannot_go_with_a_budget(stand_in):
    reason = "a trace needs every launch"
    assert reason in cuflame("run", "--trace", "--budget", "1", "--", "true", status=2).stderr
    recording = injected(stand_in, CUFLAME_BUDGET=1, CUFLAME_TRACE=1)
    (warning,) = recording.warnings
    assert reason in warning
    assert recording.summary["estimated"]

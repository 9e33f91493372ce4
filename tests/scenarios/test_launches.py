"""Conditional nodes, child graphs, updated graphs, dependent launch, and launches from the device."""

import json
import signal

import pytest
from harness import MS, TESTS, execute, frame_at, job_source, need, need_program, under

CONDITIONAL, FROM_DEVICE = "[GPU] [unrecorded conditional nodes]", "[GPU] [launched from the device]"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    made = []

    def build():
        if not made:
            path = tmp_path_factory.mktemp("nvcc") / "liblaunches.so"
            options = ["-arch=native", "-rdc=true", "-shared", "-Xcompiler", "-fPIC", "-lcudadevrt"]
            execute([need_program("nvcc"), *options, TESTS / "gpu/programs/launches.cu", "-o", path])
            made.append(path)
        return made[0]

    return build


class Jobs:
    def __init__(self, cuda, library):
        self.cuda = cuda
        self.variables = {"LAUNCHES": library()} if cuda.real else {}

    def record(self, source, **options):
        return self.cuda.record_python(source, **self.variables, **options)

    def blocks(self, source, **variables):
        """What each `show(profile)` saw."""
        output = self.cuda.run_python(source, **self.variables, **variables).stdout
        return [json.loads(line) for line in output.splitlines()]

    def line(self, function, text):
        return frame_at(self.cuda.folder / "job.py", function, text)


@pytest.fixture
def jobs(cuda, library):
    return Jobs(cuda, library)


def losses(recording):
    return {name: count for name, count in recording.summary["losses"].items() if count}


def idle(recording, kind):
    return under(recording.stacks("--metric", "idle"), kind)


def test_a_loop_counts_under_the_line_that_replays_it_and_the_one_that_built_it(jobs):
    recording = jobs.record(job_source("launches/loop"))
    counts = recording.stacks("--metric", "count")
    built = jobs.line("step", "# loop")
    for replay in ("# first", "# second", "# third"):
        assert under(counts, jobs.line("<module>", replay), "[captured at]", built, "[GPU] turn") == 500
    assert (recording.totals["kernels"], recording.totals["memsets"]) == (1560, 0)
    assert recording.totals["alloc_bytes"] == 0
    assert under(recording.stacks(), "[GPU] turn") == pytest.approx(300 * MS, rel=0.03)
    recording.assert_nothing_lost()


def test_a_block_waits_for_its_loops_and_takes_no_others(jobs):
    seen = jobs.blocks(job_source("launches/nested_blocks"))
    assert [(block["kernels"], block["unattributed"], block["losses"]) for block in seen] == [
        (300, 0, {}),
        (500, 0, {}),
        (250, 0, {}),
    ]


def test_loops_in_a_graph_that_is_older_than_cupti_keep_their_time_and_are_a_counted_loss(jobs):
    seen = jobs.blocks(job_source("launches/older_loops"))
    lost = {"conditional": 10}
    for block in seen[:2] + seen[3:]:
        block["losses"].pop("bad-time", 0)  # a flush may come between a turn's start and its end
    assert [block["losses"] for block in seen] == [lost, lost, {}, lost, lost, lost]
    assert [block["ns"] for block in seen] == pytest.approx([100 * MS] * 6, rel=0.06)


def test_loops_are_a_counted_loss_under_a_cupti_that_records_one_turn(stand_in, library):
    source = job_source("launches/one_loop")
    recording = Jobs(stand_in, library).record(source, FAKE_CUPTI_VERSION=26)
    assert losses(recording) == {"conditional": 1}
    assert under(recording.stacks(), CONDITIONAL) == pytest.approx(9.8 * MS, rel=0.06)


@pytest.mark.full
@pytest.mark.parametrize("version", [130001, 130101])
def test_loops_without_end_neither_kill_the_job_nor_go_missing(jobs, version):
    if jobs.cuda.real and version != 130001:
        pytest.skip("a GPU has the CUPTI that it has")
    turns, replays = 10_000, 600  # more than twice what CUPTI's buffer holds
    source = job_source("launches/endless_loops", replays=replays, turns=turns)
    recording = jobs.record(source, FAKE_CUPTI_VERSION=version)
    counts = recording.stacks("--metric", "count")
    lost = losses(recording)
    print(lost, recording.totals)
    # CUPTI has given one turn in millions an impossible time.
    assert lost.pop("bad-time", 0) <= jobs.cuda.real
    assert lost.keys() == {"conditional"}
    assert 250 <= replays - lost["conditional"] <= under(counts, "[GPU] turn") // turns
    assert under(counts, CONDITIONAL) == lost["conditional"]
    assert recording.totals["unattributed"] == 0
    assert 0.5 < recording.totals["kernel_ns"] / int(recording.process.stdout) < 1


def test_loops_survive_a_budget(jobs):
    source = job_source("launches/loops_under_budget")
    recording = jobs.record(source, options=["--budget", "0.1"])
    totals = recording.totals
    assert (totals["kernels"], totals["unattributed"], totals["memsets"]) == (120_060, 0, 0)
    assert "Estimated" not in recording.process.stderr
    assert "the budget is set aside" in recording.process.stderr


def test_loops_survive_a_recording_that_begins_while_they_run(jobs):
    seen = jobs.blocks(job_source("launches/loops_under_way"))
    assert [block["losses"].get("conditional") for block in seen] == [1, None]
    assert seen[1]["kernels"] == 500


def test_a_child_graphs_kernels_count_under_the_lines_that_captured_them(jobs):
    recording = jobs.record(job_source("launches/child_graph"))
    counts = recording.stacks("--metric", "count")
    assert under(counts, jobs.line("<module>", "# inner"), "[GPU] plain") == 5
    assert under(counts, jobs.line("middle", "# middle"), "[GPU] other") == 5
    assert under(counts, jobs.line("outer", "# outer"), "[GPU] plain") == 5
    assert recording.totals["kernels"] == 15
    recording.assert_nothing_lost()


@pytest.mark.parametrize("version", [28, 130001])
def test_each_replay_of_an_updated_graph_counts_under_the_version_that_it_ran(jobs, version):
    if jobs.cuda.real and version != 130001:
        pytest.skip("a GPU has the CUPTI that it has")
    source = job_source("launches/updated_graph")
    counts = jobs.record(source, FAKE_CUPTI_VERSION=version).stacks("--metric", "count")
    assert under(counts, jobs.line("<module>", "# old"), "[GPU] plain") == 5
    assert under(counts, jobs.line("<module>", "# new"), "[GPU] other") == 10


@pytest.mark.parametrize("how", ["plain", "graph"])
def test_a_dependent_kernels_wait_is_not_its_own_time(jobs, how):
    recording = jobs.record(job_source("launches/dependent", how=how))
    stacks = recording.stacks()
    assert under(stacks, "[GPU] producer") == pytest.approx(200 * MS, rel=0.02)
    assert 2 * MS <= under(stacks, "[GPU] consumer") < 5 * MS
    recording.assert_nothing_lost()


@pytest.mark.parametrize("how", ["kernel", "kernel-in-graph"])
def test_work_that_the_device_launches_is_no_idle_time(jobs, how):
    recording = jobs.record(job_source("launches/device_launched", how=how))
    assert losses(recording) == {"device-launched": 20}
    assert recording.totals["memsets"] == 0
    if jobs.cuda.real and how == "kernel-in-graph":
        return  # the driver ends a graph without waiting for its kernels' children
    assert under(recording.stacks(), jobs.line("<module>", "# parent"), FROM_DEVICE) == pytest.approx(
        100 * MS, rel=0.03
    )
    assert idle(recording, "[queued, waiting]") < 2 * MS


@pytest.mark.parametrize(
    "steps", ["known", "known other", "other known", "unseen known", "known old_runtime"]
)
def test_modules_are_examined_unless_all_code_is_of_known_libraries(stand_in, steps):
    recording = stand_in.record_python(job_source("launches/known_library", steps=steps.split()))
    assert losses(recording) == ({} if steps == "known" else {"device-launched": 1})


@pytest.mark.gpu
def test_launches_from_the_device_are_found_after_pytorchs_modules(gpu, library):
    need("torch")
    assert losses(Jobs(gpu, library).record(job_source("launches/after_torch"))) == {"device-launched": 2}


@pytest.mark.gpu
def test_a_graph_that_the_device_launches_is_no_idle_time(gpu, library):
    recording = Jobs(gpu, library).record(job_source("launches/device_graph"))
    assert losses(recording) == {"device-launched": 20}
    assert under(recording.stacks(), FROM_DEVICE) == pytest.approx(100 * MS, rel=0.03)


def test_work_right_before_a_fault_is_kept(jobs):
    recording = jobs.record(job_source("launches/fault"))
    assert recording.totals["kernels"] == 500
    assert losses(recording) == {"unfinished": 1}


@pytest.mark.parametrize("how", ["three-deep", "waiting-for-a-long-one", "in-one-graph", "in-one-long-wait"])
def test_a_process_that_is_killed_with_a_full_queue_loses_two_seconds_at_most(jobs, how):
    source = job_source("launches/full_queue", how=how)
    recording = jobs.record(source, status=-signal.SIGTERM)
    print(recording.totals)
    assert 2000 * MS <= recording.totals["kernel_ns"] <= 4200 * MS
    assert recording.summary["gpus"][0]["busy_ns"] >= 1000 * MS
    assert losses(recording) == {}


def test_a_process_that_is_killed_in_a_blocking_copy_loses_two_seconds_at_most(cuda):
    source = job_source("launches/blocking_copy")
    assert 10 <= cuda.record_python(source, status=-signal.SIGTERM).totals["kernels"] <= 21

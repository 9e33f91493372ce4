"""Conditional nodes, child graphs, updated graphs, dependent launch, and launches from the device."""

import json
import signal

import pytest
from harness import MS, TESTS, execute, frame_at, need_program, under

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
        return self.cuda.record_python(
            "import launches\nq = launches.begin()\n" + source, **self.variables, **options
        )

    def blocks(self, source, **variables):
        """What each `show(profile)` saw."""
        start = """import cuflame, json, launches
q = launches.begin()
def show(profile):
    summary = profile.summary()
    print(json.dumps({"losses": {name: count for name, count in summary.losses.items() if count},
                      "kernels": summary.totals.kernels, "ns": summary.totals.kernel_ns,
                      "unattributed": summary.totals.unattributed}))
"""
        output = self.cuda.run_python(start + source, **self.variables, **variables).stdout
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
    recording = jobs.record("""
def step():
    q.launch_plain(100)
    q.add_loop(50, 200)  # loop
    q.launch_other(100)
ready = q.instantiate(q.capture(step))
for _ in range(10):
    q.replay(ready)  # first
    q.replay(ready)  # second
    q.replay(ready)  # third
assert q.wait() == 0
""")
    counts = recording.stacks("--metric", "count")
    built = jobs.line("step", "# loop")
    for replay in ("# first", "# second", "# third"):
        assert under(counts, jobs.line("<module>", replay), "[captured at]", built, "[GPU] turn") == 500
    assert (recording.totals["kernels"], recording.totals["memsets"]) == (1560, 0)
    assert recording.totals["alloc_bytes"] == 0
    assert under(recording.stacks(), "[GPU] turn") == pytest.approx(300 * MS, rel=0.03)
    recording.assert_nothing_lost()


def test_a_block_waits_for_its_loops_and_takes_no_others(jobs):
    seen = jobs.blocks("""
with cuflame.profile() as outer:
    ready = q.instantiate(q.capture(lambda: q.add_loop(50, 1000)))
    for _ in range(4):
        q.replay(ready)
    with cuflame.profile() as inner:
        for _ in range(6):
            q.replay(ready)
show(inner)
show(outer)
between = q.instantiate(q.capture(lambda: q.add_loop(50, 1000)))
with cuflame.profile() as later:
    for _ in range(5):
        q.replay(between)
show(later)
""")
    assert [(block["kernels"], block["unattributed"], block["losses"]) for block in seen] == [
        (300, 0, {}),
        (500, 0, {}),
        (250, 0, {}),
    ]


def test_loops_in_a_graph_that_is_older_than_cupti_keep_their_time_and_are_a_counted_loss(jobs):
    seen = jobs.blocks("""
alone = q.instantiate(q.capture(lambda: q.add_loop(50, 200)))
among = q.instantiate(q.capture(lambda: (q.launch_plain(10), q.add_loop(50, 200), q.launch_other(10))))
child = q.capture(lambda: q.launch_plain(5000))
sound = q.instantiate(q.capture(lambda: (q.launch_other(5000), q.add_child(child))))
first = q.instantiate(q.capture(lambda: (q.add_loop(50, 200), q.launch_plain(10), q.launch_other(10))))
last = q.instantiate(q.capture(lambda: (q.launch_plain(10), q.add_loop(50, 200))))
for ready in alone, among, sound, alone, first, last:
    with cuflame.profile() as profile:
        for _ in range(10):
            q.replay(ready)
    show(profile)
""")
    lost = {"conditional": 10}
    for block in seen[:2] + seen[3:]:
        block["losses"].pop("bad-time", 0)  # a flush may come between a turn's start and its end
    assert [block["losses"] for block in seen] == [lost, lost, {}, lost, lost, lost]
    assert [block["ns"] for block in seen] == pytest.approx([100 * MS] * 6, rel=0.06)


def test_loops_are_a_counted_loss_under_a_cupti_that_records_one_turn(stand_in, library):
    source = "q.replay(q.instantiate(q.capture(lambda: q.add_loop(50, 200))))\nq.wait()"
    recording = Jobs(stand_in, library).record(source, FAKE_CUPTI_VERSION=26)
    assert losses(recording) == {"conditional": 1}
    assert under(recording.stacks(), CONDITIONAL) == pytest.approx(9.8 * MS, rel=0.06)


@pytest.mark.full
@pytest.mark.parametrize("version", [130001, 130101])
def test_loops_without_end_neither_kill_the_job_nor_go_missing(jobs, version):
    if jobs.cuda.real and version != 130001:
        pytest.skip("a GPU has the CUPTI that it has")
    turns, replays = 10_000, 600  # more than twice what CUPTI's buffer holds
    source = f"""
import time
ready = q.instantiate(q.capture(lambda: (q.launch_plain(10), q.add_loop({turns}, 0))))
start = time.monotonic_ns()
for _ in range({replays // 4}):
    for _ in range(4):
        assert q.replay(ready) == 0
    assert q.wait() == 0
print(time.monotonic_ns() - start)
"""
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
    source = """
ready = q.instantiate(q.capture(lambda: (q.launch_plain(10), q.add_loop(100, 10))))
for _ in range(20):
    for _ in range(50):
        assert q.replay(ready) == 0
    assert q.wait() == 0
"""
    recording = jobs.record(source, options=["--budget", "0.1"])
    totals = recording.totals
    assert (totals["kernels"], totals["unattributed"], totals["memsets"]) == (101_000, 0, 0)
    assert "Estimated" not in recording.process.stderr
    assert "the budget is set aside" in recording.process.stderr


def test_loops_survive_a_recording_that_begins_while_they_run(jobs):
    seen = jobs.blocks("""
def loops():
    return q.instantiate(q.capture(lambda: q.add_loop(500, 200)))
def replay_into_a_block(ready):
    assert q.replay(ready) == q.replay(ready) == 0
    with cuflame.profile() as profile:
        assert q.replay(ready) == 0
    assert q.wait() == 0
    show(profile)
replay_into_a_block(loops())
with cuflame.profile():
    known = loops()
    q.replay(known)
replay_into_a_block(known)
""")
    assert [block["losses"].get("conditional") for block in seen] == [1, None]
    assert seen[1]["kernels"] == 500


def test_a_child_graphs_kernels_count_under_the_lines_that_captured_them(jobs):
    recording = jobs.record("""
inner = q.capture(lambda: q.launch_plain(10))  # inner
def middle():
    q.launch_other(10)  # middle
    q.add_child(inner)
child = q.capture(middle)
def outer():
    q.add_child(child)
    q.launch_plain(10)  # outer
ready = q.instantiate(q.capture(outer))
for _ in range(5):
    q.replay(ready)
q.wait()
""")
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
    source = """
old = q.capture(lambda: q.launch_plain(20_000))  # old
new = q.capture(lambda: q.launch_other(20_000))  # new
ready = q.instantiate(old)
for _ in range(5):
    q.replay(ready)
    assert q.update(ready, new) == 0
    q.replay(ready)
    q.replay(ready)
    assert q.update(ready, old) == 0
q.wait()
"""
    counts = jobs.record(source, FAKE_CUPTI_VERSION=version).stacks("--metric", "count")
    assert under(counts, jobs.line("<module>", "# old"), "[GPU] plain") == 5
    assert under(counts, jobs.line("<module>", "# new"), "[GPU] other") == 10


@pytest.mark.parametrize(
    "how", ["pairs()", "q.replay(q.instantiate(q.capture(pairs)))"], ids=["plain", "graph"]
)
def test_a_dependent_kernels_wait_is_not_its_own_time(jobs, how):
    recording = jobs.record(f"""
def pairs():
    for _ in range(200):
        q.launch_pair(1000, 10)
{how}
q.wait()
""")
    stacks = recording.stacks()
    assert under(stacks, "[GPU] producer") == pytest.approx(200 * MS, rel=0.02)
    assert 2 * MS <= under(stacks, "[GPU] consumer") < 5 * MS
    recording.assert_nothing_lost()


@pytest.mark.parametrize(
    "how", ["q.launch_parent(5000)", "q.replay(ready)"], ids=["kernel", "kernel-in-graph"]
)
def test_work_that_the_device_launches_is_no_idle_time(jobs, how):
    recording = jobs.record(f"""
ready = q.instantiate(q.capture(lambda: q.launch_parent(5000)))
q.launch_plain(50_000)
for _ in range(20):
    {how}  # parent
assert q.wait() == 0
""")
    assert losses(recording) == {"device-launched": 20}
    assert recording.totals["memsets"] == 0
    if jobs.cuda.real and "replay" in how:
        return  # the driver ends a graph without waiting for its kernels' children
    assert under(recording.stacks(), jobs.line("<module>", "# parent"), FROM_DEVICE) == pytest.approx(
        100 * MS, rel=0.03
    )
    assert idle(recording, "[queued, waiting]") < 2 * MS


@pytest.mark.gpu
def test_a_graph_that_the_device_launches_is_no_idle_time(gpu, library):
    recording = Jobs(gpu, library).record("""
inner = q.instantiate(q.capture(lambda: q.launch_plain(5000)), for_device=True)
ready = q.instantiate(q.capture(lambda: q.library.launch_graph_parent(inner)))
for _ in range(20):
    assert q.replay(ready) == 0
assert q.wait() == 0
""")
    assert losses(recording) == {"device-launched": 20}
    assert under(recording.stacks(), FROM_DEVICE) == pytest.approx(100 * MS, rel=0.03)


def test_work_right_before_a_fault_is_kept(jobs):
    recording = jobs.record("""
for _ in range(500):
    q.launch_plain(100)
q.launch_failing()
assert q.wait() < 0
""")
    assert recording.totals["kernels"] == 500
    assert losses(recording) == {"unfinished": 1}


KILLED = {
    "three-deep": """
for _ in range(3):
    q.launch_plain(200_000)
for step in range(1, 21):
    time.sleep(max(0, start + step * 0.2 - time.monotonic()))
    q.launch_plain(200_000)
""",
    "waiting-for-a-long-one": """
for _ in range(8):
    q.launch_plain(250_000)
q.launch_other(8_000_000)
threading.Thread(target=q.wait, daemon=True).start()  # its first call, on a GPU without a context
time.sleep(4)
""",
    "in-one-graph": """
q.replay(q.instantiate(q.capture(lambda: [q.launch_plain(200_000) for _ in range(40)])))
time.sleep(4)
""",
    "in-one-long-wait": """
for _ in range(40):
    q.launch_plain(200_000)
threading.Timer(4, os.kill, [os.getpid(), signal.SIGTERM]).start()
q.wait()
""",
}


@pytest.mark.parametrize("how", KILLED)
def test_a_process_that_is_killed_with_a_full_queue_loses_two_seconds_at_most(jobs, how):
    source = f"""
import os, signal, threading, time
q.launch_plain(1)
q.wait()
start = time.monotonic()
{KILLED[how]}
os.kill(os.getpid(), signal.SIGTERM)
"""
    recording = jobs.record(source, status=-signal.SIGTERM)
    print(recording.totals)
    assert 2000 * MS <= recording.totals["kernel_ns"] <= 4200 * MS
    assert recording.summary["gpus"][0]["busy_ns"] >= 1000 * MS
    assert losses(recording) == {}


def test_a_process_that_is_killed_in_a_blocking_copy_loses_two_seconds_at_most(cuda):
    source = """
import ctypes, os, signal, threading
gpu.attach()
memory = gpu.made_by("cuMemAlloc_v2", ctypes.c_size_t(8))
for _ in range(40):
    gpu.spin(200)
threading.Timer(4, os.kill, [os.getpid(), signal.SIGTERM]).start()
gpu.call("cuMemcpyDtoH_v2", ctypes.create_string_buffer(8), memory, ctypes.c_size_t(8))
"""
    assert 10 <= cuda.record_python(source, status=-signal.SIGTERM).totals["kernels"] <= 21

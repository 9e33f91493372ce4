"""profile, start, stop and paused. Each script makes its own assertions, and any warning fails it."""

import json
import signal
import sys

from harness import BUILD, Recording, execute

PRELUDE = """
import threading, time, warnings, cuflame
warnings.simplefilter("error")
def kernels(profile):
    return {row.name: row.calls for row in profile.summary().kernels}
"""


def check(cuda, source, **variables):
    result = cuda.run_python(PRELUDE + source, **variables)
    assert result.stderr == ""
    return result


def test_a_block_waits_for_its_kernels_and_gives_typed_data(cuda):
    result = check(
        cuda,
        """
import pickle
gpu.attach()
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(10, stream, b"node") for _ in range(20)])
with cuflame.profile() as p:
    gpu.spin(300)
    gpu.replay(graph, stream)
    try:
        p.summary()
        raise SystemExit("a summary came too early")
    except RuntimeError:
        pass
summary = p.summary()
assert kernels(p) == {"spin": 1, "node": 20}, summary
assert summary.processes[0].complete and not any(summary.losses.values()), summary
# Kernels spin by the GPU's clock and are timed by the host's, so they may come out a little short.
longest = summary.kernels[0].total_ns
assert 299.7e6 < longest <= summary.gpus[0].busy_ns, (longest, summary.gpus)
assert 500e6 <= summary.totals.gpu_ns < 520e6, summary.totals
assert summary.lines[0].file.endswith("gpu.py") and summary.lines[0].line > 0
assert sum(p.stacks().values()) == summary.totals.gpu_ns
assert pickle.loads(pickle.dumps(p)).summary() == summary
p.export("saved.json")
print(summary)
""",
    )
    assert "in 21 kernels" in result.stdout
    assert Recording(cuda.folder / "saved.json").totals["kernels"] == 21
    assert sorted(path.name for path in cuda.folder.iterdir()) == ["job.py", "saved.json"]


def test_blocks_nest_under_run_and_take_only_their_own_launches(cuda):
    recording = cuda.record_python(
        PRELUDE
        + """
with cuflame.profile() as first:  # before CUDA has started
    gpu.attach()
    for name in (b"first", b"before", b"outer", b"inner", b"after"):
        gpu.kernel(name)
    gpu.spin(1, name=b"first")
gpu.spin(200, name=b"before")
with cuflame.profile() as outer:
    gpu.spin(200, name=b"outer")
    with cuflame.profile() as inner:
        gpu.spin(1, name=b"inner")
    gpu.spin(1, name=b"outer")
gpu.spin(1, name=b"after")
gpu.synchronise()
assert kernels(first) == {"first": 1}
assert kernels(inner) == {"inner": 1}
assert kernels(outer) == {"inner": 1, "outer": 2}
"""
    )
    assert (recording.totals["kernels"], recording.warnings) == (6, [])
    recording.assert_nothing_lost()


def test_starting_and_stopping_many_times(cuda):
    check(
        cuda,
        """
import os
def census():
    return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))
gpu.attach()
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(0.01, stream) for _ in range(5)])
for turn in range(100):
    assert cuflame.start(output="out") and cuflame.start()
    for _ in range(turn % 7):
        gpu.spin(0.01)
    gpu.replay(graph, stream)
    totals = cuflame.stop().summary().totals
    assert (totals.kernels, totals.unattributed, totals.dropped) == (5 + turn % 7, 0, 0), (turn, totals)
    gpu.spin(0.01)
    gpu.synchronise()
    if turn == 10:
        early = census()
assert census() <= early, (early, census())
assert cuflame.stop().error == "recording had not started"
assert len(os.listdir("out")) == 200
""",
    )


def test_blocks_overlap_from_many_threads(cuda):
    check(
        cuda,
        """
gpu.attach()
names = [b"k%d" % number for number in range(8)]
[gpu.kernel(name) for name in names]
found = []
def work(name):
    gpu.attach()
    for _ in range(10):
        with cuflame.profile() as p:
            for _ in range(3):
                gpu.spin(0.1, name=name)
        found.append(kernels(p)[name.decode()])
threads = [threading.Thread(target=work, args=[name]) for name in names]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
assert found == [3] * 80, found
""",
    )


def test_a_block_that_ends_during_a_capture_does_not_spoil_it(cuda):
    check(
        cuda,
        """
gpu.attach()
stream = gpu.new_stream()
def queue_work():
    with cuflame.profile() as p:
        gpu.spin(1, stream)
    assert kernels(p) == {}
with cuflame.profile() as whole:
    gpu.replay(gpu.capture(stream, queue_work), stream)
assert kernels(whole) == {"spin": 1}
""",
    )


def test_work_that_outlasts_the_timeout_is_reported(cuda):
    check(
        cuda,
        """
gpu.attach()
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    with cuflame.profile(timeout=0.1) as p:
        gpu.spin(3000)
(warning,) = caught
assert "still running" in str(warning.message) and warning.filename == __file__
totals = p.summary().totals
assert totals.kernels + totals.dropped == 1, totals
""",
    )


def test_paused_hands_cupti_to_a_tool_that_keeps_it(cuda):
    counts = cuda.folder / "bare.json"
    recording = cuda.record_python(
        PRELUDE
        + f"""
import ctypes
gpu.attach()
gpu.spin(100, name=b"before")
with cuflame.profile() as p:
    with cuflame.paused():
        ctypes.CDLL("{BUILD}/programs/libbare_client.so").InitializeInjection()
        with cuflame.paused():
            gpu.spin(1)
        gpu.spin(1)
        time.sleep(2)
    gpu.spin(1, name=b"after")
assert kernels(p) == {{"after": 1}}, p.summary()
assert p.summary().processes[0].recorded_ns < 1.9e9
""",
        BARE_CLIENT_OUTPUT=counts,
    )
    assert {row["name"]: row["calls"] for row in recording.summary["kernels"]} == {"before": 1, "after": 1}
    assert json.loads(counts.read_text())["kernels"] == 2
    recording.assert_nothing_lost()


def test_cupti_is_taken_back_for_a_later_recording_too(cuda):
    check(
        cuda,
        f"""
import ctypes
gpu.attach()
with cuflame.paused():
    ctypes.CDLL("{BUILD}/programs/libbare_client.so").InitializeInjection()
    gpu.spin(1)
with cuflame.profile() as p:
    with cuflame.paused():  # with no other tool
        gpu.spin(1)
    gpu.spin(1)
assert kernels(p) == {{"spin": 1}}
""",
        BARE_CLIENT_OUTPUT=cuda.folder / "bare.json",
    )


def test_a_native_signal_handler_may_exit_at_any_moment(stand_in):
    source = """
import ctypes, signal
libc = ctypes.CDLL(None)
libc.signal(signal.SIGALRM, libc.exit)
gpu.attach()
cuflame.start()
signal.setitimer(signal.ITIMER_REAL, 0.1)
while True:
    with cuflame.profile():
        pass
"""
    for _ in range(5):
        command = [sys.executable, stand_in.script(PRELUDE + source)]
        execute(command, env=stand_in.environment(), cwd=stand_in.folder, status=signal.SIGALRM, timeout=60)


def test_a_pause_that_begins_before_cuda_does(cuda):
    recording = cuda.record_python(
        PRELUDE
        + """
with cuflame.paused():
    gpu.attach()
    gpu.spin(1)
    gpu.synchronise()
gpu.spin(1, name=b"after")
gpu.synchronise()
"""
    )
    assert [row["name"] for row in recording.summary["kernels"]] == ["after"]
    recording.assert_nothing_lost()


def test_a_child_forked_within_a_block_leaves_it(cuda):
    check(
        cuda,
        """
import os
warnings.filterwarnings("ignore", ".*fork")
gpu.attach()
with cuflame.profile() as p:
    gpu.spin(1)
    child = os.fork()
if not child:
    os._exit(7)
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
assert kernels(p) == {"spin": 1}
""",
    )

"""The backward pass belongs to its caller. tests/gpu/test_torch.py asks the same of the real PyTorch."""

import sys

from harness import frame_at, under

SEVERAL = "[one of several backward calls]"


def test_it_is_under_the_calling_line_and_then_the_node_with_no_change_to_the_program(cuda):
    script = cuda.script("""
import threading
gpu.attach()
gpu.spin(0.01)
import fake_torch  # after recording began
def train():
    gpu.attach()
    for _ in range(3):
        fake_torch.forward()
        fake_torch.backward(5)  # first
        fake_torch.backward(2)  # second
thread = threading.Thread(target=train)
thread.start()
thread.join()  # so the main thread runs no Python meanwhile
try:
    fake_torch.run_backward("an error passes through")
except TypeError:
    fake_torch.backward(1)  # third
gpu.synchronise()
""")
    recording = cuda.record(sys.executable, script)
    counts = recording.stacks("--metric", "count")
    first = frame_at(script, "train", "# first")
    (stack,) = [stack for stack in counts if first in stack]
    assert stack[0] == first
    assert stack[2:4] == ("autograd backward", "AddmmBackward0")
    assert counts[stack] == 15
    assert under(counts, frame_at(script, "train", "# second"), "AddmmBackward0") == 6
    assert under(counts, frame_at(script, "<module>", "# third"), "AddmmBackward0") == 1
    assert recording.warnings == []
    recording.assert_nothing_lost()


def test_it_has_the_callers_labels_even_as_the_first_work_recorded(cuda):
    cuda.run_python("""
import cuflame, fake_torch
gpu.attach()
with cuflame.profile() as p:
    with cuflame.label(step="a"):
        fake_torch.backward(3)
    fake_torch.backward(4)
assert (p.summary().totals.kernels, p.select(step="a").summary().totals.kernels) == (7, 3)
""")


def test_two_callers_at_once_are_marked_and_keep_what_they_share(cuda):
    cuda.run_python(f"""
import threading, cuflame, fake_torch
def left():
    fake_torch.backward(3, company=2)
def right():
    fake_torch.backward(4, company=2)
def shared(train):
    gpu.attach()
    with cuflame.label(job="same", side=train.__name__):
        train()
gpu.attach()
gpu.kernel(b"gradient")
with cuflame.profile() as p:
    threads = [threading.Thread(target=shared, args=[train]) for train in (left, right)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    fake_torch.backward(1)
marked = {{stack: count for stack, count in p.stacks(metric="count").items() if {SEVERAL!r} in stack}}
((stack, count),) = marked.items()
assert count == 7 and stack[0].startswith("job.py:shared:") and stack[1] == {SEVERAL!r}, marked
assert p.select(job="same").summary().totals.kernels == 7
assert p.select(side="left").stacks() == p.select(side="right").stacks() == {{}}
assert p.summary().totals.kernels == 8

with cuflame.profile() as p:
    threads = [threading.Thread(target=train) for train in (left, right)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
assert {{stack[0] for stack in p.stacks()}} == {{{SEVERAL!r}}}
""")

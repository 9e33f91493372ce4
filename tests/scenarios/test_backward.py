"""The backward pass belongs to its caller. tests/gpu/test_torch.py asks the same of the real PyTorch."""

import sys

from harness import frame_at, job_source, under

SEVERAL = "[one of several backward calls]"


def test_it_is_under_the_calling_line_and_then_the_node_with_no_change_to_the_program(cuda):
    script = cuda.script(job_source("backward/calling_line"))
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
    cuda.run_python(job_source("backward/labels"))


def test_two_callers_at_once_are_marked_and_keep_what_they_share(cuda):
    cuda.run_python(job_source("backward/two_callers", several=SEVERAL))

"""cuflame.label. test_pythons.py runs the same program on every Python."""

import sys

from harness import PROGRAMS, execute


def test_labels_follow_threads_and_asyncio_tasks(cuda):
    result = execute([sys.executable, PROGRAMS / "labels.py"], env=cuda.environment())
    assert (result.stdout, result.stderr) == ("done\n", "")


def test_values_without_end_cost_labels_and_never_the_stack(cuda):
    cuda.run_python("""
import cuflame
gpu.attach()
with cuflame.profile() as p:
    for number in [*range(20000), 5]:
        with cuflame.label(request=number):
            gpu.spin(0)
summary = p.summary()
assert summary.totals.kernels == sum(p.stacks(metric="count").values()) == 20001
assert len(p.stacks(metric="count")) == 1 and summary.totals.other == 0
labelled = 20001 - summary.losses["unlabelled"]
assert 5000 < labelled < 20000, labelled
assert [p.select(request=n).summary().totals.kernels for n in (5, labelled - 2, labelled - 1)] == [2, 1, 0]
""")

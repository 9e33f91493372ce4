import threading

import fake_torch
import gpu
from given import several

import cuflame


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
marked = {stack: count for stack, count in p.stacks(metric="count").items() if several in stack}
((stack, count),) = marked.items()
assert count == 7 and stack[0].startswith("job.py:shared:") and stack[1] == several, marked
assert p.select(job="same").summary().totals.kernels == 7
assert p.select(side="left").stacks() == p.select(side="right").stacks() == {}
assert p.summary().totals.kernels == 8

with cuflame.profile() as p:
    threads = [threading.Thread(target=train) for train in (left, right)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
assert {stack[0] for stack in p.stacks()} == {several}

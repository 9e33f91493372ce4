import warnings

import gpu
from other_tool import load
from steps import work

import cuflame

other = load()
gpu.attach()
warnings.simplefilter("error")


def count():
    with cuflame.profile() as p:
        work(2, b"ours")
    return p.summary().totals.kernels


assert count() == 2
other.torch_start()
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    assert count() == 0
assert "another tool" in str(caught[0].message)
assert other.torch_stop() == 2
assert count() == 2
with cuflame.profile() as outer:
    other.torch_start()
    with cuflame.paused():
        work(1, b"theirs")
    work(1, b"theirs")
    assert other.torch_stop() == 2
    assert count() == 2
assert outer.summary().totals.kernels == 2 and outer.summary().paused_ns > 0

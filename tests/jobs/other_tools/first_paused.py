import gpu
from other_tool import load
from steps import work

import cuflame

other = load()
with cuflame.paused():
    gpu.attach()
work(2, b"ours")
other.torch_start()
work(3, b"theirs")
assert other.torch_stop() == 3
work(2, b"ours")

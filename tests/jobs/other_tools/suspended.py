import gpu
from other_tool import load
from steps import work

other = load()
gpu.attach()
other.torch_start()
work(2, b"theirs")
other.torch_suspend()
work(3, b"between")
other.torch_resume()
work(4, b"theirs")
assert other.torch_stop() == 6
other.torch_tear_down()
gpu.synchronise()
work(5, b"ours")
other.torch_start()
work(1, b"theirs")
assert other.torch_stop() == 1
work(5, b"ours")

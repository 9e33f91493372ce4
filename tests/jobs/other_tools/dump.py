import gpu
from other_tool import load
from steps import work

other = load()
gpu.attach()
other.torch_start()
other.torch_suspend()
work(3, b"between")
other.resume_with_dump()
work(4, b"theirs")
assert other.torch_stop() == 4

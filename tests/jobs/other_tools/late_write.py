import gpu
from other_tool import load
from steps import work

other = load()
gpu.attach()
for _ in range(3):
    gpu.spin(3000 * (not _), gpu.new_stream())  # it outlasts the wait before a hand-over
    other.torch_start()
    gpu.spin(1, name=b"theirs")
    assert other.torch_stop() == 1
    work(5, b"ours")

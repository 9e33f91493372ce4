import gpu
from given import tool
from other_tool import load
from steps import work

other = load()
gpu.attach()
for _ in range(3):
    other[f"{tool}_start"]()
    work(7, b"theirs")
    assert other[f"{tool}_stop"]() == 7
    work(5, b"ours")

import itertools
import string

import gpu

nvtx = gpu.nvtx()
gpu.attach()
words = ("".join(word) for word in itertools.product(string.ascii_lowercase, repeat=4))
names = [f"step {step}" for step in range(10_000)] + list(itertools.islice(words, 10_000))
for name in names:
    nvtx.push_registered(b"", name.encode() + 100 * b".")
    gpu.spin(0)  # launch
    nvtx.pop_in(b"")
for _depth in range(100):
    nvtx.push(b"deep")
for _depth in range(100):
    nvtx.pop()
gpu.synchronise()

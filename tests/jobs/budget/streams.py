import gpu
from given import streams

gpu.attach()
made = [gpu.new_stream() for _ in range(streams)]
for _ in range(30_000):
    for stream in made:
        gpu.spin(0.05, stream)
gpu.synchronise()

import gpu
from given import tool
from other_tool import load

other = load()
gpu.attach()
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(0.1, stream) for _ in range(10)])
for _ in range(20):
    gpu.replay(graph, stream)
    other[f"{tool}_start"]()
    gpu.replay(graph, stream)
    gpu.synchronise()
    assert other[f"{tool}_stop"]() == 10
gpu.replay(graph, stream)
gpu.synchronise()

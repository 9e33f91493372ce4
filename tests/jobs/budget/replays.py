import gpu

gpu.attach()
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(0.0005, stream) for _ in range(1000)])
for _ in range(2000):
    gpu.replay(graph, stream)
    gpu.synchronise()

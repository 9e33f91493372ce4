import gpu

gpu.attach()
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(0.01, stream) for _ in range(500)])
for _ in range(30):
    gpu.replay(graph, stream)  # often
gpu.replay(graph, stream)  # once
gpu.synchronise()

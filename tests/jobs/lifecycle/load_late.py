import gpu

gpu.attach()
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(0.01, stream) for _ in range(100)])
gpu.replay(graph, stream)
gpu.synchronise()
assert gpu.load_cuflame().cuflame_start() == 0
for _ in range(10):
    gpu.replay(graph, stream)  # graph
    gpu.spin(0.01, stream)  # plain
gpu.synchronise()

import gpu

gpu.attach()
for stream in [gpu.new_stream() for _ in range(4)]:
    gpu.spin(500, stream)
gpu.synchronise()

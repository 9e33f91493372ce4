import gpu

gpu.attach()
gpu.spin(3000)
for _ in range(160_000):
    gpu.spin(0.0001)
gpu.synchronise()

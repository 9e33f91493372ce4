import gpu

gpu.attach()
gpu.spin(500)
for _ in range(200):
    gpu.spin(0.01)  # queued
gpu.synchronise()

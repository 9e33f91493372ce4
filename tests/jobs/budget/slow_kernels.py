import gpu

gpu.attach()
for _ in range(60):
    for _ in range(400):
        gpu.spin(0.15)
    gpu.synchronise()

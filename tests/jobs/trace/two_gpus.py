import gpu

gpu.attach()
for device in (0, 1):
    gpu.call("cuCtxSetCurrent", gpu.made_by("cuDevicePrimaryCtxRetain", device))
    for _ in range(12):
        gpu.spin(50)
        gpu.synchronise()

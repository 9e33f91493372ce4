import gpu

library = gpu.load_cuflame()
for launches in (1, 2, 3):
    assert library.cuflame_start() == 0
    gpu.attach()
    for _ in range(launches):
        gpu.spin(1)
    gpu.synchronise()
    library.cuflame_stop()
    gpu.spin(1)
    gpu.synchronise()

import gpu

gpu.attach()
assert gpu.load_cuflame().cuflame_start() < 0
gpu.spin(1)
gpu.synchronise()
print("done")

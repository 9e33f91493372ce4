import gpu

gpu.attach()
for number in range(300):
    name = f"f{number}_" + "x" * 200
    exec(f"def {name}(depth): return {name}(depth - 1) if depth else gpu.spin(0.01)")
    globals()[name](50)
gpu.synchronise()

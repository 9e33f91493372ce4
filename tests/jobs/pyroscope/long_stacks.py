import gpu

import cuflame

gpu.attach()
name = "é" * 100
exec(f"def {name}(depth): return {name}(depth - 1) if depth else gpu.spin(1)")
globals()[name](900)
for number in range(200):
    with cuflame.label(request=number, **{f"key{n}": n for n in range(30)} if number < 2 else {}):
        gpu.spin(0.01)

import gpu

import cuflame

gpu.attach()
with cuflame.profile() as p, cuflame.label(a=1), cuflame.paused():
    gpu.spin(1)
print(p.summary())
assert p.stacks() == {} and not cuflame.start()

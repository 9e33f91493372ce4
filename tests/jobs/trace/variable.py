import gpu

import cuflame

gpu.attach()
cuflame.start(output="out")
with cuflame.label(step=3):
    gpu.spin(1)
gpu.spin(1)
try:
    cuflame.stop().export(format="perfetto")
except ValueError as error:
    print(error)

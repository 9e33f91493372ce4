import gpu
from given import sites

nvtx = gpu.nvtx()
gpu.attach()
exec(compile("def layer():\n" + "    gpu.spin(0.001)\n" * sites, "model.py", "exec"), model := {"gpu": gpu})
for _step in range(2):
    for number in range(80):
        nvtx.push(b"layer %d" % number)
        model["layer"]()
        nvtx.pop()
        gpu.synchronise()

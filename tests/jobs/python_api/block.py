import pickle

import gpu
from steps import kernels

import cuflame

gpu.attach()
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(10, stream, b"node") for _ in range(20)])
with cuflame.profile() as p:
    gpu.spin(300)
    gpu.replay(graph, stream)
    try:
        p.summary()
        raise SystemExit("a summary came too early")
    except RuntimeError:
        pass
summary = p.summary()
assert kernels(p) == {"spin": 1, "node": 20}, summary
assert summary.processes[0].complete and not any(summary.losses.values()), summary
# Kernels spin by the GPU's clock and are timed by the host's, so they may come out a little short.
longest = summary.kernels[0].total_ns
assert 299.7e6 < longest <= summary.gpus[0].busy_ns, (longest, summary.gpus)
assert 500e6 <= summary.totals.gpu_ns < 520e6, summary.totals
assert summary.lines[0].file.endswith("gpu.py") and summary.lines[0].line > 0
assert sum(p.stacks().values()) == summary.totals.gpu_ns
assert pickle.loads(pickle.dumps(p)).summary() == summary
p.export("saved.json")
print(summary)

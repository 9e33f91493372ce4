"""Another profiler, run between stretches of other work. usage: profilers.py JOB FOLDER

Every kernel takes 1 ms. Prints the milliseconds of the kernels that the other tool saw in each of its turns.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

import gpu

TURNS = 3
FOLDER = Path(sys.argv[2])


def work(count, name):
    for _ in range(count):
        gpu.spin(1, name=name)


def take_turns(profile):
    gpu.attach()
    stream = gpu.new_stream()
    gpu.kernel(b"node"), gpu.kernel(b"theirs"), gpu.kernel(b"ours")
    graph = gpu.capture(stream, lambda: [gpu.spin(1, stream, b"node") for _ in range(4)])

    def stretch(name):
        gpu.replay(graph, stream)
        gpu.synchronise()
        work(10, name)

    def theirs():
        stretch(b"theirs")
        gpu.synchronise()

    seen = []
    for turn in range(TURNS):
        stretch(b"ours")  # still running when the other starts
        seen.append(profile(theirs, FOLDER / str(turn)))
    stretch(b"ours")
    gpu.synchronise()
    return seen


def torch_kernels(profiler):
    events = [event for event in profiler.events() if event.device_type.name == "CUDA"]
    return [event.device_time / 1000 for event in events if event.name in ("theirs", "node")]


def with_torch(run, folder):
    import torch

    with torch.profiler.profile() as profiler:
        run()
    if os.environ.get("TEARDOWN_CUPTI"):
        # A thread of PyTorch's waits for the next runtime call to do that in, and hangs the exit without one.
        time.sleep(0.3)
        torch.cuda.synchronize()
        time.sleep(0.3)
    return torch_kernels(profiler)


def torch_plain():
    import torch

    torch.cuda.init()
    return take_turns(with_torch)


def torch_first():
    """The profiler is what starts CUDA."""
    seen = with_torch(lambda: (gpu.attach(), work(14, b"theirs"), gpu.synchronise()), None)
    work(10, b"ours")
    gpu.synchronise()
    return [seen]


def torch_scheduled():
    import torch

    gpu.attach()
    seen = []
    schedule = torch.profiler.schedule(wait=2, warmup=1, active=2, repeat=TURNS)
    with torch.profiler.profile(
        schedule=schedule, on_trace_ready=lambda p: seen.append(torch_kernels(p))
    ) as p:
        for step in range(5 * TURNS):
            work(7, b"ours" if step % 5 < 2 else b"theirs")
            gpu.synchronise()
            p.step()
    return seen


def torch_among_threads():
    import torch

    model = torch.nn.Linear(64, 64).cuda().requires_grad_(False)
    batch = torch.ones(8, 64, device="cuda")
    model(batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(batch)
    done = threading.Event()

    def repeat(step):
        with torch.cuda.stream(torch.cuda.Stream()):
            while not done.wait(0.0005):
                step()
                torch.cuda.current_stream().synchronize()

    threads = [threading.Thread(target=repeat, args=[step]) for step in (graph.replay, lambda: model(batch))]
    gpu.attach()
    gpu.kernel(b"theirs")
    [thread.start() for thread in threads]
    seen = []
    for _ in range(60):
        seen.append(with_torch(lambda: (work(14, b"theirs"), gpu.synchronise()), None))
        work(10, b"ours")
    done.set()
    [thread.join() for thread in threads]
    gpu.synchronise()
    return seen


def jax_plain():
    import jax

    def with_jax(run, folder):
        with jax.profiler.trace(folder):
            run()
        (path,) = folder.rglob("*.xplane.pb")
        planes = jax.profiler.ProfileData.from_file(str(path)).planes
        lines = [
            line for plane in planes if "GPU" in plane.name for line in plane.lines if "Stream" in line.name
        ]
        return [e.duration_ns / 1e6 for line in lines for e in line.events if e.name in ("theirs", "node")]

    jax.devices()
    return take_turns(with_jax)


def proton():
    import torch

    torch.cuda.init()
    loaded = next(word for word in Path("/proc/self/maps").read_text().split() if "/libcupti.so" in word)
    (FOLDER / "libcupti.so").symlink_to(loaded)
    os.environ["TRITON_CUPTI_LIB_PATH"] = str(FOLDER)  # or it loads a second copy
    from triton import profiler

    def kernels(node):
        metrics = node["metrics"]
        count = metrics.get("count", 0) if node["frame"]["name"] in ("theirs", "node") else 0
        own = [metrics["time (ns)"] / count / 1e6] * count if count else []
        return own + [ms for child in node["children"] for ms in kernels(child)]

    def with_proton(run, folder):
        profiler.start(str(folder))
        run()
        profiler.finalize()
        return kernels(json.loads(folder.with_suffix(".hatchet").read_text())[0])

    return take_turns(with_proton)


print(json.dumps(globals()[sys.argv[1]]()))

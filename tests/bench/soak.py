"""Long runs: every operation is counted, and memory stays flat. Exits with 1 if not.

graphs     on a GPU, 50 million kernels in graphs
launches   on the stand-in, a billion launches
novelties  on the stand-in, 3 million launches that each have new stacks and names
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import BUILD, CUFLAME, LIBRARY, TESTS, Cuda, Recording, execute, gpu_count
from subject import Subject

PARTS = 5
MAX_GROWTH = 1.05  # of the most in the last fifth, over the most before the middle
MAX_OVERLAP = 0.001  # the kernels run one after another, but CUPTI's times for them touch
MIN_READINGS = 20


def injected(cuda, folder):
    return cuda.environment(
        CUDA_INJECTION64_PATH=LIBRARY, NVTX_INJECTION64_PATH=LIBRARY, CUFLAME_OUTPUT=folder
    )


def resident_mb(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1000


def gpu_mb(pid):
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(execute(query).stdout) * 2**20 / 1e6


def watch(pid, is_done, gauges):
    """Returns each gauge's readings while the work went on."""
    readings = {name: [] for name in gauges}
    while not is_done():
        for name, gauge in gauges.items():
            readings[name].append(gauge(pid))
        time.sleep(0.5)
    return readings


def is_flat(name, readings):
    if len(readings) < MIN_READINGS:
        print(f"  {name}: the run was too short to judge")
        return False
    peaks = [max(readings[len(readings) * i // PARTS :][: len(readings) // PARTS + 1]) for i in range(PARTS)]
    growth = peaks[-1] / max(readings[: len(readings) // 2 + 1])
    print(f"  {name}, most in each fifth: {', '.join(f'{peak:.0f}' for peak in peaks)} MB; {growth:.3f}x")
    return growth <= MAX_GROWTH


def conclude(folder, kernels, took, readings, allowed=()):
    summary = Recording(folder).summary
    totals = summary["totals"]
    losses = {kind: count for kind, count in summary["losses"].items() if count}
    size = sum(path.stat().st_size for path in folder.glob("*.json"))
    print(f"  {totals['kernels']:,} of {kernels:,} kernels in {took:.0f} s; a profile of {size / 1e6:.2f} MB")
    print(f"  {totals['unattributed']:,} unattributed, {totals['other']:,} under [other], losses: {losses}")
    is_exact = totals["kernels"] == kernels and not totals["unattributed"] and set(losses) <= set(allowed)
    return all([is_exact, *(is_flat(name, values) for name, values in readings.items())])


def run_watched(command, env, gauges):
    began = time.monotonic()
    with subprocess.Popen([*map(str, command)], env=env, stdout=subprocess.PIPE, text=True) as process:
        readings = watch(process.pid, lambda: process.poll() is not None, gauges)
        output = process.stdout.read()
    if process.returncode:
        sys.exit(f"{command[0]} ended with {process.returncode}")
    return output, time.monotonic() - began, readings


def graphs(cuda, options):
    program, folder, replays = cuda.folder / "graph_soak", cuda.new_folder(), round(500_000 * options.scale)
    execute(["nvcc", "-O2", "-arch=native", TESTS / "bench/workloads/graph_soak.cu", "-o", program])
    gauges = {"host memory": resident_mb, "GPU memory": gpu_mb}
    output, took, readings = run_watched([program, replays], injected(cuda, folder), gauges)
    print(f"  the program: {output.strip()}")
    summary = Recording(folder).summary
    (kernel,), (used,) = summary["kernels"], summary["gpus"]
    print(f"  each kernel took {kernel['min_ns']:,} to {kernel['max_ns']:,} ns")
    print(f"  in all {kernel['total_ns']:,} ns, with the GPU busy for {used['busy_ns']:,}")
    overlap = kernel["total_ns"] / used["busy_ns"] - 1
    print(f"  they overlap by {overlap:.4%}")
    are_valid = kernel["min_ns"] > 0 and overlap < MAX_OVERLAP and used["busy_ns"] < took * 1e9
    return conclude(folder, int(output.split()[1]), took, readings) and are_valid


def launches(cuda, options):
    folder = cuda.new_folder()
    subject = Subject(
        [CUFLAME, "run", "-o", folder, BUILD / "programs/flood", options.pace, 0], folder, cuda.environment()
    )
    subject.connect()
    subject.ask("begin")

    def work():
        began, done = time.monotonic(), 0
        while done < 1e9 * options.scale:
            done += subject.ask("run", 1)[1]
        return done, time.monotonic() - began

    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        readings = watch(subject.pid, working.done, {"memory": resident_mb})
    subject.dismiss()
    subject.wait()
    return conclude(folder, *working.result(), readings)


def novelties(cuda, options):
    library, folder, count = cuda.folder / "libpaths.so", cuda.new_folder(), round(3_000_000 * options.scale)
    execute(["cc", "-O2", "-shared", "-fPIC", TESTS / "bench/subjects/paths.c", "-o", library])
    command = [sys.executable, TESTS / "bench/subjects/novelties.py", count, library]
    _, took, readings = run_watched(command, injected(cuda, folder), {"memory": resident_mb})
    return conclude(folder, count, took, readings, allowed=["unlabelled"])


def main():
    soaks = {soak.__name__: soak for soak in (graphs, launches, novelties)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=soaks)
    parser.add_argument("--scale", type=float, default=1, help="the share of each to run")
    parser.add_argument("--pace", type=int, default=1_000_000, help="launches a second, for `launches`")
    options = parser.parse_args()
    held = []
    for name in [options.only] if options.only else soaks:
        real = name == "graphs"
        print(f"{name}, on {'a GPU' if real else 'the stand-in (no GPU)'}", flush=True)
        if real and not gpu_count():
            print("  SKIPPED: needs an NVIDIA GPU")
            continue
        with tempfile.TemporaryDirectory() as folder:
            held.append(soaks[name](Cuda(Path(folder), real), options))
    return not all(held)


if __name__ == "__main__":
    sys.exit(main())

"""What cuflame adds to each launch, beyond what CUPTI itself costs.

On a GPU it runs workloads/storm.cu, and exits with 1 if the target is missed. Without one it runs the same
loop on the stand-in, which shows cuflame's own work but says nothing about a GPU.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import BARE_CLIENT, DRIVER_API, LIBRARY, TESTS, Cuda, Recording, execute, gpu_count

TARGET_US = 0.5
WARM_UP_LAUNCHES = 1000


def microseconds(cuda, command, launches, tool):
    folder = cuda.new_folder()
    variables = {"CUDA_INJECTION64_PATH": tool, "CUFLAME_OUTPUT": folder} if tool else {}
    output = execute([*command, launches], env=cuda.environment(**variables)).stdout
    if tool == LIBRARY:
        assert Recording(folder).totals["kernels"] == launches + WARM_UP_LAUNCHES
    if tool == LIBRARY and cuda.real:
        Recording(folder).assert_nothing_lost()
    return float(output.split()[1])


def describe(values):
    low, median, high = statistics.quantiles(values, n=4)
    return f"{median:6.3f} us a launch (quartiles {low:.3f} to {high:.3f})"


def measure(cuda, rounds, launches):
    command = [*DRIVER_API, "storm"]
    if cuda.real:
        command = [cuda.folder / "storm"]
        execute(["nvcc", "-O2", "-arch=native", TESTS / "bench/workloads/storm.cu", "-o", *command])
    tools = [("no profiler", None), ("bare client", BARE_CLIENT), ("cuflame", LIBRARY)]
    times = {name: [] for name, _ in tools}
    for turn in range(rounds):
        for name, tool in tools[:: -1 if turn % 2 else 1]:
            times[name].append(microseconds(cuda, command, launches, tool))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--launches", type=int, default=500_000)
    options = parser.parse_args()
    real = gpu_count() > 0
    with tempfile.TemporaryDirectory() as folder:
        times = measure(Cuda(Path(folder), real), options.rounds, options.launches)
    print(f"storm on {'the GPU' if real else 'the stand-in (no GPU)'}, medians of {options.rounds} rounds")
    for name, values in times.items():
        print(f"  {name:<22}{describe(values)}")
    added = [ours - bare for ours, bare in zip(times["cuflame"], times["bare client"], strict=True)]
    print(f"  {'cuflame above bare':<22}{describe(added)}; target on a GPU: {TARGET_US}")
    return real and statistics.median(added) > TARGET_US


if __name__ == "__main__":
    sys.exit(main())

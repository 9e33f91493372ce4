"""What a gigabyte of debug information adds to a job, plain and compressed, on the stand-in."""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[1] / "languages"))

from harness import LIBRARY, Cuda, Recording, execute
from lines import KERNEL, SOURCES, build, users_part

# All of it is local, so that the linker takes any number of copies.
FILLER = """#include <future>
#include <regex>
__attribute__((used)) static bool matches(const char *text) {
    return std::async([=] { return std::regex_match(text, std::regex(text)); }).get();
}
"""
VARIANTS = {
    "none": "--strip-debug",
    "plain": "--decompress-debug-sections",
    "zlib": "--compress-debug-sections=zlib",
    "zstd": "--compress-debug-sections=zstd",
}


def debug_bytes(path):
    rows = [line.split() for line in execute(["size", "-A", path]).stdout.splitlines()]
    return sum(int(row[1]) for row in rows if row and row[0].startswith(".debug") and row[0] != ".debug_str")


def build_large(folder, size):
    filler = folder / "filler.o"
    execute(["g++", "-O1", "-g", "-c", "-xc++", "-", "-o", filler], input=FILLER)
    copies = [filler] * (size // debug_bytes(filler) + 1)
    return build(SOURCES / "solver.c", folder, *copies, "-Wl,--no-as-needed", "-lstdc++")


def mebibytes(process, field):
    try:
        return int((process / "status").read_text().partition(f"{field}:")[2].split()[0]) / 1024
    except (OSError, IndexError):
        return 0


def reader_memory():
    """Without the files that it maps."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "exe").readlink() == LIBRARY.with_name("cuflame-dwarf"):
                return mebibytes(process, "RssAnon")
    return 0


def measure(cuda, program, steps):
    folder = cuda.new_folder()
    env = cuda.environment(CUDA_INJECTION64_PATH=LIBRARY, CUFLAME_OUTPUT=folder, **KERNEL)
    start, peak, reader = time.monotonic(), 0, 0
    job = subprocess.Popen([program, str(steps)], env=env)
    while job.poll() is None:
        peak, reader = max(peak, mebibytes(Path(f"/proc/{job.pid}"), "VmHWM")), max(reader, reader_memory())
        time.sleep(0.05)
    seconds = time.monotonic() - start
    recording = Recording(folder)
    recording.assert_nothing_lost()
    stacks = recording.stacks()
    with_line = sum(ns for stack, ns in stacks.items() if users_part(stack)) / sum(stacks.values())
    return peak, reader, seconds, with_line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--steps", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cuda = Cuda(Path(scratch), real=False)
        whole = build_large(cuda.folder, options.megabytes * 10**6)
        print(f"{debug_bytes(whole) / 1e6:,.0f} MB of debug information")
        print("variant  job MiB  added  reader MiB  time, against none  GPU time with a line")
        base = None
        for name, option in VARIANTS.items():
            execute(["objcopy", option, whole, cuda.folder / "variant"])
            job, reader, seconds, with_line = figures = measure(cuda, cuda.folder / "variant", options.steps)
            base = base or figures
            memory = f"{job:8.1f} {job - base[0]:6.1f} {reader:11.0f}"
            print(f"{name:7} {memory} {seconds / base[2]:19.3f} {with_line:21.0%}")


if __name__ == "__main__":
    main()

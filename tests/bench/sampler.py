"""The share of a core that sampling the host takes while the GPU is idle. Without a GPU, on the stand-in."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import TESTS, Cuda, gpu_count

TARGET = 0.01


def main():
    print("On a GPU" if gpu_count() else "On the stand-in")
    shares = []
    with tempfile.TemporaryDirectory() as folder:
        cuda = Cuda(Path(folder), real=bool(gpu_count()))
        for threads in (1, 8, 64):
            recording = cuda.record(sys.executable, TESTS / "bench/subjects/stalling.py", threads)
            assert recording.summary["findings"][0]["name"].startswith("stalling.py:prepare:")
            shares.append(float(recording.process.stdout))
            print(f"  {threads:>2} threads, 100 frames deep: {shares[-1]:.2%} of a core")
    return max(shares) > TARGET


if __name__ == "__main__":
    sys.exit(main())

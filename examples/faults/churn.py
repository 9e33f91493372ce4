"""Allocates and frees a temporary in every step. With --mended CuPy's pool keeps it. Needs CuPy."""

import sys

import cupy

MENDED = "--mended" in sys.argv


def main() -> None:
    if not MENDED:
        cupy.cuda.set_allocator(None)
    field = cupy.ones((4096, 4096), dtype=cupy.float32)
    for _ in range(2000):
        decayed = field * 0.999  # planted
        field[...] = decayed
    print(float(field[0, 0]))


if __name__ == "__main__":
    main()

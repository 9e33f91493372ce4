"""An always-on CUDA profiler. Importing this package loads neither CUDA nor the profiler."""

from importlib.metadata import version
from pathlib import Path

__all__ = ["__version__", "library_path"]

__version__: str = version("cuflame")


def library_path() -> Path:
    """Return the path of libcuflame.so, as CUDA_INJECTION64_PATH wants it."""
    return Path(__file__).resolve().parent / "lib" / "libcuflame.so"

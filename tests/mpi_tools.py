"""Builds and starts programs with the MPI on the PATH, on this host alone."""

import functools
import sys
from pathlib import Path

from harness import execute, need_program

# Open MPI's, and MPICH's. Each ignores the other's.
LOOPBACK = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": 1,
    "HYDRA_IFACE": "lo",
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "shm",
}


def mpirun(ranks):
    return [need_program("mpirun"), "-host", f"localhost:{ranks}", "-n", ranks]


def build(compiler, source, folder, *options):
    program = folder / source.stem
    flags = ["-O1", "-fno-inline", *options]
    execute([need_program(compiler), *flags, source, "-o", program], cwd=folder)
    return program


@functools.cache
def python_with_mpi4py():
    import pytest

    for python in (sys.executable, "/usr/bin/python3"):
        if Path(python).exists() and not execute([python, "-c", "import mpi4py"], status=None).returncode:
            return python
    return pytest.skip("needs mpi4py")

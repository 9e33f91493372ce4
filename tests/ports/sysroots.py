"""Builds against the glibc 2.28 that `./dev` installs."""

import os

import pytest
from harness import ROOT, execute


def sysroot_for(architecture):
    home = ROOT / ".tools/sysroot" / architecture
    if not (home / "installed.txt").exists():
        pytest.skip(f"needs glibc 2.28 for {architecture}, which `./dev` installs with micromamba")
    return home


def glibc_in(sysroot):
    (folder,) = sysroot.glob("conda/*-conda-linux-gnu/sysroot")
    return folder


def build_against(sysroot, folder, *targets):
    settings = {
        "CMAKE_TOOLCHAIN_FILE": ROOT / "cmake/sysroot.cmake",
        "CUFLAME_SYSROOT": sysroot,
        "CUFLAME_TESTS": "ON",
        "CUFLAME_USE_TOOLKIT": "OFF",
        "CUFLAME_CUDA_WHEELS": ROOT / ".tools/cuda",
    }
    execute(["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *(f"-D{k}={v}" for k, v in settings.items())])
    execute(["cmake", "--build", folder, "--parallel", os.cpu_count(), "--target", *targets])
    return folder

"""Runs a program with cuflame and without, and holds the two to the same output and status."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, LIBRARY, TIMEOUT_S, Recording, execute

PROGRAMS = Path(__file__).with_name("programs")


def scene(program, *arguments, build=BUILD):
    return [build / f"programs/hostile_{program}", *arguments]


def python(cuda, source):
    return [sys.executable, cuda.script(source)]


def injected(folder, library=LIBRARY):
    return {"CUDA_INJECTION64_PATH": library, "CUFLAME_OUTPUT": folder, "CUFLAME_RUN": "hostile"}


def programs_own(stderr):
    """Figures on stderr are measurements, and differ from run to run."""
    return [re.sub(r"\d+", "#", line) for line in stderr.splitlines() if not line.startswith("cuflame:")]


def unharmed(cuda, command, status=0, warnings=0, timeout=TIMEOUT_S, **variables):
    """The recording. cuflame is injected, so that no launcher stands between the program and its status."""
    folder = cuda.new_folder()

    def run(name, more):
        home = folder.with_name(f"{folder.name}-{name}")
        home.mkdir()
        return execute(
            command, env=cuda.environment(**variables | more), status=status, cwd=home, timeout=timeout
        )

    with ThreadPoolExecutor() as pool:
        alone, profiled = pool.map(run, ["alone", "profiled"], [{}, injected(folder)])
    assert profiled.stdout == alone.stdout != ""
    assert programs_own(profiled.stderr) == programs_own(alone.stderr)
    recording = Recording(folder, profiled)
    assert warnings in (None, len(recording.warnings)), profiled.stderr
    return recording


def counts(recording):
    return recording.functions("--metric", "count", "--frames", "all")


def figure(recording, pattern):
    return int(re.search(pattern, recording.process.stderr)[1])

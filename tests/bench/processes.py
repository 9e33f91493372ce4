"""Whole processes, each under one tool from its start: what spells in one process cannot show."""

import importlib.util
import random
import shutil
from dataclasses import dataclass

from harness import BARE_CLIENT, CUFLAME, Recording
from spells import BARE, BUDGET, EXACT, NONE
from subject import Subject

TORCH_PROFILER, PROTON, NSIGHT = "torch.profiler", "Proton", "Nsight Systems"
OURS = [NONE, BARE, EXACT, BUDGET]
PEERS = [TORCH_PROFILER, PROTON, NSIGHT]
NSYS_OPTIONS = ["--trace=cuda", "--cuda-graph-trace=node", "--sample=none", "--cpuctxsw=none"]
WARM_UP_S = 0.3


@dataclass
class Run:
    seconds_a_step: float
    start_up_s: float
    cpu_share: float  # of cuflame's threads
    resident_bytes: int
    output_bytes: int = 0
    coverage: float = 1


def is_installed(peer):
    if peer == NSIGHT:
        return shutil.which("nsys") is not None
    return importlib.util.find_spec("triton" if peer == PROTON else "torch") is not None


def spawn(cuda, program, tool):
    folder = cuda.new_folder()
    folder.mkdir()
    launchers = {
        EXACT: [CUFLAME, "run", "-o", folder, "--"],
        BUDGET: [CUFLAME, "run", "-o", folder, "--budget", 1, "--"],
        NSIGHT: ["nsys", "profile", *NSYS_OPTIONS, "-o", folder / "report"],
    }
    command = program.command(tool if tool in (TORCH_PROFILER, PROTON) else "-", folder)
    variables = {"CUDA_INJECTION64_PATH": BARE_CLIENT} if tool == BARE else {}
    return Subject([*launchers.get(tool, []), *command], folder, cuda.environment(**variables))


def measure(subject, seconds, spawning_s):
    start_up_s = spawning_s + subject.ask("begin")[0]
    subject.ask("run", 0)
    subject.pin()
    subject.ask("run", WARM_UP_S)
    cpu = subject.cuflames_cpu_seconds()
    took, steps = subject.ask("run", seconds)
    cpu = subject.cuflames_cpu_seconds() - cpu
    return Run(took / steps, start_up_s, cpu / took, subject.resident_bytes())


def add_output(run, subject, tool):
    if tool != NSIGHT:
        subject.wait()
    else:  # where it cannot make its report, it fails and leaves the raw recording
        subject.process.wait()
    run.output_bytes = sum(path.stat().st_size for path in subject.folder.rglob("*") if path.is_file())
    if tool in (EXACT, BUDGET):
        recording = Recording(subject.folder)
        recording.assert_nothing_lost()
        run.coverage = recording.summary["coverage"]


def run_each(cuda, program, tools):
    """One process for each tool. Pythons import side by side, which does not count as start-up."""
    tools = random.sample(tools, len(tools))
    subjects = {tool: spawn(cuda, program, tool) for tool in tools if program.is_python}
    try:
        for subject in subjects.values():
            subject.connect()
        runs = {}
        for tool in tools:
            spawning_s = 0
            if not program.is_python:
                subjects[tool] = spawn(cuda, program, tool)
                spawning_s = subjects[tool].connect()
            runs[tool] = measure(subjects[tool], program.seconds, spawning_s)
            subjects[tool].dismiss()
            add_output(runs[tool], subjects[tool], tool)
        return runs
    finally:
        for subject in subjects.values():
            subject.process.terminate()

"""Whole processes, each under one tool from its start: what spells in one process cannot show."""

import importlib.util
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness import BARE_CLIENT, CUFLAME, Recording
from spells import BARE, BUDGET, EXACT, NONE
from subject import Subject

TORCH_PROFILER, PROTON, NSIGHT = "torch.profiler", "Proton", "Nsight Systems"
OURS = [NONE, BARE, EXACT, BUDGET]
PEERS = [TORCH_PROFILER, PROTON, NSIGHT]
NSYS_OPTIONS = ["--trace=cuda", "--cuda-graph-trace=node", "--sample=none", "--cpuctxsw=none"]
WARM_UP_S = 0.3
PEER_S = 1  # at most: torch.profiler takes many times as long to write what it has recorded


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


def under_tool(cuda, tool, command, folder):
    """The command and its environment."""
    launchers = {
        EXACT: [CUFLAME, "run", "-o", folder, "--"],
        BUDGET: [CUFLAME, "run", "-o", folder, "--budget", 1, "--"],
        NSIGHT: ["nsys", "profile", *NSYS_OPTIONS, "-o", folder / "report"],
    }
    variables = {"CUDA_INJECTION64_PATH": BARE_CLIENT} if tool == BARE else {}
    return [*launchers.get(tool, []), *command], cuda.environment(**variables)


def spawn(cuda, program, tool):
    folder = cuda.new_folder()
    folder.mkdir()
    command = program.command(tool if tool in (TORCH_PROFILER, PROTON) else "-", folder)
    command, env = under_tool(cuda, tool, command, folder)
    return Subject(command, folder, env)


def measure(subject, seconds, start_up_s):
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


def run_group(cuda, program, tools):
    """What is timed happens in one process at a time. Python's imports, first steps and exits, which take
    most of the time, happen side by side."""
    subjects, start_ups = {}, {}
    try:
        subjects = {tool: spawn(cuda, program, tool) for tool in tools}
        spawning = {tool: subject.connect() for tool, subject in subjects.items()}
        for tool, subject in subjects.items():
            start_ups[tool] = subject.ask("begin")[0] + (0 if program.is_python else spawning[tool])
        with ThreadPoolExecutor(len(tools)) as pool:
            list(pool.map(lambda subject: subject.ask("run", 0), subjects.values()))
        runs = {
            tool: measure(
                subject, min(program.seconds, PEER_S) if tool in PEERS else program.seconds, start_ups[tool]
            )
            for tool, subject in subjects.items()
        }
        for subject in subjects.values():
            subject.dismiss()
        for tool, subject in subjects.items():
            add_output(runs[tool], subject, tool)
        return runs
    finally:
        for subject in subjects.values():
            subject.process.terminate()


def run_each(cuda, program, tools):
    """One process for each tool, in a random order."""
    tools = random.sample(tools, len(tools))
    runs = {}
    for first in range(0, len(tools), program.at_once):
        runs |= run_group(cuda, program, tools[first : first + program.at_once])
    return runs

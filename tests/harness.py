"""Runs cuflame, and programs under it, as a user would."""

import ctypes
import importlib.util
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
BUILD = Path(os.environ.get("CUFLAME_TEST_BUILD", ROOT / "build")).resolve()
CUFLAME = Path(os.environ.get("CUFLAME_TEST_PROGRAM", BUILD / "bin/cuflame")).resolve()
LIBRARY = Path(os.environ.get("CUFLAME_TEST_LIBRARY", BUILD / "lib/libcuflame.so")).resolve()
SITE = BUILD / "site-packages"  # the wheel, installed
BARE_CLIENT = BUILD / "programs/libbare_client.so"
PROGRAMS = TESTS / "scenarios/programs"
DRIVER_API = [BUILD / "programs/driver_api", PROGRAMS / "spin.ptx"]
FLAMEGRAPH = Path(os.environ.get("FLAMEGRAPH_PL", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"))
# Recorded on a GPU.
DEMO = ROOT / "examples/gpt-h100.json"
TRAINING = ROOT / "examples/train-h200.json.gz"
REAL_JOBS = TESTS / "profiles/jobs"
MODULES = REAL_JOBS / "llama-modules.json.gz"  # compiled
RECOMPUTED = REAL_JOBS / "lightning-modules.json.gz"
WHOLE_RUN = TESTS / "profiles/whole-run-h100.json"
COMMUNICATION = TESTS / "samples/profile-v1-whole-run.json"
LEAK = TESTS / "samples/profile-v1-memory.json"  # on the stand-in, until it runs out of memory
SYNCHRONISE = TESTS / "profiles/synchronise-h100.json"
SYNCHRONISE_MENDED = TESTS / "profiles/synchronise-mended-h100.json"
# These hold only the GPU's work.
GPT = TESTS / "profiles/gpt-h100.json"
GPT_CHANGED = TESTS / "profiles/gpt-changed-h100.json"
TORCH_JOBS = TESTS / "profiles/torch_jobs-h100.json"
DASK_JOBS = TESTS / "profiles/dask-h100.json"
COUNTS = ["kernels", "copies", "copy_bytes", "memsets", "memset_bytes"]
MS = 1_000_000
MIB = 1 << 20
TIMEOUT_S = 300


def gpu_count():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


def need(package):
    import pytest

    if not importlib.util.find_spec(package):
        pytest.skip(f"needs {package}")


def need_program(name):
    import pytest

    return shutil.which(name) or pytest.skip(f"needs {name}")


def torch_python(version="newest"):
    """A Python that has PyTorch for the CPU."""
    import pytest

    path = Path(os.environ.get("CUFLAME_TEST_TORCH", ROOT / ".tools/torch" / version / "bin/python3"))
    return path if path.exists() else pytest.skip(f"needs PyTorch at {path}")


def torchrun(ranks):
    """The start of a command, with a port of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = ["--master-addr", "127.0.0.1", "--master-port", free.getsockname()[1]]
    return [sys.executable, "-m", "torch.distributed.run", *place, "--nproc-per-node", ranks]


def clean_environment(**more):
    ours = ("CUFLAME_", "CUDA_INJECTION", "NVTX_INJECTION", "FAKE_CUDA_", "COLUMNS", "NO_COLOR")
    ours += ("RANK", "SLURM_", "PMI_", "OMPI_COMM_", "TORCHELASTIC_")  # these would become labels
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {name: str(value) for name, value in more.items()}


def execute(command, env=None, status=0, **options):
    """Runs the command to its end. `status` None accepts any."""
    options = {"capture_output": True, "text": True, "errors": "replace", "timeout": TIMEOUT_S} | options
    result = subprocess.run([str(word) for word in command], env=env or clean_environment(), **options)
    assert status in (None, result.returncode), (
        f"status {result.returncode}\n{result.stdout}\n{result.stderr}"
    )
    return result


def cuflame(*arguments, **options):
    return execute([CUFLAME, *arguments], **options)


def job_source(name, **given):
    """The text of a program in tests/jobs/, with these values in place of its `from given import ...`."""
    values = "; ".join(f"{key} = {value!r}" for key, value in given.items())
    return re.sub(r"(?m)^from given import .*", lambda _: values, (TESTS / f"jobs/{name}.py").read_text())


def parse_folded(text):
    lines = [line.rpartition(" ") for line in text.splitlines()]
    stacks = {tuple(stack.split(";")): int(value) for stack, _, value in lines}
    assert len(stacks) == len(lines), "a stack stands twice"
    return stacks


def under(stacks, *frames):
    """The sum over the stacks that hold all these frames."""
    return sum(value for stack, value in stacks.items() if set(frames) <= set(stack))


def frame_at(path, function, text):
    """The folded name of the one line in the file that holds this text."""
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return f"{path.name}:{function}:{number}"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def draw(folded_text):
    """The SVG from the real flamegraph.pl, which must have had nothing to complain of."""
    result = execute(["perl", FLAMEGRAPH, "--countname", "ns"], input=folded_text)
    assert result.stderr == ""
    return result.stdout


def keep(recording, name):
    """Prints its findings, and copies it to CUFLAME_TEST_KEEP if that is set."""
    if folder := os.environ.get("CUFLAME_TEST_KEEP"):
        shutil.rmtree(f"{folder}/{name}", ignore_errors=True)  # an earlier run's
        shutil.copytree(recording.folder, f"{folder}/{name}")
    print((recording.process.stderr or "").split("\n\nshare")[0])


class Recording:
    def __init__(self, folder, process=None):
        self.folder = folder
        self.process = process

    @property
    def summary(self):
        return json.loads(cuflame("summary", self.folder, "--json").stdout)

    @property
    def totals(self):
        return self.summary["totals"]

    @property
    def warnings(self):
        return [line for line in self.process.stderr.splitlines() if line.startswith("cuflame:")]

    def stacks(self, *options):
        return parse_folded(cuflame("export", self.folder, "--format", "folded", *options).stdout)

    def functions(self, *options):
        """The stacks, with each line of C or C++ as its function alone."""
        merged = Counter()
        for stack, value in self.stacks(*options).items():
            merged[tuple(re.sub(r"^\w+\.(?:c|cpp|h):(.*):\d+$", r"\1", frame) for frame in stack)] += value
        return dict(merged)

    def assert_nothing_lost(self):
        summary = self.summary
        assert [summary["totals"][key] for key in ("unattributed", "dropped", "other")] == [0, 0, 0]
        assert not any(summary["losses"].values()), summary["losses"]
        assert all(process["complete"] for process in summary["processes"])


class Cuda:
    """A driver to run programs on: a real one, or the stand-in."""

    def __init__(self, folder, real):
        self.folder = folder
        self.real = real
        self.runs = 0

    def environment(self, **more):
        stand_in = {} if self.real else {"LD_LIBRARY_PATH": BUILD / "fake_cuda"}
        return clean_environment(
            **{"PYTHONPATH": f"{PROGRAMS}:{SITE}", "TEST_BUILD": BUILD} | stand_in | more
        )

    def new_folder(self):
        self.runs += 1
        return self.folder / f"out{self.runs}"

    def record(self, *command, status=0, options=(), cwd=None, **variables):
        folder = self.new_folder()
        env = self.environment(**variables)
        return Recording(
            folder, cuflame("run", "-o", folder, *options, "--", *command, env=env, status=status, cwd=cwd)
        )

    def script(self, source, name="job.py"):
        path = self.folder / name
        path.write_text(source if "import gpu\n" in source else "import gpu\n" + source)
        return path

    def record_python(self, source, **options):
        return self.record(sys.executable, self.script(source), **options)

    def run_python(self, source, python=sys.executable, **variables):
        """Without the launcher, in a folder of its own."""
        return execute([python, self.script(source)], env=self.environment(**variables), cwd=self.folder)

    def bare_totals(self, *command, **variables):
        output = self.new_folder()
        env = self.environment(CUDA_INJECTION64_PATH=BARE_CLIENT, BARE_CLIENT_OUTPUT=output, **variables)
        execute(command, env=env)
        processes = [json.loads(line) for line in output.read_text().splitlines()]
        return {key: sum(process[key] for process in processes) for key in processes[0]}

    def assert_equals_bare_client(self, *command, **variables):
        bare = self.bare_totals(*command, **variables)
        recording = self.record(*command, **variables)
        totals = recording.totals
        print(f"bare client: {bare}\ncuflame:     {totals}")
        assert bare["kernels"] > 0
        assert {key: totals[key] for key in COUNTS} == {key: bare[key] for key in COUNTS}
        assert recording.warnings == []
        recording.assert_nothing_lost()
        return recording, bare

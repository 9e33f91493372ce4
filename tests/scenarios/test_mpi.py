"""Time in a real MPI's blocking calls shows under the code that made them."""

import json
import re

import pytest
from harness import (
    BUILD,
    CUFLAME,
    MS,
    PROGRAMS,
    Recording,
    cuflame,
    execute,
    frame_at,
    job_source,
    need_program,
    under,
)
from mpi_tools import LOOPBACK, build, mpirun, python_with_mpi4py

PLANTED = {"wait_for_sum": "MPI_Allreduce", "wait_for_neighbour": "MPI_Sendrecv"}
LATE_NS = 200 * MS
RESULTS = "wait_for_sum 3 0\nwait_for_neighbour 11 0\n"
HOST_TIME = ("--metric", "host-time")


def record(cuda, *command, ranks=2, options=(), status=0, **variables):
    return cuda.record(
        *mpirun(ranks), *command, options=["--mpi", *options], status=status, **LOOPBACK, **variables
    )


def record_python(cuda, source, **options):
    script = cuda.script(source)
    return record(cuda, python_with_mpi4py(), script, **options)


def calls(recording):
    rows = recording.summary["calls"]
    return {row["name"]: row["calls"] for row in rows if row["name"].startswith("MPI_")}


def assert_planted_waits(recording, frame_of):
    stacks = recording.stacks(*HOST_TIME, "--label", "rank=0")
    took = dict(re.findall(r"(\w+) took +(\S+)", recording.process.stderr))
    for function, call in PLANTED.items():
        (ns,) = [ns for stack, ns in stacks.items() if stack[-2:] == (frame_of(function), call)]
        assert LATE_NS / 2 < ns < float(took[function]) * 1e9 + MS
    assert recording.warnings == []
    recording.assert_nothing_lost()


@pytest.fixture(scope="module")
def c_job(tmp_path_factory):
    return build("mpicc", PROGRAMS / "mpi_job.c", tmp_path_factory.mktemp("mpi"))


def test_c(stand_in, c_job):
    recording = record(stand_in, c_job, stand_in.folder / "a")
    plain = execute([*mpirun(2), c_job, stand_in.folder / "b"], env=stand_in.environment(**LOOPBACK))
    assert recording.process.stdout == plain.stdout
    assert plain.stdout.startswith(RESULTS)
    assert_planted_waits(recording, lambda function: function)
    once = "Allreduce Sendrecv Waitall Allgatherv Cart_create Neighbor_allgather Win_allocate Win_free Send"
    once += " File_open File_write_at_all File_read_at_all File_close"
    assert calls(recording) == {f"MPI_{call}": 2 for call in once.split()} | {
        "MPI_Barrier": 6,
        "MPI_Win_fence": 4,
    }
    assert "MPI_Allreduce at wait_for_sum" in recording.process.stderr


def test_a_launcher_for_each_rank(stand_in, c_job):
    folder = stand_in.new_folder()
    command = [*mpirun(2), CUFLAME, "run", "--mpi", "-o", folder, "--", c_job, stand_in.folder / "a"]
    recording = Recording(folder, execute(command, env=stand_in.environment(**LOOPBACK)))
    assert_planted_waits(recording, lambda function: function)
    assert calls(recording)["MPI_Allreduce"] == 2


@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_fortran(stand_in, binding):
    need_program("gfortran")
    job = build("mpifort", PROGRAMS / "mpi_job.F90", stand_in.folder, f"-D{binding}")
    recording = record(stand_in, job, stand_in.folder / "made")
    assert recording.process.stdout == RESULTS
    assert (stand_in.folder / "made").exists()
    assert_planted_waits(recording, lambda function: f"job::{function}")
    once = ["MPI_Allreduce", "MPI_Sendrecv", "MPI_File_open", "MPI_File_close"]
    assert calls(recording) == dict.fromkeys(once, 2) | {"MPI_Barrier": 4}


def test_mpi4py_before_cuda_and_on_a_rank_without_it(cuda):
    job = PROGRAMS / "mpi_job.py"
    recording = record(cuda, python_with_mpi4py(), job, options=["--trace"])
    assert recording.process.stdout == RESULTS
    assert_planted_waits(
        recording, lambda function: frame_at(job, function, f"world.{PLANTED[function][4:]}(")
    )
    assert calls(recording) == {"MPI_Barrier": 4, "MPI_Allreduce": 2, "MPI_Sendrecv": 2}
    assert recording.totals["kernels"] == 1
    assert len(recording.summary["processes"]) == 2
    (gpu,) = recording.summary["gpus"]
    assert re.fullmatch(r"GPU-[0-9a-f-]{36}", gpu["uuid"])
    events = json.loads(cuflame("trace", recording.folder, "--json").stdout)["events"]
    assert sum(event["name"] == "MPI_Allreduce" for event in events) == 2


def test_cuda_calls_within_an_mpi_call_count_once(cuda):
    source = job_source("mpi/cuda_within")
    recording = record_python(cuda, source)
    stacks = recording.stacks(*HOST_TIME, "--label", "rank=0")
    assert LATE_NS / 2 < under(stacks, "MPI_Allreduce") < float(recording.process.stdout) * 1e9 + MS
    assert under(recording.stacks(*HOST_TIME), "MPI_Allreduce", "cuCtxSynchronize") > LATE_NS / 2
    assert under(recording.stacks(), "MPI_Allreduce", "[GPU] spin") > LATE_NS / 2


def test_a_budget_leaves_mpi_calls_exact(cuda):
    source = job_source("mpi/budget")
    recording = record_python(cuda, source, ranks=1, options=["--budget", "1"])
    assert recording.summary["coverage"] < 1
    assert calls(recording) == {"MPI_Barrier": int(recording.process.stdout)}


def test_cuda_calls_within_mpi_calls_leave_room_for_the_estimates_of_launches(stand_in):
    source = job_source("mpi/budget_within", library=str(BUILD / "programs/libfake_mpi.so"))
    recording = stand_in.record_python(source, options=["--mpi", "--budget", "1"])
    counts = {row["name"]: row["calls"] for row in recording.summary["calls"]}
    assert counts["cuLaunchKernel"] == pytest.approx(int(recording.process.stdout), rel=0.1)


def test_a_wait_for_a_rank_is_no_cuda_synchronisation(stand_in):
    source = job_source("mpi/wait")
    summary = record_python(stand_in, source).summary
    assert summary["call_sites"][0]["name"].startswith("MPI_Barrier at job.py")
    assert [finding for finding in summary["findings"] if "MPI_" in json.dumps(finding)] == []


def test_pauses_ranges_labels_and_stopping_hold_for_mpi_calls(stand_in):
    source = job_source("mpi/pauses")
    recording = record_python(stand_in, source, ranks=1, status=3)
    assert calls(recording) == {"MPI_Barrier": 2}
    assert recording.totals["kernels"] == 1
    (stack,) = recording.stacks(*HOST_TIME, "--label", "step=last")
    assert {"[range] halo", "MPI_Barrier"} <= set(stack)


def test_the_hook_can_be_switched_off(stand_in):
    recording = record_python(stand_in, job_source("mpi/pauses"), ranks=1, status=3, CUFLAME_HOOKS="-mpi")
    assert (calls(recording), recording.totals["kernels"], recording.warnings) == ({}, 1, [])

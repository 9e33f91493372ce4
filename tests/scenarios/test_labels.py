"""cuflame.label and ranks. test_pythons.py runs the same program on every Python."""

import json
import sys

import pytest
from harness import PROGRAMS, cuflame, execute, job_source, under


def test_labels_follow_threads_and_asyncio_tasks(cuda):
    result = execute([sys.executable, PROGRAMS / "labels.py"], env=cuda.environment())
    assert (result.stdout, result.stderr) == ("done\n", "")


def test_values_without_end_cost_labels_and_never_the_stack(cuda):
    cuda.run_python(job_source("labels/endless_values"))


def test_a_label_with_many_values_leaves_the_others(stand_in):
    recording = stand_in.record_python(
        job_source("labels/many_values"),
        RANK="3",
        WORLD_SIZE="4",
    )
    for label, kernels in [("phase=train", 20000), ("phase=eval", 20000), ("rank=3", 40000)]:
        assert under(recording.stacks("--metric", "count", "--label", label)) == kernels


def test_many_labels_leave_the_rank(stand_in):
    recording = stand_in.record_python(
        job_source("labels/many_labels"),
        RANK="3",
        WORLD_SIZE="4",
        CUFLAME_LABEL=",".join(f"outer{n}=x" for n in range(32)),
    )
    recording.assert_nothing_lost()
    for label in ("rank=3", "key0=0", "key31=31", "outer31=x"):
        assert under(recording.stacks("--metric", "count", "--label", label)) == 1


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("RANK=3 LOCAL_RANK=1 WORLD_SIZE=4 TORCHELASTIC_RUN_ID=none", "rank=3 local_rank=1"),
        ("RANK=3 WORLD_SIZE=4 TORCHELASTIC_RUN_ID=tuning", "rank=3 job=tuning"),
        ("OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_LOCAL_RANK=0", "rank=5 local_rank=0"),
        ("PMI_RANK=6 MPI_LOCALRANKID=2", "rank=6 local_rank=2"),
        ("PMI_RANK=7 SLURM_PROCID=7 SLURM_LOCALID=3 SLURM_JOB_ID=99", "rank=7 local_rank=3 job=99"),
        ("RANK=9 WORLD_SIZE=16 SLURM_PROCID=1 SLURM_LOCALID=0 SLURM_JOB_ID=99", "rank=9 job=99"),
        ("RANK=colonel WORLD_SIZE=4 SLURM_PROCID=2", "rank=2"),
        ("RANK=1", ""),
        ("RANK=1 WORLD_SIZE=2 CUFLAME_LABEL=rank=mine", "rank=mine"),
    ],
)
def test_the_launcher_s_variables_become_labels(stand_in, variables, expected):
    recording = stand_in.record_python("gpu.attach(); gpu.spin(0)", **pairs(variables))
    profile = json.loads(cuflame("export", recording.folder, "--format", "json").stdout)
    for number in set(profile["samples"]["labels"]):
        words = [profile["strings"][index] for index in profile["label_sets"][number]]
        labels = dict(zip(words[::2], words[1::2]))
        assert {key: labels[key] for key in ("rank", "local_rank", "job") if key in labels} == pairs(expected)


def pairs(text):
    return dict(word.split("=", 1) for word in text.split())

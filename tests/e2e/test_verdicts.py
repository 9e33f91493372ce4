"""No verdict rests on a run that is stale, partial or another's."""

import json
import subprocess
import sys

import pytest
from harness import CUFLAME, GPT, GPT_CHANGED, LIBRARY, cuflame, execute, wait_for

JOB = "import gpu; gpu.attach(); gpu.spin(10); gpu.synchronise()"


def run(stand_in, source, folder, *before):
    return execute(
        [*before, CUFLAME, "run", "-o", folder, sys.executable, "-c", source], env=stand_in.environment()
    )


def damaged(tmp_path, source, name, complete=True, **losses):
    profile = json.loads(source.read_text())
    profile["processes"][0]["complete"] = complete
    profile["losses"] |= losses
    (tmp_path / name).write_text(json.dumps(profile))
    return tmp_path / name


# GPU time grew by 16.7% from the one to the other.
@pytest.mark.parametrize(
    "damage", [{"complete": False}, {"unfinished": 1}, {"unrecorded": 1}, {"processes": 1}]
)
@pytest.mark.parametrize(
    ("side", "limit", "status"), [("after", 20, 2), ("after", 5, 1), ("before", 20, 0), ("before", 5, 2)]
)
def test_a_guard_gives_no_answer_that_missing_work_could_change(tmp_path, damage, side, limit, status):
    sides = {"before": GPT, "after": GPT_CHANGED}
    sides[side] = damaged(tmp_path, sides[side], "cut.json", **damage)
    result = cuflame("diff", *sides.values(), "--fail-above", limit, status=status)
    assert ("cannot judge: in" in result.stderr) == (status == 2)
    cuflame("diff", *sides.values())


@pytest.mark.parametrize(
    ("losses", "options", "status"),
    [
        ({"unfinished": 3}, ["--metric", "count"], 0),
        ({"unfinished": 10**6}, ["--metric", "count"], 2),
        ({"late": 1, "host-events": 1, "untracked": 1, "unlabelled": 1, "conditional": 1}, [], 0),
        ({"conditional": 1}, ["--match", "gemm"], 2),
        ({"device-launched": 1}, ["--metric", "count"], 2),
        ({"unlabelled": 1}, ["--label", "thread=python3"], 2),
    ],
)
def test_only_a_loss_that_bears_on_the_total_counts(tmp_path, losses, options, status):
    after = damaged(tmp_path, GPT, "after.json", **losses)
    result = cuflame("diff", GPT, after, "--fail-above", 5, *options, status=status)
    assert ("cannot judge" in result.stderr) == (status == 2)


def test_a_run_that_recorded_nothing_is_the_latest_run(stand_in, tmp_path):
    folder = tmp_path / "now"
    run(stand_in, JOB, folder)
    (first,) = folder.glob("*.json")
    for _ in range(2):
        run(stand_in, "pass", folder)
    for command in ["diff", first, folder, "--fail-above", 5], ["summary", folder], ["export", folder]:
        assert f"has saved no profile; for an earlier run, name its files, such as {first}" in (
            cuflame(*command, status=2).stderr
        )
    run(stand_in, JOB, folder)
    cuflame("diff", first, folder, "--fail-above", 5)
    assert not list(folder.glob("*.empty"))


def test_a_run_in_which_a_process_could_not_record_is_partial(stand_in, tmp_path):
    child = f"subprocess.run([sys.executable, '-c', {JOB!r}], env=os.environ | dict(CUFLAME_CUPTI='/none'))"
    result = run(stand_in, f"{JOB}; import os, subprocess, sys; {child}", tmp_path / "now")
    assert "1 process was left out" in result.stderr
    cuflame("diff", GPT, tmp_path / "now", "--fail-above", 5, status=2)


@pytest.mark.parametrize("ending", ["raise SystemExit(1)", "raise KeyboardInterrupt"])
def test_a_run_whose_command_failed_passes_no_guard(stand_in, tmp_path, ending):
    whole = stand_in.record(sys.executable, "-c", f"{JOB}; {JOB}").folder
    cut = stand_in.record(sys.executable, "-c", f"{JOB}; {ending}", status=None)
    assert cut.totals["kernels"] == 1
    cut = cut.folder
    for after in (cut, *cut.glob("*.json")):
        assert "the command failed" in cuflame("diff", whole, after, "--fail-above", 5, status=2).stderr
    cuflame("diff", whole, whole, "--fail-above", 5)


def test_without_the_launcher_a_process_that_cannot_record_is_the_latest_run(stand_in, tmp_path):
    folder = stand_in.record(sys.executable, "-c", JOB).folder
    variables = {"CUDA_INJECTION64_PATH": LIBRARY, "CUFLAME_OUTPUT": folder, "CUFLAME_CUPTI": "/nowhere"}
    execute([sys.executable, "-c", JOB], env=stand_in.environment(**variables))
    assert "has saved no profile" in cuflame("diff", GPT, folder, "--fail-above", 5, status=2).stderr


def test_a_full_disk_is_named_and_leaves_no_stale_report(stand_in, tmp_path):
    run(stand_in, JOB, tmp_path / "now")
    said = run(
        stand_in, JOB, tmp_path / "now", "bash", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "-"
    ).stderr
    assert "nothing was recorded: a process could not save, since the output folder had no room" in said
    assert "an earlier run's is removed" in said
    assert not (tmp_path / "now/report.html").exists()
    cuflame("summary", tmp_path / "now", status=2)


@pytest.mark.parametrize(("ranks", "status"), [((None, None), 2), ((0, 0), 2), ((0, 1), 0)])
def test_runs_at_once_in_a_folder_are_guarded_only_as_ranks_of_one_job(stand_in, tmp_path, ranks, status):
    folder = tmp_path / "now"
    source = f"{JOB}; import sys; print(flush=True); sys.stdin.read()"
    jobs = [
        subprocess.Popen(
            [CUFLAME, "run", "-o", folder, "--label", f"name={name}", sys.executable, "-c", source],
            env=stand_in.environment(**({} if rank is None else {"RANK": rank, "WORLD_SIZE": 2})),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for name, rank in zip("ab", ranks)
    ]
    assert [job.stdout.readline() for job in jobs] == [b"\n"] * 2
    for job in jobs:
        job.communicate()
    result = cuflame("diff", folder, folder, "--fail-above", 5, status=status)
    assert ("not the ranks of one job" in result.stderr) == (status == 2)
    cuflame("diff", folder, folder, "--fail-above", 5, "--label", "name=a")


def test_two_runs_at_once_each_have_a_report(stand_in, tmp_path):
    folder = tmp_path / "now"
    command = [CUFLAME, "run", "-o", folder, sys.executable, "-c", JOB + "; input()"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=stand_in.environment(), **pipes) as longer:
        wait_for(lambda: list(folder.glob("*.json")))
        shorter = run(stand_in, JOB, folder).stderr.split()[-1]
        assert longer.communicate("\n")[1].split()[-1] == str(folder / "report.html") != shorter
    assert sorted(map(str, folder.glob("*.html"))) == [shorter, str(folder / "report.html")]


@pytest.mark.parametrize("content", ["", '{"format": "cuf'])
def test_a_damaged_file_blocks_only_its_own_run(stand_in, tmp_path, content):
    folder = tmp_path / "now"
    for _ in range(2):
        run(stand_in, JOB, folder)
    old, new = sorted(folder.glob("*.json"))
    whole = old.read_text()
    old.write_text(content)
    assert f"cannot be read: {old}" in cuflame("diff", new, folder, "--fail-above", 5).stderr
    old.write_text(whole)
    new.write_text(content)
    assert str(new) in cuflame("summary", folder, status=2).stderr

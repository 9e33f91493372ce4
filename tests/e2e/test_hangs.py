"""What `cuflame status` makes of heartbeats: who is stuck, and who holds up whom."""

import json

import pytest
from harness import MS, Recording, cuflame
from made_up import HOSTILE
from made_up_heartbeats import ALL_REDUCE, SECOND, beat, behind, job_now
from made_up_ranks import kernel, mpi, rank, worker
from running import states_in, status_of

NCCL = behind("ncclDevKernel_AllReduce")
ON_DISK = beat("job.py:save:9")


@pytest.fixture
def job(tmp_path):
    def write(*beats, **more):
        ranks = [rank(n, (kernel(1), 400), seconds=range(30)) for n in range(len(beats))]
        path = tmp_path / "job.json"
        path.write_text(json.dumps(job_now("job", ranks, beats, **more)))
        return path

    return write


@pytest.mark.parametrize(
    ("latest", "state"),
    [
        (beat("job.py:save:9", quiet_s=1), "working"),
        (beat("job.py:save:9", quiet_s=4), "idle"),
        (beat("job.py:save:9", quiet_s=6), "stuck"),
        (beat("job.py:save:9", step_ns=0), "idle"),
        (beat("job.py:save:9", step_ns=3 * SECOND), "idle"),
        (beat("job.py:save:9", step_ns=11 * SECOND), "working"),
        (beat("job.py:save:9", usual_pause_ns=11 * SECOND), "idle"),
        (beat("job.py:save:9", mode="paused"), "dormant"),
        (beat("job.py:serve:9", "/usr/lib/python3.12/socket.py:accept:295"), "idle"),
        (beat(*mpi(3), quiet_s=4), "waiting"),
        (behind("solve"), "stuck"),
        (behind("solve", step_ns=0), "working"),
        (beat("job.py:save:9", running=kernel(1, "persistent")), "working"),
    ],
)
def test_a_hang_is_measured_by_the_jobs_own_pace(job, latest, state):
    status = status_of(job(latest))
    assert (states_in(status), bool(status["stuck"])) == ([state], state == "stuck")


@pytest.mark.parametrize("waiting", [NCCL, beat(*mpi(4)), beat("job.py:step:4", ALL_REDUCE)])
def test_ranks_in_a_collective_wait_for_the_one_that_is_not(job, waiting):
    path = job(waiting, waiting, waiting, ON_DISK, waiting)
    status = status_of(path)
    assert states_in(status) == ["waiting"] * 3 + ["stuck", "waiting"]
    evidence = status["stuck"][0]["evidence"]
    assert evidence.startswith(
        "Rank 3 is at job.py:save:9. Ranks 0 to 2, 4 wait for it at job.py:step:4, in "
    )
    first = Recording(path).summary["findings"][0]
    assert (first["kind"], first["name"], first["evidence"]) == ("stuck", "job.py:save:9", evidence)


@pytest.mark.parametrize(
    ("beats", "evidence"),
    [
        ([NCCL, "ended", NCCL], "Rank 1 has ended. Ranks 0, 2 wait for it"),
        ([NCCL, "silent", NCCL], "Rank 1 has stopped reporting. Ranks 0, 2 wait for it"),
        ([NCCL, ON_DISK, ON_DISK], "Ranks 1, 2 are at job.py:save:9. Rank 0 waits for them"),
        ([NCCL, NCCL, behind("ncclDevKernel_Broadcast", 7)], "Rank 2 waits at job.py:step:8"),
        (
            [NCCL, behind("solve", 7)],
            "Rank 1 waits at job.py:step:8, in cuStreamSynchronize. The kernel solve",
        ),
    ],
)
def test_the_culprit_is_named(job, beats, evidence):
    assert status_of(job(*beats))["stuck"][0]["evidence"].startswith(evidence)


def test_ranks_in_one_collective_have_no_culprit(job):
    (hang,) = status_of(job(NCCL, NCCL))["stuck"]
    assert [(group["name"], group["differs"]) for group in hang["groups"]] == [("ranks 0, 1", False)]
    assert "the same collectives in the same order" in cuflame("status", job(NCCL, NCCL)).stdout


def test_a_kernel_that_waits_for_a_collective_is_not_blamed(job):
    both = NCCL | {"launches": behind("adam", quiet_s=21)["launches"] + NCCL["launches"]}
    assert states_in(status_of(job(both, both, ON_DISK))) == ["waiting", "waiting", "stuck"]


@pytest.mark.parametrize("helper", ["ended", "silent", beat("job.py:evaluate:9", quiet_s=0)])
def test_a_ranks_child_is_no_rank(tmp_path, helper):
    ranks = [rank(n, (kernel(1), 400), seconds=range(start, 30)) for n, start in [(0, 0), (1, 0), (0, 2)]]
    (tmp_path / "job").write_text(json.dumps(job_now("job", ranks, [NCCL, NCCL, helper])))
    assert status_of(tmp_path / "job")["stuck"][0]["evidence"].startswith("Ranks 0, 1 wait at")


def test_a_worker_that_was_killed_in_a_hang_does_not_mark_the_rest(tmp_path):
    workers = [worker(name, (kernel(1), 400), seconds=range(end)) for name, end in [("a", 10), ("b", 30)]]
    beats = [ON_DISK | {"period_ns": SECOND}, beat("job.py:step:1", quiet_s=0)]
    (tmp_path / "job").write_text(json.dumps(job_now("job", workers, beats)))
    status = status_of(tmp_path / "job")
    assert (states_in(status), status["stuck"]) == (["silent", "working"], [])


def test_while_one_rank_works_the_others_only_wait(job):
    status = status_of(job(beat("job.py:evaluate:9", quiet_s=0), NCCL))
    assert (states_in(status), status["stuck"]) == (["working", "waiting"], [])


@pytest.mark.parametrize("text", HOSTILE)
def test_users_text_stays_text(job, text):
    path = job(behind(text), beat(("python", text, f"/src/{text}", 1)), host=text)
    for printed in (cuflame("status", path, "--all").stdout, cuflame("summary", path).stdout):
        assert not set(printed) & set("\x1b\x07\u202e")
        assert "\nline 7" not in printed
    assert status_of(path)["processes"][0]["host"] == text


@pytest.mark.parametrize(
    ("latest", "cause"),
    [
        (ON_DISK | {"quiet_ns": -MS}, "quiet_ns"),
        (ON_DISK | {"threads": 3}, "threads"),
        (beat("job.py:save:9", running=["job.py:step:1"]), "does not end in a kernel"),
        (beat(*["job.py:save:9"] * 10_000), "a list of at most"),
    ],
)
def test_a_damaged_heartbeat_is_refused_with_its_cause(job, latest, cause):
    assert cause in cuflame("status", job(latest), status=2).stderr

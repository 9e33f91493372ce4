"""Heartbeats of running jobs, through a folder and a server."""

import json
import signal
import sys

import pytest
from harness import MS, cuflame, frame_at, job_source, under, wait_for
from running import await_states, running, states_in, status_of
from serving import Server

RANKS = 'exec 3<&0; for rank in 0 1 2; do RANK=$rank WORLD_SIZE=3 "$@" <&3 & done; wait'


def hanging(cuda, how, *launcher, seconds=100, **options):
    script = cuda.script(job_source("status/hang", how=how, seconds=seconds))
    return script, running(cuda, *launcher, sys.executable, script, **options)


def kinds(summary):
    return [finding["kind"] for finding in summary["findings"]]


def test_a_stuck_kernel_shows_with_its_lines_and_survives_a_kill(cuda):
    with Server(cuda.folder / "data") as server:
        script, started = hanging(cuda, "kernel", options=["--push", server.url])
        with started as job:
            job.await_line()
            seen = [await_states(source, "stuck") for source in (job.folder, server.url)]
            assert any('state="stuck"' in name and value == 1 for name, value in server.metrics().items())
            job.kill()
        server.fold()
        seen += [await_states(source, "silent") for source in (job.folder, server.url)]
        pushed = json.loads(cuflame("summary", "-", "--json", input=server.export(format="json").text).stdout)
    with Server(cuda.folder / "data") as restarted:
        seen.append(await_states(restarted.url, "silent"))
    for status in seen:
        (process,) = status["processes"]
        assert (process["last_state"], process["launch"]["name"]) == ("stuck", "wait_for_flag")
        assert frame_at(script, "hang", "# launches") in process["launch"]["stack"]
        (thread,) = (each for each in process["threads"] if each["call"])
        assert thread["call"] == "cuCtxSynchronize"
        assert frame_at(script, "hang", "# waits") in thread["stack"]
    for summary in (job.summary, pushed):
        assert kinds(summary)[0] == "stuck"
        assert "The kernel wait_for_flag, launched at" in summary["findings"][0]["evidence"]
        (gpu,) = summary["gpus"]
        assert gpu["busy_ns"] > summary["findings"][0]["stake_ns"] - 1000 * MS >= 4000 * MS
    assert job.totals["kernels"] == 150


@pytest.mark.full
def test_a_kernel_on_the_steps_stream_is_stuck_wherever_the_host_waits(stand_in):
    _, started = hanging(stand_in, "unwatched-kernel")
    with started as job:
        assert "The kernel wait_for_flag" in await_states(job.folder, "stuck")["stuck"][0]["evidence"]


def test_the_rank_that_differs_is_named_and_clears_when_it_goes_on(stand_in):
    script, started = hanging(stand_in, "ranks", "sh", "-c", RANKS, "sh")
    disk = frame_at(script, "save_checkpoint", "# disk")
    with started as job:
        status = await_states(job.folder, "waiting", "stuck", "waiting")
        assert [(group["name"], group["differs"]) for group in status["stuck"][0]["groups"]] == [
            ("ranks 0, 2", False),
            ("rank 1", True),
        ]
        assert "records all along" in cuflame("status", job.process.pid, status=2).stderr
        assert status["processes"][0]["text"].startswith("waiting for rank 1 at ")
        assert f"{disk}   sys.stdin.read()" in cuflame("status", job.folder).stdout
        during = job.summary
        job.resume()
        job.wait()
    assert (kinds(during)[0], during["findings"][0]["name"]) == ("stuck", disk)
    assert "stuck" not in kinds(job.summary)
    for summary in (during, job.summary):
        assert summary["comparisons"][0]["straggler"] == "1"
    assert states_in(status_of(job.folder)) == ["ended"] * 3
    assert "rank 2" in cuflame("status", job.folder).stdout
    assert not list(job.folder.glob(".*"))


@pytest.mark.parametrize(
    ("how", "mark"), [("gil", "# gil"), pytest.param("disk", "# disk", marks=pytest.mark.full)]
)
def test_heartbeats_come_while_the_host_is_held_up(stand_in, how, mark):
    script, started = hanging(stand_in, how, options=["--budget", "1"] * (how == "gil"))
    with started as job:
        (process,) = await_states(job.folder, "stuck")["processes"]
        assert process["line"].endswith(frame_at(script, "", mark).rpartition(":")[2])
        job.resume()
        await_states(job.folder, "working")
        job.wait()


@pytest.mark.full
@pytest.mark.parametrize(
    ("how", "state"),
    [
        ("first-kernel", "working"),
        ("persistent-kernel", "working"),
        ("compilation", "working"),
        ("server", "idle"),
        ("joined", "idle"),
    ],
)
def test_what_merely_takes_long_is_never_stuck(stand_in, how, state):
    _, started = hanging(stand_in, how)
    with started as job:
        job.await_line()
        status = await_states(job.folder, state, quiet_s=8)
        assert (status["stuck"], "stuck" in kinds(job.summary)) == ([], False)
        if how.endswith("kernel"):
            assert status["processes"][0]["busy_percent"] >= 90
            assert job.summary["gpus"][0]["busy_ns"] >= 7000 * MS


@pytest.mark.full
@pytest.mark.parametrize("how", ["kernel", "compilation"])
def test_a_job_that_goes_on_after_half_a_minute_ends_exact(cuda, how):
    _, started = hanging(cuda, how, seconds=30)
    with started as job:
        job.await_line()
        if how == "compilation":
            await_states(job.folder, "working", quiet_s=30)
        job.resume()
        job.wait()
    assert "stuck" not in kinds(job.summary)
    assert job.totals["kernels"] == 350 + (how == "kernel")
    assert under(job.stacks(), "[GPU] wait_for_flag") == pytest.approx(
        30_000 * MS * (how == "kernel"), rel=0.001
    )
    job.assert_nothing_lost()


def test_a_cancelled_job_has_ended_and_one_that_runs_is_not_taken_for_killed(stand_in):
    script = stand_in.script(job_source("status/steady"))
    with (
        Server(stand_in.folder / "data") as server,
        running(stand_in, sys.executable, script, options=["--push", server.url]) as job,
    ):
        for source in (job.folder, server.url):
            await_states(source, "working")
        wait_for(lambda: "The job still runs" in cuflame("summary", job.folder).stdout)
        job.process.send_signal(signal.SIGTERM)
        assert job.process.wait() == -signal.SIGTERM
        (row,) = status_of(job.folder)["processes"]
        assert (row["state"], row["ending"]) == ("ended", "cancelled")
        assert not status_of(server.url)["processes"]
        assert "made no last save" in cuflame("summary", job.folder).stdout
        assert "write http://" in cuflame("status", server.url.removeprefix("http://"), status=2).stderr


@pytest.mark.parametrize(("status", "ending"), [(0, "done"), (3, "failed")])
def test_a_failure_does_not_look_like_a_success(stand_in, status, ending):
    script = stand_in.script(f"gpu.attach(); gpu.spin(1); gpu.synchronise(); raise SystemExit({status})")
    (row,) = status_of(stand_in.record(sys.executable, script, status=status).folder)["processes"]
    assert (row["state"], row["ending"], row["text"]) == ("ended", ending, "failed" * bool(status))


def test_a_crash_after_a_signal_that_the_job_took_is_no_cancellation(stand_in):
    source = (
        "import os, signal, time\n"
        "signal.signal(signal.SIGHUP, lambda *_: os.kill(os.getpid(), signal.SIGSEGV))\n"
        "gpu.attach(); gpu.spin(1); gpu.synchronise(); print(flush=True); time.sleep(60)"
    )
    with running(stand_in, sys.executable, stand_in.script(source), cwd=stand_in.folder) as job:
        job.await_line()
        job.process.send_signal(signal.SIGHUP)
        assert job.process.wait() == -signal.SIGSEGV
    assert [row["ending"] for row in status_of(job.folder)["processes"]] == [None]

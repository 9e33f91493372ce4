"""Real jobs that hang, and one that is attached to again and again."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import TESTS, Recording, cuflame, frame_at, keep, need, torchrun, wait_for
from running import await_states, running
from serving import Server

pytestmark = pytest.mark.gpu
JOBS = TESTS / "gpu/jobs"


def watch_and_kill(gpu, states, *command):
    """The statuses and summaries, through a folder and a server, while it hangs and after `kill -9`."""
    with Server(gpu.folder / "data") as server:
        with running(gpu, *command, options=["--push", server.url], GLOO_SOCKET_IFNAME="lo") as job:
            assert job.await_line() == "stuck"
            began = time.monotonic()
            statuses = [await_states(source, *states) for source in (job.folder, server.url)]
            print(
                f"seen after {time.monotonic() - began:.1f} s", cuflame("status", job.folder).stdout, sep="\n"
            )
            summaries = [job.summary]
            for process in statuses[0]["processes"]:  # torchrun's are in groups of their own
                os.kill(process["pid"], signal.SIGKILL)
            job.kill()
        statuses += [await_states(source, *["silent"] * len(states)) for source in (job.folder, server.url)]
        pushed = cuflame("summary", "-", "--json", input=server.export(format="json").text).stdout
    print(cuflame("summary", job.folder).stdout)
    keep(job, command[-1].stem)
    return statuses, [*summaries, job.summary, json.loads(pushed)]


def test_a_stuck_kernel_has_its_name_and_both_lines(gpu):
    need("cupy")
    script = JOBS / "stuck_kernel.py"
    statuses, summaries = watch_and_kill(gpu, ["stuck"], sys.executable, script)
    launches, waits = frame_at(script, "main", "# planted"), frame_at(script, "main", "float(product")
    for status in statuses:
        (process,) = status["processes"]
        assert (process["launch"]["name"], process["launch"]["line"], process["line"]) == (
            "wait_for_flag",
            launches,
            waits,
        )
    for summary in summaries:
        first = summary["findings"][0]
        assert (first["kind"], first["name"], waits in first["evidence"]) == ("stuck", launches, True)


def test_a_stuck_rank_is_named_and_the_other_waits_for_it(gpu):
    need("torch")
    script = JOBS / "stuck_rank.py"
    statuses, summaries = watch_and_kill(gpu, ["waiting", "stuck"], *torchrun(2), script)
    sleeps, reduces = frame_at(script, "save_checkpoint", "# planted"), frame_at(script, "main", "all_reduce")
    for status in statuses:
        assert [process["line"] for process in status["processes"]] == [reduces, sleeps]
        assert "waiting for rank 1" in status["processes"][0]["text"]
    for summary in summaries:
        assert (summary["findings"][0]["kind"], summary["findings"][0]["name"]) == ("stuck", sleeps)
        assert summary["comparisons"][0]["straggler"] == "1"


def test_once_that_rank_has_gone_on_it_is_only_the_straggler(gpu):
    need("torch")
    recording = gpu.record(*torchrun(2), JOBS / "stuck_rank.py", GLOO_SOCKET_IFNAME="lo")
    keep(recording, "resumed-rank")
    assert "stuck" not in [finding["kind"] for finding in recording.summary["findings"]]
    assert recording.summary["comparisons"][0]["straggler"] == "1"


@pytest.mark.parametrize("how", ["eager", "graph"])
def test_a_hundred_attachments_change_no_result(gpu, how):
    need("torch")
    command = [sys.executable, TESTS / "gpu/programs/endless_training.py", how]
    variables = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(command, env=gpu.environment(**variables), **pipes) as plain,
        ThreadPoolExecutor() as readers,
        running(gpu, *command, options=["--dormant"], **variables) as job,
    ):
        wanted = []
        readers.submit(wanted.extend, plain.stdout)
        try:
            first = job.process.stdout.readline()
            rest = readers.submit(job.process.stdout.readlines)
            for _ in range(100):
                folder = gpu.new_folder()
                said = cuflame("attach", job.process.pid, "--for", "200ms", "-o", folder).stderr
                assert Recording(folder).totals["kernels"] > 0, said
            job.resume()
            job.wait()
            found = [first, *rest.result()]
            wait_for(lambda: len(wanted) >= len(found))
        finally:
            plain.kill()
    print(said, job.log.read_text(), f"{len(found)} checksums", sep="\n")
    assert found == wanted[: len(found)]
    assert job.log.read_text() == ""

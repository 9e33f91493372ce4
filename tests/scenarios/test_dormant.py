"""`cuflame run --dormant`, and attaching to such a process."""

import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import CUFLAME, LIBRARY, Recording, cuflame, frame_at, job_source, under
from running import await_states, running, states_in, status_of

NOBODY = 65534


@pytest.fixture
def dormant(cuda):
    script = cuda.script(job_source("status/steady"))
    (cuda.folder / "work").mkdir()
    with running(cuda, sys.executable, script, options=["--dormant"], cwd=cuda.folder / "work") as job:
        assert job.await_line() == "started"
        job.script, job.pid = script, job.process.pid
        yield job


def attaching(pid, folder):
    process = subprocess.Popen([CUFLAME, "attach", str(pid), "-o", folder], stderr=subprocess.PIPE, text=True)
    assert "Ctrl-C" in process.stderr.readline()
    return process


def socket_of(pid):
    (name,) = set(re.findall(rf"@(cuflame-dormant-\d+-{pid}-\w+)", Path("/proc/net/unix").read_text()))
    return f"\0{name}"


def test_it_starts_no_cupti_and_leaves_nothing(cuda, dormant):
    (process,) = await_states(dormant.pid, "dormant")["processes"]
    assert process["pid"] == dormant.pid
    assert dormant.pid in [each["pid"] for each in status_of(None, cwd=cuda.folder)["processes"]]
    assert (
        not [link for link in Path(f"/proc/{dormant.pid}/fd").iterdir() if "socket" in str(link.readlink())]
        or cuda.real
    )
    dormant.resume()
    assert dormant.await_line().startswith("False")
    dormant.wait()
    assert (dormant.folder.exists(), list((cuda.folder / "work").iterdir()), dormant.log.read_text()) == (
        False,
        [],
        "",
    )
    assert f"-{dormant.pid}-" not in Path("/proc/net/unix").read_text()


def test_each_attachment_records_its_own_time(cuda, dormant):
    for folder in (cuda.new_folder(), cuda.new_folder()):
        said = cuflame("attach", dormant.pid, "--for", "500ms", "-o", folder).stderr
        recording = Recording(folder)
        line = frame_at(dormant.script, "<module>", "# launches")
        assert under(recording.stacks("--metric", "count"), line) == recording.totals["kernels"] > 0
        assert "report.html" in said
        assert (folder / "report.html").exists()
        assert [process["complete"] for process in recording.summary["processes"]] == [True]
    assert states_in(status_of(dormant.pid)) == ["dormant"]
    dormant.resume()
    dormant.wait()


@pytest.mark.parametrize("ending", ["interrupt", "kill", "exit"])
def test_a_recording_ends_with_either_side(cuda, dormant, ending):
    folder = cuda.new_folder()
    with attaching(dormant.pid, folder) as attach:
        await_states(dormant.pid, "working")
        await_states(folder, "working")
        second = cuflame("attach", dormant.pid, "-o", cuda.new_folder(), status=2)
        assert "another `cuflame attach` is recording it" in second.stderr
        if ending == "exit":
            dormant.resume()
        else:
            attach.send_signal(signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
        assert ending == "kill" or ("GPU time in" in attach.stderr.read(), attach.wait()) == (True, 0)
    await_states(folder, "ended")
    if ending != "exit":
        await_states(dormant.pid, "dormant")


def test_a_hung_process_shows_its_stack(stand_in):
    script = stand_in.script(job_source("status/hang", how="gil", seconds=0))
    variables = {"CUFLAME_DORMANT": "1", "CUDA_INJECTION64_PATH": LIBRARY}  # as in a container's image
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": stand_in.folder}
    with subprocess.Popen([sys.executable, script], env=stand_in.environment(**variables), **pipes) as job:
        job.stdout.readline()
        line = frame_at(script, "hold_the_gil", "# gil")
        said = cuflame("attach", job.pid, "--for", "2100ms", "-o", stand_in.new_folder()).stderr
        assert ("ran no kernel" in said, line in said) == (True, True)
        assert line in cuflame("status", job.pid).stdout
        job.kill()


def test_an_attachment_goes_where_run_said_and_leaves_one_row(cuda, dormant):
    cuflame("attach", dormant.pid, "--for", "300ms")
    assert [row["ending"] for row in status_of(dormant.folder)["processes"]] == ["detached"]
    rows = status_of(None, env=cuda.environment(CUFLAME_OUTPUT=dormant.folder))["processes"]
    assert [row["state"] for row in rows if row["pid"] == dormant.pid] == ["dormant"]


def test_a_kernel_that_hung_before_the_attachment_shows_as_a_busy_gpu(cuda):
    script = cuda.script(job_source("status/hang", how="kernel", seconds=12))
    with running(cuda, sys.executable, script, options=["--dormant"], FAKE_CUDA_IS_BUSY=1) as job:
        job.await_line()
        said = " ".join(cuflame("attach", job.process.pid, "--for", "500ms").stderr.split())
        assert ("waiting" in said, "has launched nothing, yet its GPU is busy" in said) == (True, True)
        assert frame_at(script, "hang", "# waits") in said
        assert status_of(job.process.pid)["processes"][0]["busy_percent"] >= 90
        assert "a kernel has not ended since" in cuflame("attach", job.process.pid, status=2).stderr
        job.resume()
        job.wait()


def test_attach_says_what_to_do_for_any_other_process(stand_in):
    def refusal(pid):
        return cuflame("attach", pid, status=2, cwd=stand_in.folder).stderr

    script = stand_in.script(job_source("status/steady"))
    assert "Next time, start it with: cuflame run --dormant" in refusal(os.getpid())
    assert "there is no process" in refusal(2**31 - 1)
    assert "needs one process's id" in refusal("train.py")
    with running(stand_in, "sh", "-c", "echo; cat", options=["--dormant"]) as job:
        job.await_line()
        assert "has not started CUDA" in refusal(job.process.pid)
    with running(stand_in, sys.executable, script) as job:
        (process,) = await_states(job.folder, "working")["processes"]
        assert f"cuflame status {job.folder}" in refusal(process["pid"])
    assert not (stand_in.folder / "cuflame-out").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs to become another user")
def test_another_user_gets_nothing(cuda, dormant):
    name = socket_of(dormant.pid)
    knock = (
        f"s = socket.socket(socket.AF_UNIX); s.connect({name!r}); s.send(b'status\\0'); print(len(s.recv(9)))"
    )
    code = f"import os, socket; os.setuid({NOBODY}); {knock}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert result.stdout == "0\n" or re.search("ConnectionReset|BrokenPipe", result.stderr)
    assert states_in(status_of(dormant.pid)) == ["dormant"]


@pytest.mark.parametrize("request_", [b"record\0", b"\xff" * 9000, b"record\0run\0/proc/no\0" + b"x\0"])
def test_a_bad_request_is_refused(dormant, request_):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(socket_of(dormant.pid))
        client.recv(1)
        client.sendall(request_)
        assert client.recv(1) == b"-"
    assert states_in(status_of(dormant.pid)) == ["dormant"]

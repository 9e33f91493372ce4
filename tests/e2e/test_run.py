"""`cuflame run` stays out of the command's way."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest
from harness import (
    CUFLAME,
    DRIVER_API,
    Recording,
    clean_environment,
    cuflame,
    execute,
    gpu_count,
    job_source,
    wait_for,
)

LISTENER = job_source("run/listener")


def launch(folder, *command):
    command = [CUFLAME, "run", "-o", folder, "--", *command]
    return subprocess.Popen(
        command, env=clean_environment(), stdout=subprocess.PIPE, text=True, start_new_session=True
    )


def test_stdin_stdout_and_status_pass_through(tmp_path):
    data = bytes(range(256)) * 1000
    result = cuflame(
        "run", "-o", tmp_path, "sh", "-c", "cat; exit 42", input=data, text=False, errors=None, status=42
    )
    assert result.stdout == data


def test_options_after_the_command_are_the_commands(tmp_path):
    assert cuflame("run", "-o", tmp_path, "echo", "-o", "--help").stdout == "-o --help\n"


def test_death_by_a_signal_is_imitated(tmp_path):
    cuflame("run", "-o", tmp_path, "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)


def test_signal_dispositions_and_descriptors_are_inherited_as_they_were(tmp_path):
    def look(*launcher):
        probe = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"]
        return execute(["sh", "-c", 'trap "" HUP; exec "$@"', "-", *launcher, *probe]).stdout

    assert look(CUFLAME, "run", "-o", tmp_path) == look()


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to-cuflame", "to-the-job"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGXCPU, signal.SIGRTMIN + 3])
def test_a_signal_reaches_the_command_once(tmp_path, send, number):
    with launch(tmp_path, sys.executable, "-c", LISTENER, str(int(number))) as job:
        assert job.stdout.readline() == "ready\n"
        send(job.pid, number)
        assert job.stdout.read() == "once\n"
    assert job.returncode == 9


def test_killing_cuflame_leaves_no_orphan(tmp_path):
    with launch(tmp_path, "sh", "-c", "echo ready; exec sleep 1000") as job:
        assert job.stdout.readline() == "ready\n"
        job.kill()
        os.set_blocking(job.stdout.fileno(), False)
        wait_for(lambda: job.stdout.buffer.raw.read(1) == b"")


def test_with_no_driver_the_command_runs_and_one_line_says_why(tmp_path):
    if gpu_count():
        pytest.skip("needs a machine without a GPU")
    result = cuflame("run", "-o", tmp_path, "echo", "hello")
    assert result.stdout == "hello\n"
    (line,) = result.stderr.splitlines()
    assert "no NVIDIA driver" in line
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_another_programs_report_is_kept(stand_in):
    (stand_in.folder / "report.html").write_text("<!DOCTYPE html>precious")
    result = cuflame(
        "run", "-o", ".", *DRIVER_API, "ratio", 1, env=stand_in.environment(), cwd=stand_in.folder
    )
    assert result.stderr.endswith("  ./cuflame-report.html\n")
    assert "packed-page" in (stand_in.folder / "cuflame-report.html").read_text()
    assert (stand_in.folder / "report.html").read_text().endswith("precious")


def test_another_injected_tool_keeps_its_place(stand_in):
    recording = stand_in.record(
        "sh", "-c", "echo $CUDA_INJECTION64_PATH", CUDA_INJECTION64_PATH="/other/tool.so"
    )
    assert recording.process.stdout == "/other/tool.so\n"
    (line,) = recording.process.stderr.splitlines()
    assert "another tool" in line
    assert stand_in.record(*DRIVER_API, "ratio", CUDA_INJECTION64_PATH="none").totals["kernels"] == 20


def test_a_warning_that_the_command_hid_is_repeated(stand_in):
    recording = stand_in.record(
        "sh", "-c", '"$@" 2>/dev/null', "-", *DRIVER_API, "ratio", FAKE_CUDA_VERSION=11080
    )
    (line,) = recording.process.stderr.splitlines()
    assert "CUDA 11 only" in line


def test_labels_are_stored(stand_in):
    recording = stand_in.record(*DRIVER_API, "ratio", options=["--label", "lr=1,2"], CUFLAME_LABEL="team=é")
    profile = json.loads(cuflame("export", recording.folder, "--format", "json").stdout)
    for numbers in profile["label_sets"]:
        words = [profile["strings"][number] for number in numbers]
        labels = dict(zip(words[::2], words[1::2], strict=True))
        assert (labels["lr"], labels["team"]) == ("1,2", "é")
        assert {"host", "pid", "gpu", "process"} <= set(labels)
    assert profile["label_sets"]


def test_a_folder_means_its_latest_run(stand_in):
    for threads in (1, 2):
        result = cuflame(
            "run", *DRIVER_API, "ratio", threads, env=stand_in.environment(), cwd=stand_in.folder
        )
        # The steady phase, which it prints, may lack either end.
        (kernels,) = re.findall(r"in (\d+) kernels", result.stderr)
        assert 0 < int(kernels) <= 20 * threads
        assert "Saved 1 profile in" in result.stderr
    folder = stand_in.folder / "cuflame-out"
    assert Recording(folder).totals["kernels"] == 40
    assert "1 profile of older runs" in cuflame("summary", folder).stderr
    assert len(list(folder.glob("cuflame-*"))) == 4


def test_runs_that_overlap_are_shown_together_with_a_note(stand_in):
    inner = [CUFLAME, "run", *DRIVER_API, "ratio"]
    recording = stand_in.record_python(
        f"import subprocess; gpu.attach(); gpu.spin(1); subprocess.run({list(map(str, inner))})"
    )
    assert recording.totals["kernels"] == 21
    assert "overlap in time" in cuflame("summary", recording.folder).stderr


def test_the_stored_command_has_the_script_and_no_other_argument(stand_in):
    recording = stand_in.record(sys.executable, "-u", "-m", "ratio", "1", "--token", "secret")
    assert recording.summary["processes"][0]["command"] == f"{sys.executable} -u -m ratio"

"""Arguments stay out of profiles, and what cuflame writes is no more readable than what it replaces."""

import json
import os
import shutil
import sys

import pytest
from harness import DRIVER_API, GPT, cuflame, job_source

WORK = "import gpu; gpu.attach(); gpu.spin(1); gpu.synchronise()"
RETITLE = job_source("privacy/retitle")


def command_in(recording):
    (path,) = recording.folder.glob("*.json")
    assert "SECRET" not in path.read_text()
    return json.loads(path.read_text())["processes"][0]["command"]


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["job.py", "SECRET", "--token", "SECRET"], " job.py"),
        (["-uB", "-m", "job", "SECRET"], " -uB -m job"),
        (["-c", WORK + " # SECRET"], ""),
        (["-XSECRET", "job.py"], ""),
        (["titled.py", "--token", "SECRET"], ""),
    ],
)
def test_python_shows_its_script_and_no_more(stand_in, words, shown):
    stand_in.script(WORK)
    stand_in.script(RETITLE, "titled.py")
    assert command_in(stand_in.record(sys.executable, *words, cwd=stand_in.folder)) == sys.executable + shown


def test_a_native_program_shows_no_argument(stand_in, tmp_path):
    program, ptx = DRIVER_API
    shutil.copy(ptx, tmp_path / "user:SECRET@db")
    assert command_in(stand_in.record(program, "user:SECRET@db", "every-call", cwd=tmp_path)) == str(program)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
@pytest.mark.parametrize("name", ["x.json", "x.html", "x.folded.gz"])
def test_a_file_that_is_replaced_keeps_its_permissions(tmp_path, name, mode):
    (tmp_path / name).touch()
    os.chmod(tmp_path / name, mode)
    cuflame("export", GPT, "-o", tmp_path / name, umask=0o022)
    assert ((tmp_path / name).stat().st_mode & 0o777, os.listdir(tmp_path)) == (mode, [name])

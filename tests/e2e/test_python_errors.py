"""The Python API where it cannot record, and with bad arguments."""

import sys

import pytest
from harness import SITE, TESTS, Recording, clean_environment, execute, job_source, parse_folded, under


def test_importing_loads_nothing():
    source = job_source("python_errors/importing")
    result = execute([sys.executable, "-c", source], env=clean_environment(PYTHONPATH=SITE), status=1)
    assert "install the extra cuflame[dask]" in result.stderr


def test_without_cupti_the_program_goes_on_and_is_told(stand_in):
    source = job_source("python_errors/without_cupti")
    result = stand_in.run_python(source, CUFLAME_CUPTI="/missing")
    assert result.stdout.startswith("Nothing was recorded: cannot load the CUPTI")
    assert result.stderr.count("NotRecordingWarning: not recording: cannot load the CUPTI") == 2
    assert "job.py:6:" in result.stderr


def test_arguments_can_be_text(stand_in):
    source = job_source("python_errors/text_arguments")
    assert stand_in.run_python(source).stderr == ""


def slow_disk(folder, suffix=""):
    """To be preloaded. Files with that in their names are not synced while there is one called `stall`."""
    execute(
        [
            "cc",
            "-shared",
            "-fPIC",
            f'-DSUFFIX="{suffix}"',
            TESTS / "e2e/slow_disk.c",
            "-o",
            folder / "slow_disk.so",
        ]
    )
    return folder / "slow_disk.so"


def test_the_profile_is_saved_while_its_folded_text_stalls(stand_in, tmp_path):
    source = job_source("python_errors/folded_text_stalls")
    stand_in.run_python(source, LD_PRELOAD=slow_disk(tmp_path, ".folded"))
    (folded,) = (stand_in.folder / "out").glob("*.folded")
    assert under(parse_folded(folded.read_text())) == 2_000_000


@pytest.mark.full
def test_recording_goes_on_while_a_save_stalls(stand_in, tmp_path):
    source = job_source("python_errors/save_stalls")
    assert stand_in.run_python(source, LD_PRELOAD=slow_disk(tmp_path)).stderr == ""
    recording = Recording(stand_in.folder / "out")
    assert recording.totals["kernels"] == 4
    recording.assert_nothing_lost()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("cuflame.start(push='localhost:4242')", "ValueError: the URL to push to must begin with http://"),
        ("cuflame.start(output='a\\0b')", "ValueError: 'a\\x00b' has a zero byte"),
        ("cuflame.start(); cuflame.start(output='b')", "RuntimeError: recording has started already"),
        ("cuflame.label(gpu=0)", 'ValueError: the label "gpu" is set by cuflame itself'),
        ("cuflame.label(**dict.fromkeys(map(str, range(33)))).__enter__()", "ValueError: more than 32"),
        ("cuflame.stop(timeout='soon')", "ValueError: the timeout must be a number of seconds or a time"),
        ("cuflame.stop().export('a.txt', metric='watts')", 'ValueError: unknown metric "watts"; choose'),
        ("cuflame.stop().export('no/such/a.txt')", "FileNotFoundError: [Errno 2] cannot write no/such/a.txt"),
    ],
)
def test_a_bad_argument_is_named(stand_in, call, error):
    command = [sys.executable, "-c", f"import cuflame; {call}"]
    result = execute(command, env=stand_in.environment(), cwd=stand_in.folder, status=1)
    assert result.stderr.splitlines()[-1].startswith(error)


@pytest.mark.full
def test_recording_goes_on_after_a_failed_exec_that_gave_up_on_its_save(stand_in, tmp_path):
    command = [sys.executable, stand_in.script(job_source("python_errors/exec_stalls"))]
    execute(command, env=stand_in.environment(LD_PRELOAD=slow_disk(tmp_path)), cwd=stand_in.folder, status=-9)
    summary = Recording(stand_in.folder / "out").summary
    assert (summary["totals"]["kernels"], summary["processes"][0]["complete"]) == (2, False)

"""Bad input gets one line that names the cause, and status 2."""

import gzip
import json
import lzma

import pytest
from harness import COMMUNICATION, TESTS, cuflame

SAMPLE = TESTS / "samples/profile-v1.json"


def refusal(*arguments, status=2, **options):
    result = cuflame(*arguments, status=status, **options)
    assert not result.stdout
    (line,) = result.stderr.splitlines()
    assert line.startswith("cuflame: ")
    return line


def changed(**fields):
    return json.dumps(json.loads(SAMPLE.read_text()) | fields).encode()


def with_states(change):
    profile = json.loads(COMMUNICATION.read_text())
    profile["series"]["states"]["state"] = change(profile["series"]["states"]["state"])
    return json.dumps(profile).encode()


@pytest.mark.parametrize("command", ["summary", "export"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (SAMPLE.read_bytes()[:500], "corrupt JSON"),
        (changed(version=2), "newer"),
        (changed(stacks={"parent": [5], "frame": [0]}), "stacks.parent"),
        (with_states(lambda states: [256, *states[1:]]), "state"),
        (with_states(lambda states: states[1:]), "state"),
        (b'{"traceEvents": []}', "not a cuflame profile"),
        (gzip.compress(b"a 1\n")[:-1], "corrupt gzip: it is cut short"),
        (gzip.compress(b"a 1\n") + b"b 1\n", "corrupt gzip"),
        (lzma.compress(b"a 1\n"), "xz -dc"),
        ("a 1\n".encode("utf-16-le"), "UTF-16 without a byte-order mark"),
        ("{}".encode("utf-16-be"), "UTF-16 without a byte-order mark"),
        ("a 1\nb 2\n".encode("utf-16")[:-1], "line 2 is cut short or is not UTF-16"),
        ("a 1\n\ud800b 2\n".encode("utf-16", "surrogatepass"), "line 2 is cut short or is not UTF-16"),
        (b"main;f 1\nmain;g\n", "line 2"),
        (("é" * 50 + ";last\xa012").encode(), 'é;last\xa012", which has a no-break space'),
        (b"<!DOCTYPE html>", "web page"),
        (bytes(range(256)), "zero bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_file(tmp_path, command, content, cause):
    path = tmp_path / "input"
    if content is not None:
        path.write_bytes(content)
    line = refusal(command, path)
    assert str(path) in line
    assert cause in line.replace(str(path), "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["frobnicate"], '"frobnicate"'),
        (["--frobnicate"], '"--frobnicate"'),
        (["run", "--frobnicate", "true"], "--frobnicate"),
        (["run"], "no command"),
        (["run", "--label", "plain", "true"], "KEY=VALUE"),
        (["run", "--label", "pid=1", "true"], "set by cuflame"),
        (["run", "--push", "127.0.0.1:4242", "true"], "must begin with http://"),
        (
            ["run", "--push", "unix:/s", "--push-period", "5 fortnights", "true"],
            '"5 fortnights" is not a time',
        ),
        (["summary"], "no input"),
        (["summary", SAMPLE, "--top", "0"], "--top"),
        (["export", SAMPLE, "-x"], "-x"),
        (["export", SAMPLE, "--format"], "needs a value"),
        (["export", SAMPLE, "--format", "png"], "choose from folded, json"),
        (["export", SAMPLE, "--frames", "some"], "choose from default"),
        (["export", SAMPLE, "--metric", "power"], "choose from gpu-time, count, bytes"),
        (["export", SAMPLE, "-o", "gpu.svg"], "flamegraph.pl"),
        (["export", SAMPLE.with_suffix(".folded"), "--metric", "bytes"], "no known unit"),
        (["export", SAMPLE, "-o", "/dev/full"], "No space"),
        (["export", SAMPLE, SAMPLE.with_suffix(".folded")], "no known unit"),
        (["export", SAMPLE, "--from", "noon"], '"noon"'),
        (["export", SAMPLE, "--from", "2s", "--to", "1s"], "not before"),
        (["export", SAMPLE.with_suffix(".folded"), "--to", "1s"], "no times"),
        (["export", SAMPLE, "--label", "task"], "KEY=VALUE"),
        (["export", SAMPLE, "--match", ""], "empty"),
        (["summary", COMMUNICATION, "--range", "stpe"], '"stpe"'),
        (["export", SAMPLE, "--group-by", "pid", "-o", "all.json"], "cannot be grouped"),
        (["summary", SAMPLE, "--label", "tsak=a"], 'no label "tsak"; it has gpu, host'),
        (["summary", SAMPLE, "--group-by", "tsak"], 'no label "tsak"'),
        (
            ["diff", COMMUNICATION, SAMPLE, "--range", "ncclGroupEnd"],
            f"{SAMPLE}: the input has no NVTX range",
        ),
        (["diff", COMMUNICATION, SAMPLE, "--metric", "idle", "--fail-above", "5"], "has no idle to compare"),
        (["diff", SAMPLE, COMMUNICATION, "--metric", "live"], f"{SAMPLE} holds only the GPU's work"),
        (["diff", SAMPLE], "two inputs"),
        (["diff", "-", "-"], "stdin"),
        (["diff", SAMPLE, "missing", "--fail-above", "5"], "No such file"),
        (["diff", SAMPLE, SAMPLE, "--fail-above", "lots"], '"lots"'),
        (["diff", SAMPLE, SAMPLE, "--fail-above", "nan"], '"nan"'),
        (["diff", SAMPLE, SAMPLE, "--format", "pprof"], "choose from folded, html"),
        (["diff", SAMPLE, SAMPLE, "-o", "diff.json"], "HTML or folded"),
        (["diff", SAMPLE, SAMPLE, "-o", "/dev/full"], "No space"),
        (["diff", SAMPLE, SAMPLE.with_suffix(".folded")], "no known unit"),
        (["doctor", "now"], '"now"'),
    ],
)
def test_bad_arguments(tmp_path, arguments, cause):
    assert cause in refusal(*arguments, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_an_unwritable_folder_is_found_before_the_command_runs(tmp_path):
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file", tmp_path / "file/below", "/proc/cuflame", "/proc"):
        assert str(folder) in refusal("run", "-o", folder, "--", "echo", "ran")


def test_a_command_that_cannot_run_gets_the_shells_status(tmp_path):
    assert "no-such-command" in refusal("run", "-o", tmp_path, "no-such-command", status=127)
    assert "Permission denied" in refusal("run", "-o", tmp_path, SAMPLE, status=126)


def test_an_empty_folder(tmp_path):
    assert "holds no cuflame profile" in refusal("summary", tmp_path)


def test_a_failed_export_leaves_the_old_output(tmp_path):
    output = tmp_path / "gpu.folded"
    output.write_text("precious")
    refusal("export", tmp_path / "missing", "-o", output)
    assert output.read_text() == "precious"


def test_a_file_name_cannot_drive_the_terminal():
    assert "\x1b" not in refusal("summary", "a\x1b[2J\nb")


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_profile_in_a_folder_is_checked_to_its_end(tmp_path, sort_keys):
    path, text = tmp_path / "cuflame-1.json", json.dumps(json.loads(SAMPLE.read_text()), sort_keys=sort_keys)
    path.write_text(text)
    assert cuflame("export", tmp_path).stdout == cuflame("export", SAMPLE).stdout
    path.write_text(text[:-20])
    assert f"{path}: corrupt JSON" in refusal("summary", tmp_path)

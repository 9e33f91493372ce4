"""pprof and speedscope, read by their own tools; and hostile names in every format."""

import base64
import gzip
import json
import re
import sys
from collections import Counter

import pytest
from harness import (
    COMMUNICATION,
    DASK_JOBS,
    GPT,
    ROOT,
    SITE,
    TESTS,
    TORCH_JOBS,
    WHOLE_RUN,
    clean_environment,
    cuflame,
    draw,
    execute,
    job_source,
    need_program,
    parse_folded,
)
from made_up import HOSTILE, write_hostile, write_profile

SPEEDSCOPE_SCHEMA = ROOT / ".tools/speedscope/file-format-schema.json"
FOLDED = TESTS / "samples/profile-v1.folded"


def folded(*arguments):
    return parse_folded(cuflame("export", *arguments).stdout)


def pprof(path, *options):
    result = execute(
        [need_program("go"), "tool", "pprof", *options, path],
        env=clean_environment(GOTOOLCHAIN="local", HOME=path.parent),
    )
    assert result.stderr.replace("Main binary filename not available.\n", "") == ""
    return result.stdout


def pprof_stacks(path, *options):
    """From what pprof prints of each sample: its labels, then its value and its frames, innermost first."""
    stacks = Counter()
    for trace in re.split(r"-+\+-+\n", pprof(path, "-traces", *options))[1:-1]:
        value, frames = re.search(r"^ *(\d+)[a-zB]*   (\S.*)", trace, re.M | re.S).groups()
        stacks[tuple(line.strip() for line in frames.splitlines()[::-1])] += int(value)
    return +stacks


def without_lines(stacks):
    joined = Counter()
    for stack, value in stacks.items():
        joined[tuple(re.sub(r"(\.py:.*):\d+$", r"\1", frame) for frame in stack)] += value
    return joined


def speedscope_stacks(document):
    """For each of its profiles, by name."""
    names = [frame["name"] for frame in document["shared"]["frames"]]
    profiles = {}
    for profile in document["profiles"]:
        assert sum(profile["weights"]) == profile["endValue"]
        profiles[profile["name"]] = stacks = Counter()
        for sample, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[tuple(names[frame] for frame in sample)] += weight
    return profiles


def test_go_tool_pprof_finds_every_metric_stack_and_label(tmp_path):
    path = tmp_path / "gpu.pb.gz"
    cuflame("export", DASK_JOBS, "-o", path)
    assert gzip.decompress(path.read_bytes())
    assert "Type: gpu-time" in pprof(path, "-top")
    for metric, unit in [("gpu-time", "ns"), ("count", "count"), ("bytes", "B")]:
        options = [f"-sample_index={metric}", f"-unit={unit}"]
        assert pprof_stacks(path, *options) == without_lines(folded(DASK_JOBS, "--metric", metric))
    assert pprof_stacks(path, "-unit=ns", "-tagfocus=task=train") == without_lines(
        folded(DASK_JOBS, "--label", "task=train")
    )
    keys = re.findall(r"^ (\S+): Total", pprof(path, "-tags"), re.M)
    assert set(keys) == {
        "gpu",
        "host",
        "pid",
        "process",
        "task",
        "thread",
        "worker",
        "worker-id",
        "worker-span",
    }
    assert "/tests/cluster/framework_tasks.py:25" in pprof(path, "-top", "-lines")


def test_pprof_with_every_frame_and_a_group(tmp_path):
    options = [GPT, "--frames", "all", "--group-by", "thread", "--metric", "count"]
    cuflame("export", *options, "-o", tmp_path / "gpu.pprof")
    assert pprof_stacks(tmp_path / "gpu.pprof") == without_lines(folded(*options))


@pytest.mark.parametrize(
    ("metric", "unit"), [("host-time", "ns"), ("idle", "ns"), ("alloc", "B"), ("live", "B")]
)
def test_calls_gaps_and_memory_reach_pprof_and_speedscope(tmp_path, metric, unit):
    expected = folded(COMMUNICATION, "--metric", metric)
    assert expected
    document = json.loads(cuflame("export", COMMUNICATION, "--format", "speedscope").stdout)
    assert speedscope_stacks(document)[metric] == expected
    cuflame("export", COMMUNICATION, "-o", tmp_path / "gpu.pprof")
    found = pprof_stacks(tmp_path / "gpu.pprof", f"-sample_index={metric}", f"-unit={unit}")
    assert found == without_lines(expected)


def test_speedscope_has_a_profile_for_each_metric_or_group():
    def export(*options):
        return json.loads(cuflame("export", DASK_JOBS, "--format", "speedscope", *options).stdout)

    document = export("--metric", "bytes")
    assert [(each["name"], each["unit"]) for each in document["profiles"]] == [
        ("bytes", "bytes"),
        ("gpu-time", "nanoseconds"),
        ("count", "none"),
    ]
    for metric, stacks in speedscope_stacks(document).items():
        assert stacks == folded(DASK_JOBS, "--metric", metric)
    assert speedscope_stacks(export("--group-by", "task"))["task=train"] == folded(
        DASK_JOBS, "--label", "task=train"
    )


@pytest.mark.full
def test_speedscopes_published_schema(tmp_path):
    import jsonschema

    if not SPEEDSCOPE_SCHEMA.exists():
        pytest.skip("needs the speedscope that ./dev test --full installs")
    validator = jsonschema.Draft6Validator(json.loads(SPEEDSCOPE_SCHEMA.read_text()))
    odd = [write_hostile(tmp_path / "hostile.json"), write_profile(tmp_path / "empty.json", [])]
    for arguments in [
        [TORCH_JOBS, "--frames", "all"],
        [DASK_JOBS, "--group-by", "task"],
        [FOLDED],
        [WHOLE_RUN],
        *zip(odd),
    ]:
        document = json.loads(cuflame("export", *arguments, "--format", "speedscope").stdout)
        validator.validate(document)
    document["profiles"][0]["unit"] = "ns"
    assert not validator.is_valid(document)


@pytest.fixture
def hostile(tmp_path):
    return write_hostile(tmp_path / "hostile.json")


def assert_harmless_in_a_terminal(text):
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)


def test_hostile_names_in_tables_and_folded_text(hostile, tmp_path):
    other = write_profile(tmp_path / "empty.json", [])
    for command in (
        ["summary", hostile, "--group-by", HOSTILE[4]],
        ["summary", hostile, "--label", "task=x"],
        ["diff", other, hostile],
    ):
        result = cuflame(*command, "--top", "99")
        assert_harmless_in_a_terminal(result.stdout + result.stderr)
        assert "?[2J?]0;taken?" in result.stdout + result.stderr
    text = cuflame("export", hostile, "--frames", "all", "--group-by", "task").stdout
    assert_harmless_in_a_terminal(text)
    assert [(len(stack), value) for stack, value in parse_folded(text).items()] == [(3, 10**6)] * len(HOSTILE)
    assert "<img" not in draw(text)
    text = cuflame("diff", hostile, hostile, "--format", "folded").stdout
    assert [(line.count(";"), line.split()[-2:]) for line in text.splitlines()] == [
        (1, ["1000000"] * 2)
    ] * len(HOSTILE)
    assert "<img" not in draw(text)


def test_hostile_names_come_back_from_json(hostile):
    def export(*options):
        return json.loads(cuflame("export", hostile, "--frames", "all", *options).stdout)

    assert set(export("--format", "json")["strings"]) > set(HOSTILE)
    groups = speedscope_stacks(export("--format", "speedscope", "--group-by", "task"))
    assert {name: [stack[-1] for stack in stacks] for name, stacks in groups.items()} == {
        f"task={text}": [f"[GPU] {text}"] for text in HOSTILE
    }
    summary = json.loads(cuflame("summary", hostile, "--json", "--group-by", "task").stdout)
    assert {group["value"] for group in summary["groups"]} == set(HOSTILE)


def test_hostile_names_in_pprof(hostile, tmp_path):
    cuflame("export", hostile, "--frames", "all", "-o", tmp_path / "gpu.pprof")
    assert {stack[-1] for stack in pprof_stacks(tmp_path / "gpu.pprof", "-unit=ns")} == {
        "[GPU] " + re.sub("[\n\x1b\x07\u202e]", "?", text) for text in HOSTILE
    }
    assert_harmless_in_a_terminal(pprof(tmp_path / "gpu.pprof", "-raw"))


@pytest.mark.parametrize("format", ["folded", "json", "speedscope", "pprof", "html"])
def test_bytes_that_are_not_utf8_become_replacement_characters(tmp_path, format):
    (tmp_path / "in").write_bytes(b"main;bad\xff\xc0 3\n")
    cuflame("export", tmp_path / "in", "--format", format, "-o", tmp_path / "out")
    data = (tmp_path / "out").read_bytes()
    if format == "html":
        data = base64.b64decode(re.search('id="packed-page">([^<]*)', data.decode())[1])
    data = gzip.decompress(data) if format in ("pprof", "html") else data
    assert "bad\ufffd\ufffd".encode() in data


def test_python_writes_what_the_command_does(tmp_path):
    script = job_source("exports/python")
    execute([sys.executable, "-c", script, DASK_JOBS], env=clean_environment(PYTHONPATH=SITE), cwd=tmp_path)
    for format in ("html", "pprof", "speedscope"):
        cuflame("export", DASK_JOBS, "--group-by", "task", "--format", format, "-o", tmp_path / format)
        assert (tmp_path / f"python.{format}").read_bytes() == (tmp_path / format).read_bytes()

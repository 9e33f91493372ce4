"""Choosing a part of a profile, and grouping it."""

import json
import re

import pytest
from harness import DASK_JOBS, DEMO, TORCH_JOBS, cuflame, parse_folded
from made_up import Work, write_profile
from test_bad_input import refusal


@pytest.fixture
def profile(tmp_path):
    """Each piece of work has a bit of its own."""
    work = [
        Work(["job.py:load:3", "gemm<int>"], 1, labels={"task": "a", "rank": "0"}),
        Work(["job.py:load:3", "relu"], 2, start_ms=1000, labels={"task": "a", "rank": "1"}),
        Work(
            ["job.py:step:9", "/site-packages/x.py:wrapper:1", "gemm<int>"],
            4,
            start_ms=2000,
            width_ms=2000,
            labels={"task": "b=c"},
        ),
        Work(["job.py:step:9", "relu"], 8, start_ms=9750),
    ]
    return write_profile(tmp_path / "profile.json", work)


@pytest.mark.parametrize(
    ("options", "total", "note"),
    [
        ("--from 1", 14, ""),
        ("--to 1s", 1, ""),
        ("--from 250ms --to 2s", 2, ""),
        ("--from=-1s", 8, ""),
        ("--to -6s", 7, ""),
        ("--from 3 --to 3.5", 4, "showing 2s to 4s, since the history is no finer"),
        ("--from 1h", 0, "nothing is chosen; the input lasts 10s"),
        ("--label task=a", 3, ""),
        ("--label task=a --label task=b=c", 7, ""),
        ("--label task=a --label rank=1", 2, ""),
        ("--label task=z", 0, 'nothing is chosen: no task is "z"; the input has a, b=c'),
        ("--match GEMM", 5, ""),
        ("--match [GPU]", 15, ""),
        ("--match step:9$|relu", 14, ""),
        ("--match load --match relu", 2, ""),
        ("--exclude load --exclude gemm", 8, ""),
        ("--exclude [other]", 15, ""),
        ("--exclude (", 15, ""),
        ("--match wrapper", 0, "nothing is chosen; patterns see only the frames that show"),
        ("--from 1 --label task=a --match relu", 2, ""),
    ],
)
def test_export_and_summary_choose_alike(profile, options, total, note):
    result = cuflame("export", profile, *options.split())
    assert sum(parse_folded(result.stdout).values()) == total
    assert result.stderr.splitlines()[:1] == [f"cuflame: {note}"] * bool(note)
    assert (
        json.loads(cuflame("summary", profile, "--json", *options.split()).stdout)["totals"]["kernel_ns"]
        == total
    )


def test_a_pattern_sees_the_frames_that_are_asked_for(profile):
    assert cuflame("export", profile, "--match", "wrapper", "--frames", "python").stdout.endswith(" 4\n")


@pytest.mark.parametrize(
    "pattern",
    ["(" * 20000, "((a{999}){999}){999}", r"(.*)*(.*)*(.*)*\1\2\3[!?]", "(?<=a+)b"],
    ids=lambda text: text[:20],
)
def test_a_pattern_that_is_past_a_limit_is_refused(pattern):
    assert "too large or too slow" in refusal("export", DEMO, "--exclude", pattern)


@pytest.mark.parametrize(
    "pattern", [r"gpt\.py:a\w+:\d\d$", r"^at::(?!add)\w+?m$", r"\u0067emm\b|(?:soft)max"]
)
def test_a_pattern_means_what_it_does_in_javascript(pattern):
    stacks = parse_folded(cuflame("export", DEMO).stdout)
    expected = {stack for stack in stacks if any(re.search(pattern, name, re.I) for name in stack)}
    assert 0 < len(expected) < len(stacks)
    assert parse_folded(cuflame("export", DEMO, "--match", pattern).stdout).keys() == expected


def test_the_limits_on_patterns_are_above_real_use(profile):
    listed = "|".join(rf"\b{name}\b" for name in ["relu", *range(100, 200)])
    for pattern in (listed, r"^.{0,200}(\s|^)(r|R)[\]{(e]+l?u$", "(" * 32 + "relu" + ")" * 32):
        assert sum(parse_folded(cuflame("export", profile, "--match", pattern).stdout).values()) == 10
    stacks = parse_folded(cuflame("export", DEMO, "--frames", "all").stdout)
    longest = max((name for stack in stacks for name in stack), key=len).removeprefix("[GPU] ")
    assert len(longest) > 1000
    assert longest in cuflame("export", DEMO, "--frames", "all", "--match", longest).stdout


def test_a_time_past_the_end_is_pointed_out_though_memory_is_held():
    assert "nothing is chosen; the input lasts" in cuflame("summary", DEMO, "--from", "1h").stderr


def test_groups(profile):
    stacks = parse_folded(cuflame("export", profile, "--group-by", "task", "--match", "relu").stdout)
    assert stacks == {
        ("task=a", "job.py:load:3", "[GPU] relu"): 2,
        ("[no task]", "job.py:step:9", "[GPU] relu"): 8,
    }
    text = cuflame("summary", profile, "--group-by", "task", "--top", "2").stdout
    assert [line for line in text.splitlines() if line.startswith("==")] == [
        "== [no task] ==",
        "== task=b=c ==",
    ]
    assert "and 1 more, with 20.0%" in text


def test_each_group_is_the_summary_of_its_label():
    groups = json.loads(cuflame("summary", DASK_JOBS, "--json", "--group-by", "worker").stdout)["groups"]
    assert len(groups) == 2
    for group in groups:
        alone = json.loads(
            cuflame("summary", DASK_JOBS, "--json", "--label", f"worker={group.pop('value')}").stdout
        )
        del alone["totals"]["dropped"]
        assert group == {key: alone[key] for key in group}
        assert group["lines"]


def test_busy_time_is_a_share_of_the_range():
    assert "busy 98.4% of 2.50 s" in cuflame("summary", TORCH_JOBS, "--from", "8.5", "--to", "11").stdout

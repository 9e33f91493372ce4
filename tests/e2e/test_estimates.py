"""Every output says when its figures are estimates, and from what share of the launches."""

import json
import re
import sys

import pytest
from harness import (
    SITE,
    SYNCHRONISE,
    SYNCHRONISE_MENDED,
    clean_environment,
    cuflame,
    draw,
    execute,
    job_source,
    need_program,
)
from made_up import Work, notice, write_estimated, write_half_estimated, write_profile


def flat(text):
    return " ".join(text.split())


@pytest.fixture
def half(tmp_path):
    return write_half_estimated(tmp_path / "half.json")


@pytest.fixture
def synchronise(tmp_path):
    return write_estimated(tmp_path / "synchronise.json", SYNCHRONISE, 1 / 47)


@pytest.mark.parametrize(
    ("options", "coverage", "share"),
    [
        ([], 0.118, "11.8%"),
        (["--from", 1], 0.02, "2.0%"),
        (["--match", "gemm"], 0.02, "2.0%"),
        (["--to", 1], 1, None),
        (["--label", "task=warm"], 1, None),
    ],
)
def test_the_summary_and_folded_text_follow_what_is_chosen(half, options, coverage, share):
    summary = json.loads(cuflame("summary", half, "--json", *options).stdout)
    assert summary["estimated"] is (coverage < 1)
    assert summary["coverage"] == pytest.approx(coverage)
    text = flat(cuflame("summary", half, *options).stdout)
    assert text.startswith(notice(share)) if share else "stimated" not in text
    assert "Warning" not in text
    folded = cuflame("export", half, *options)
    assert flat(folded.stderr) == (notice(share) if share else "")
    assert "job.py" in draw(folded.stdout)
    assert folded.stdout.endswith(f"\n[{notice(share)}] 0\n") if share else "stimated" not in folded.stdout


def test_what_was_seen_once_and_scaled_up_makes_no_finding(tmp_path):
    def findings(coverage):
        profile = write_estimated(tmp_path / "once.json", SYNCHRONISE, coverage)
        return json.loads(cuflame("summary", profile, "--json", "--from", 1, "--to", 1.5).stdout)["findings"]

    assert findings(1 / 50)
    assert not findings(1 / 60_000)  # at which each bucket's thousands of calls were one


def test_a_saved_merge_is_still_an_estimate(half, tmp_path):
    cuflame("export", half, SYNCHRONISE, "-o", tmp_path / "merged.json")
    assert notice("97.8%") in flat(cuflame("summary", tmp_path / "merged.json").stdout)


def test_stakes_and_busy_time_are_marked(synchronise):
    text = flat(cuflame("summary", synchronise, "--phase", "all").stdout)
    assert re.search(
        r"in a loop: an estimated 271 ms \(\d+% to \d+% of the time\) synchronise.py:main:24", text
    )
    assert "busy about 26.5% of 1.95 s" in text


def test_an_estimate_above_the_recorded_time_gives_no_share_above_all(tmp_path):
    profile = write_estimated(tmp_path / "p.json", SYNCHRONISE, 0.02, scale=9)
    text = flat(cuflame("summary", profile, "--all", "--phase", "all").stdout)
    assert "busy about 100.0% of 1.95 s (100.0% from first" in text
    shares = [float(share) for share in re.findall(r"([\d.]+)%", text.partition("what ran")[2])]
    assert len(shares) > 2
    assert sum(shares) == pytest.approx(100, abs=0.5)


def test_pprof_has_a_comment(half, tmp_path):
    cuflame("export", half, "-o", tmp_path / "p.pb.gz")
    command = [need_program("go"), "tool", "pprof", "-comments", tmp_path / "p.pb.gz"]
    comments = execute(command, env=clean_environment(GOTOOLCHAIN="local", HOME=tmp_path)).stdout
    assert comments.strip() == notice("11.8%")


def test_speedscope_names_what_is_estimated(half, synchronise):
    def names(*arguments):
        document = json.loads(cuflame("export", *arguments, "--format", "speedscope").stdout)
        return [profile["name"] for profile in document["profiles"]]

    scaled = [
        f"{metric} - {notice('2.1%')}" for metric in ("gpu-time", "count", "bytes", "host-time", "idle")
    ]
    assert names(synchronise) == [*scaled, "alloc", "live"]
    assert [name.partition(" - ")[2] for name in names(half, "--group-by", "task")] == [notice("11.8%")] * 2


def test_a_diff_says_which_side(synchronise):
    before = cuflame("diff", synchronise, SYNCHRONISE_MENDED)
    assert flat(before.stdout).startswith(f"{notice('2.1%', 'before')} GPU time: ")
    assert "an estimated 271 ms before" in flat(before.stdout)
    assert before.stderr == ""
    after = cuflame("diff", SYNCHRONISE_MENDED, synchronise, "--format", "folded")
    assert flat(after.stderr) == notice("2.1%", "after")
    assert "stimated" not in after.stdout


def drawn(path, width_ms, buckets, ns, coverage=1 / 100):
    """A line that takes `ns` in each bucket, with 10,000 launches, and another that takes a tenth of that."""
    lines = {"job.py:step:2": 1, "job.py:step:3": 10}
    work = [
        Work(
            [line, "gemm"],
            ns // part + at % 2 * ns // 50,
            10_000 // part,
            0,
            at * width_ms,
            width_ms,
            {},
            coverage,
        )
        for at in range(buckets)
        for line, part in lines.items()
    ]
    return write_profile(path, work)


def margins_of(profile):
    summary = json.loads(cuflame("summary", profile, "--json").stdout)
    return [row.get("margin_ns", 0) / row["total_ns"] for row in summary["lines"]]


def test_margins_narrow_with_more_draws_however_few_buckets_hold_them(tmp_path):
    large, small = margins_of(drawn(tmp_path / "p.json", 1000, 4, 10**8))
    assert large == pytest.approx(4 / 400**0.5, rel=0.05)
    assert small == pytest.approx(4 / 40**0.5, rel=0.05)
    assert margins_of(drawn(tmp_path / "p.json", 1000, 4, 10**8, 1 / 4))[0] < large / 4
    assert margins_of(drawn(tmp_path / "p.json", 1000, 4, 10**8, 1)) == [0, 0]


def test_with_many_buckets_margins_go_by_how_those_differ(tmp_path):
    profile = drawn(tmp_path / "p.json", 250, 40, 10**8)
    large, small = margins_of(profile)
    assert 0.01 < large < 0.015
    assert 0.03 < small < 0.06
    assert re.search(r"±2% +job.py:step:2", cuflame("summary", profile).stdout)


@pytest.mark.parametrize(("limit", "status"), [(2, 1), (10, 2), (20, 0)])
def test_a_guard_gives_no_verdict_that_the_margins_leave_open(tmp_path, limit, status):
    before, after = (drawn(tmp_path / f"{ns}.json", 250, 40, ns * 10**6) for ns in (100, 110))
    result = cuflame("diff", before, after, "--fail-above", limit, status=status)
    assert ("cannot judge" in result.stderr) is (status == 2)
    assert "That change is beyond the estimates' margin" in flat(result.stdout)


def test_a_diff_lists_no_change_that_chance_explains(tmp_path):
    before, after = (drawn(tmp_path / f"{ns}.json", 1000, 4, ns * 10**6) for ns in (100, 110))
    text = flat(cuflame("diff", before, after).stdout)
    assert "That change is within the estimates' margin" in text
    assert "job.py" not in text


def test_allocations_are_exact(synchronise):
    assert cuflame("export", synchronise, "--metric", "alloc").stderr == ""
    result = cuflame("diff", SYNCHRONISE, synchronise, "--metric", "alloc", "--fail-above", 0)
    assert "stimate" not in result.stdout + result.stderr


def test_python(half):
    source = job_source("estimates/python")
    result = execute([sys.executable, "-c", source, half], env=clean_environment(PYTHONPATH=SITE))
    whole, exact = json.loads(result.stdout)
    assert whole[:2] == [pytest.approx(0.118), True]
    assert flat(whole[2]).startswith(notice("11.8%"))
    assert exact[:2] == [1, False]
    assert "stimated" not in exact[2]

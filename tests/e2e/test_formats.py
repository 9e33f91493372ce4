"""Stored files keep opening, and what is written is fit for flamegraph.pl."""

import json
import shutil

import pytest
from harness import COMMUNICATION, DEMO, TESTS, Recording, cuflame, draw, parse_folded

PROFILE = TESTS / "samples/profile-v1.json"
FOLDED = TESTS / "samples/profile-v1.folded"


def holds(actual, expected):
    """Later versions may add fields."""
    if isinstance(expected, dict):
        return all(key in actual and holds(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(holds, actual, expected))
    return actual == expected


def test_version_1_opens_whole():
    assert cuflame("export", PROFILE, "--frames", "all").stdout == FOLDED.read_text()
    assert holds(Recording(PROFILE).summary, json.loads((TESTS / "samples/summary-v1.json").read_text()))


def test_version_1_with_calls_gaps_memory_and_ranges_opens_whole(tmp_path):
    sample, copy = COMMUNICATION, tmp_path / "copy.json"
    cuflame("export", sample, "-o", copy)
    expected = json.loads((TESTS / "samples/summary-v1-whole-run.json").read_text())
    for finding in expected["findings"]:  # the wording is no part of the format
        del finding["title"], finding["evidence"], finding["advice"]
        finding["stake_ns"] = pytest.approx(finding["stake_ns"], rel=0.001)  # of the steady phase
    for gap in expected["gaps"]:
        gap["name"] = gap["name"].replace("stalls after", "idle after").replace(", before", ", until")
    expected["ranges"].sort(key=lambda row: -row["gpu_ns"])
    assert holds(Recording(sample).summary, expected)
    assert holds(Recording(copy).summary, expected)


def test_version_1_with_a_heartbeat_opens_whole(tmp_path):
    sample, copy = TESTS / "samples/profile-v1-stuck.json", tmp_path / "copy.json"
    cuflame("export", sample, "-o", copy)
    expected = json.loads((TESTS / "samples/status-v1-stuck.json").read_text())
    (process,), (hang,) = expected["processes"], expected["stuck"]
    del process["heard_ago_ns"], process["text"], hang["evidence"]  # the time since, and wording
    for path in (sample, copy):
        assert holds(json.loads(cuflame("status", path, "--json").stdout), expected)


def test_a_version_1_delta_opens_whole():
    totals = Recording(TESTS / "samples/delta-v1.json").totals
    assert (totals["kernels"], totals["kernel_ns"], totals["copy_bytes"]) == (5004, 54_000_000, 15 << 20)


def test_unknown_fields_and_reformatting_change_nothing():
    profile = json.loads(PROFILE.read_text())
    profile["later"] = {"a": [1]}
    profile["frames"]["later"] = []
    profile["metrics"]["later"] = {"unit": "furlongs"}
    text = "\ufeff" + json.dumps(profile, indent=2, sort_keys=True).replace("\n", "\r\n")
    assert cuflame("export", "-", "--frames", "all", input=text).stdout == FOLDED.read_text()


def test_folded_text_reads_back_and_is_never_shown_as_time():
    assert cuflame("export", FOLDED).stdout == FOLDED.read_text()
    summary = cuflame("summary", FOLDED).stdout
    assert f"{sum(parse_folded(FOLDED.read_text()).values()):,} in all, of unknown unit" in summary
    assert " ms" not in summary


def test_inputs_merge_into_one_profile(tmp_path):
    merged = tmp_path / "merged.json"
    assert cuflame("export", PROFILE, DEMO, "-o", merged).stdout == ""
    assert Recording(merged).stacks() == Recording(PROFILE).stacks() | Recording(DEMO).stacks()
    assert len(Recording(merged).summary["processes"]) == 2


def test_a_process_that_is_given_twice_is_pointed_out():
    assert "counted twice" in cuflame("summary", PROFILE, DEMO, PROFILE).stderr
    assert cuflame("summary", PROFILE, DEMO).stderr == ""


def test_a_folder_of_renamed_profiles_is_read(tmp_path):
    shutil.copy(PROFILE, tmp_path / "mine.json")
    (tmp_path / "config.json").write_text("{}")
    assert Recording(tmp_path).totals == Recording(PROFILE).totals


def test_flamegraph_pl_draws_all_of_every_view():
    totals = Recording(DEMO).totals
    total = totals["kernel_ns"] + totals["copy_ns"] + totals["memset_ns"]
    for frames in ("default", "python", "native", "all"):
        assert f"<title>all ({total:,} ns" in draw(cuflame("export", DEMO, "--frames", frames).stdout)


def test_the_default_view_of_real_pytorch_is_short_and_names_the_model():
    stacks = Recording(DEMO).stacks()
    frames = {frame for stack in stacks for frame in stack}
    assert {"at::linear", "cublasLtMatmul", "autograd backward", "AddmmBackward0"} <= frames
    assert {stack[1] for stack in stacks if "AddmmBackward0" in stack} == {"gpt.py:train:43"}
    assert any(":attend:" in frame for frame in frames)
    assert not [
        frame for frame in frames if frame.startswith(("_Py", "c10::", "lib")) or "_call_impl" in frame
    ]
    assert max(map(len, stacks)) <= 12

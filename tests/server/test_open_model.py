"""What a newer cuflame records passes through: metrics, series, loss counters, and frames under a kernel."""

import gzip
import json

import pytest
from harness import TESTS, cuflame, parse_folded

RECORDED = TESTS / "profiles/whole-run-h100.json"


def newer(process, unit="flop"):
    profile = json.loads(RECORDED.read_text())
    for row in profile["processes"]:
        profile["strings"][profile["strings"].index(row["id"])] = row["id"] = row["id"] + process
    counts = profile["metrics"]["count"]["value"]
    profile["metrics"]["flops"] = {"unit": unit, "value": [1000 * count for count in counts]}
    worked = [row for row, count in enumerate(counts) if count][:2]
    profile["metrics"]["heat"] = {
        "unit": "K",
        "merge": "max",
        "sample": worked,
        "value": [0, 300 + len(process)],
    }
    profile["series"]["power"] = {
        "unit": "W",
        "merge": "max",
        "bucket": [1],
        "labels": [0],
        "value": [len(process)],
    }
    profile["losses"]['odd "one"\n'] = 7
    return profile


def write(path, profile):
    path.write_text(json.dumps(profile))
    return path


def assert_survived(merged, copies):
    metrics = merged["metrics"]
    assert metrics["flops"]["unit"] == "flop"
    assert metrics["flops"]["value"] == [1000 * count for count in metrics["count"]["value"]]
    assert sum(metrics["flops"]["value"]) == copies * sum(newer("")["metrics"]["flops"]["value"])
    assert (metrics["heat"]["merge"], max(metrics["heat"]["value"])) == ("max", 300 + copies)
    assert max(merged["series"]["power"]["value"]) == copies
    assert merged["losses"]['odd "one"\n'] == 7 * copies


def test_they_survive_merging_and_export(tmp_path):
    paths = [write(tmp_path / f"{name}.json", newer(name)) for name in ("a", "bb")]
    assert_survived(json.loads(cuflame("export", *paths, "--format", "json").stdout), 2)
    counts = parse_folded(cuflame("export", *paths, "--metric", "count").stdout)
    flops = cuflame("export", *paths, "--metric", "flops")
    assert parse_folded(flops.stdout) == {stack: 1000 * count for stack, count in counts.items()}
    assert 'counter "odd "one"?" is at 14' in flops.stderr
    speedscope = json.loads(cuflame("export", *paths, "--format", "speedscope").stdout)
    assert {"flops", "gpu-time"} <= {each["name"] for each in speedscope["profiles"]}
    cuflame("export", *paths, "-o", tmp_path / "gpu.pb.gz")
    assert b"flops" in gzip.decompress((tmp_path / "gpu.pb.gz").read_bytes())
    assert json.loads(cuflame("summary", "--json", *paths).stdout)["losses"]['odd "one"\n'] == 14
    assert "flops" in cuflame("export", *paths, "--metric", "flosp", status=2).stderr


def test_they_survive_the_server(server):
    for name in ("a", "bb", "ccc"):
        server.post(json.dumps(newer(name)))
    assert r'cuflame_losses_total{kind="odd \"one\"\n"} 21' in server.ask("/metrics").text
    server.fold()
    assert_survived(server.profile(), 3)
    assert server.total(metric="flops") == 1000 * server.total(metric="count")
    assert server.export().headers["Cuflame-Losses"] == "odd%20%22one%22%0A=21"


def test_one_name_with_two_units_stays_two_metrics(tmp_path):
    paths = [write(tmp_path / f"{unit}.json", newer(unit, unit)) for unit in ("flop", "Gflop")]
    metrics = json.loads(cuflame("export", *paths, "--format", "json").stdout)["metrics"]
    assert sum(metrics["flops"]["value"]) == sum(metrics["flops (Gflop, sum)"]["value"]) > 0


def test_metrics_that_find_no_room_are_a_counted_loss(tmp_path):
    paths = []
    for name in "ab":
        profile = newer(name)
        one = [1] + [0] * (len(profile["samples"]["stack"]) - 1)
        profile["metrics"] |= {f"{name}{n}": {"unit": "1", "value": one} for n in range(30)}
        paths.append(write(tmp_path / f"{name}.json", profile))
    merged = json.loads(cuflame("export", *paths, "--format", "json").stdout)
    kept = [name for name in merged["metrics"] if name[1:].isdigit()]
    assert 0 < merged["losses"]["unmerged"] == 60 - len(kept)


def test_a_guard_does_not_pass_over_a_loss_that_it_does_not_know(tmp_path):
    after = write(tmp_path / "after.json", newer("a"))
    assert "does not know" in cuflame("diff", RECORDED, after, "--fail-above", "5", status=2).stderr


def with_frame_under_kernels(kind, states_subject):
    profile = json.loads(RECORDED.read_text())
    strings, frames, stacks, samples = (profile[key] for key in ("strings", "frames", "stacks", "samples"))
    strings += [kind, "inner_loop", "/home/me/kernel.cu"]
    for column, value in zip(frames.values(), (*range(len(strings) - 3, len(strings)), 12), strict=True):
        column.append(value)
    if states_subject:
        samples["subject"] = list(samples["stack"])
    for row, stack in enumerate(samples["stack"]):
        if strings[frames["kind"][stacks["frame"][stack - 1]]] == "kernel":
            stacks["parent"].append(stack)
            stacks["frame"].append(len(frames["kind"]) - 1)
            samples["stack"][row] = len(stacks["parent"])
    return profile


@pytest.mark.parametrize(
    ("kind", "states_subject"), [("native", False), ("range", False), ("unheard-of", False), ("copy", True)]
)
def test_a_frame_under_a_kernel_changes_no_figure(tmp_path, kind, states_subject):
    deeper = write(tmp_path / "deeper.json", with_frame_under_kernels(kind, states_subject))
    again = tmp_path / "again.json"
    cuflame("export", deeper, "-o", again)
    for path in (deeper, again):
        assert cuflame("summary", "--json", path).stdout == cuflame("summary", "--json", RECORDED).stdout
        assert "inner_loop" in cuflame("export", path, "--frames", "all").stdout

"""Two ranks of examples/faults/straggler.py, which use gloo if they share a GPU."""

import pytest
from harness import ROOT, frame_at, need, torchrun

pytestmark = pytest.mark.gpu

SCRIPT = ROOT / "examples/faults/straggler.py"


def compare(gpu, *options):
    need("torch")
    recording = gpu.record(*torchrun(2), SCRIPT, *options, GLOO_SOCKET_IFNAME="lo")
    print(recording.process.stderr.split("\n\nshare")[0])
    summary = recording.summary
    assert not [finding for finding in summary["findings"] if "gloo" in finding["name"]]
    (comparison,) = summary["comparisons"]
    assert sorted(rank["name"] for rank in comparison["ranks"]) == ["0", "1"]
    return comparison


@pytest.mark.parametrize(
    ("options", "metric", "function", "mark"),
    [
        ([], "gpu-time", "augment", "# planted on the GPU"),
        (["--on-host"], "idle", "load", "# planted on the host"),
    ],
)
def test_the_planted_rank_and_line_are_named(gpu, options, metric, function, mark):
    comparison = compare(gpu, *options)
    assert comparison["straggler"] == "1"
    line = comparison["lines"][0]
    assert (line["metric"], line["name"]) == (metric, frame_at(SCRIPT, function, mark))


def test_without_the_fault_nobody_is_named(gpu):
    assert compare(gpu, "--mended")["straggler"] is None

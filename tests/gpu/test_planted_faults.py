"""The planted faults of examples/faults, and a job that has none."""

import re
import sys

import pytest
from harness import ROOT, TESTS, cuflame, frame_at, keep, need

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    ("package", "example", "kind"),
    [
        ("torch", "synchronise", "synchronise"),
        ("torch", "pageable", "pageable"),
        ("torch", "tiny_kernels", "launch-bound"),
        ("torch", "starved", "starved"),
        ("cupy", "churn", "churn"),
        ("torch", "communication", "communication"),
    ],
)
def test_the_top_finding_names_the_planted_line_and_diff_shows_the_gain(gpu, package, example, kind):
    need(package)
    script = ROOT / f"examples/faults/{example}.py"
    planted, mended = gpu.record(sys.executable, script), gpu.record(sys.executable, script, "--mended")
    keep(planted, example)
    keep(mended, f"{example}-mended")
    planted.assert_nothing_lost()
    top = planted.summary["findings"][0]
    assert (top["kind"], top["name"]) == (
        kind,
        frame_at(script, "load" if example == "starved" else "main", "# planted"),
    )
    left = sum(finding["stake_ns"] for finding in mended.summary["findings"] if finding["kind"] == kind)
    assert left < top["stake_ns"] / 2
    report = " ".join(cuflame("diff", planted.folder, mended.folder).stdout.split())
    print(report[:700])
    assert re.search(rf"{top['title']}, at {re.escape(top['name'])}: [^:]* before", report)


def test_a_job_that_keeps_the_gpu_busy_gets_no_finding(gpu):
    need("torch")
    recording = gpu.record(sys.executable, TESTS / "bench/workloads/torch_jobs.py", "train")
    keep(recording, "train")
    summary = recording.summary
    own = sum(row["total_ns"] for row in summary["lines"] if row["name"].startswith("torch_jobs.py:"))
    total = sum(summary["totals"][key] for key in ("kernel_ns", "copy_ns", "memset_ns"))
    print(f"under a line of the file: {own / total:.4%}")
    assert summary["findings"] == []
    assert own > 0.99 * total

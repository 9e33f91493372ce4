"""NVTX payloads in the form that XLA and NCCL give them. tests/gpu/test_models.py has the real libraries."""

import sys

from harness import MS, cuflame, frame_at, job_source, under

MB = 10**6


def test_xlas_kernels_have_the_lines_and_modules_that_jax_traced(stand_in):
    recording = stand_in.record_python(job_source("payloads/xla"))
    recording.assert_nothing_lost()
    origins = {}
    for stack in recording.stacks():
        start = next(
            (i for i, frame in enumerate(stack) if frame in ("[compiled from]", "[forward at]")), None
        )
        origins[stack[-1].removeprefix("[GPU] ")] = stack[start:-2] if start else ()
    lines = ("job.py:step:30", "job.py:loss_of:20", "job.py:Model.__call__:10")
    assert origins == {
        "fused": (
            "[compiled from]",
            "Model",
            "Block_1",
            "Block_1.Dense_0",
            *lines,
            "linear.py:Dense.__call__:7",
        ),
        "softmax": ("[forward at]", "job.py:step:30", "job.py:loss_of:22"),
        "nameless": ("[compiled from]", "job.py:step:30", "job.py:loss_of:21"),
        "gradient": ("[forward at]", "Model", "Block_1", *lines),
        "again": ("[forward at]", "[recomputed]", "Model", "Block_1", *lines),
        "update": ("[compiled from]", "job.py:step:32", "a.py:f:5"),
        "in_graph": ("[compiled from]", "Model", "head", *lines),
        "no_source": (),
        "damaged": (),
        "eager": (),
    }
    summary = recording.summary
    modules = {row["name"]: (row["total_ns"] // MS, row["backward_ns"] // MS) for row in summary["modules"]}
    assert modules == {"Model": (4, 2), "Block_1": (3, 2), "Block_1.Dense_0": (1, 0), "head": (1, 0)}
    assert under(recording.stacks("--frames", "modules"), "[optimizer]") == MS
    (stack,) = [stack for stack in recording.stacks("--metric", "count") if stack[-1] == "[GPU] at_once"]
    assert stack[stack.index("[compiled from]") - 1] == "[range] TSL:XlaModule jit_step"
    names = {row["name"] for row in summary["ranges"]}
    assert names == {"mine", "TSL:XlaPass", "TSL:XlaModule jit_step", "TSL:XlaModule jit_multiply"}


def test_nccls_bytes_and_bus_bandwidth_count_at_their_lines(stand_in):
    script = stand_in.script(job_source("payloads/nccl"))
    recording = stand_in.record(sys.executable, script)
    recording.assert_nothing_lost()
    rows = {
        row["line"]: (row["bytes"], row.get("bus_bytes"), row["total_ns"])
        for row in recording.summary["collectives"]
    }
    wanted = {
        "all-reduce": (200 * MB, 300 * MB, 2 * MS),
        "all-gather": (10 * MB, 30 * MB, MS),
        "broadcast": (20 * MB, 20 * MB, MS),
        "group": (5 * MB, 3 * MB, MS),
        "alone": (7 * MB, None, 0),
        "split": (16 * MB, None, 2 * MS),
        "captured": (20 * MB, 30 * MB, 5 * MS),
    }
    assert rows == {
        int(frame_at(script, "", f"# {mark}").rpartition(":")[2]): row for mark, row in wanted.items()
    }
    assert under(recording.stacks("--metric", "message-bytes")) == 278 * MB
    text = cuflame("summary", recording.folder, "--all", "--phase", "all").stdout
    assert any(
        "150 GB/s" in line and frame_at(script, "<module>", "# all-reduce") in line
        for line in text.splitlines()
    )

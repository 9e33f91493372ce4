"""`run --trace`: single events, the cap, the counters, and what can go wrong."""

import json
import signal
import statistics
from collections import Counter, defaultdict

import pytest
from harness import BUILD, CUFLAME, DRIVER_API, MIB, MS, Recording, cuflame, frame_at, job_source
from perfetto_tools import export, query, read_packets

TRACED_RANGES = BUILD / "programs/traced_ranges"
TRACE = ["--trace"]
OPERATIONS = ("kernel", "copy", "memset")
SHAPED = job_source("trace/shaped")


def listing(*arguments):
    return json.loads(cuflame("trace", *arguments, "--json").stdout)


def of_kind(events, *kinds):
    return [event for event in events if event["kind"] in kinds]


def usual_readings(folder):
    values = defaultdict(list)
    for reading in listing(folder)["readings"]:
        values[f"GPU {reading['device']} {reading['name']}"].append(reading["value"])
    print({name: (len(each), min(each), max(each)) for name, each in values.items()})
    return {name: statistics.median(each) for name, each in values.items()}


def test_the_trace_has_what_the_profile_adds_up(cuda):
    recording = cuda.record(*DRIVER_API, "every-call", options=TRACE)
    assert recording.warnings == []
    assert f"cuflame trace {recording.folder}" in recording.process.stderr
    recording.assert_nothing_lost()
    found, totals = listing(recording.folder), recording.totals
    events = found["events"]
    assert [(each["complete"], each["left_out"]) for each in found["processes"]] == [(True, 0)]
    assert [event["start_ns"] for event in events] == sorted(event["start_ns"] for event in events)
    assert len(of_kind(events, "kernel")) == totals["kernels"]
    assert sum(event["duration_ns"] for event in of_kind(events, "kernel")) == totals["kernel_ns"]
    assert sum(event["bytes"] for event in of_kind(events, "copy")) == totals["copy_bytes"] == 15 * MIB
    launches = Counter(events[event["launch"] - 1]["name"] for event in of_kind(events, *OPERATIONS))
    assert (launches["cuGraphLaunch"], launches["cuLaunchKernelEx"], launches["cuMemcpyDtoH"]) == (5000, 1, 2)

    (profile,), (trace,) = recording.folder.glob("*.json"), recording.folder.glob("*.trace")
    assert listing(profile) == listing(trace) == found
    # Both count from one origin, and a profile's buckets begin at multiples of 250 ms.
    for edge in ["250ms", "500ms", "750ms"]:
        summary = cuflame("summary", recording.folder, "--to", edge, "--json")
        if "no finer" not in summary.stderr:
            early = of_kind(listing(recording.folder, "--to", edge)["events"], "kernel")
            assert len(early) == json.loads(summary.stdout)["totals"]["kernels"]
    assert cuflame("diff", recording.folder, recording.folder).stderr == ""


def test_a_kernel_has_its_shape_thread_stream_and_line(cuda):
    recording = cuda.record_python(SHAPED, options=TRACE)
    plain, shaped = of_kind(listing(recording.folder)["events"], "kernel")
    assert (shaped["grid"], shaped["block"], shaped["shared_bytes"]) == ([4, 3, 2], [32, 2, 1], 2048)
    assert shaped["registers"] > 0
    assert shaped["duration_ns"] >= 1.9 * MS
    assert shaped["thread"] == int(recording.process.stdout) != plain["thread"]
    assert shaped["stream"] != plain["stream"]
    assert shaped["line"] == frame_at(cuda.folder / "job.py", "work", "cuLaunchKernel")


def test_ranges_are_listed_and_choose_their_work(cuda):
    folder = cuda.record(TRACED_RANGES, options=TRACE).folder
    step, later = of_kind(listing(folder)["events"], "range")
    assert (step["name"], later["name"]) == ("step", "later")
    assert (
        later["start_ns"] <= step["start_ns"] + step["duration_ns"] < later["start_ns"] + later["duration_ns"]
    )
    within = listing(folder, "--range", "step")["events"]
    assert [event["bytes"] for event in of_kind(within, "memset")] == [4096]
    assert [event["name"] for event in of_kind(within, "call")] == ["cuMemsetD8Async"]


def test_ranges_alone_leave_no_trace(cuda):
    recording = cuda.record(TRACED_RANGES, "idle", options=TRACE)
    assert [path.name for path in recording.folder.iterdir()] == ["report.html"]


def test_perfetto_has_an_arrow_to_each_stream(cuda):
    timeline = read_packets(export(cuda.record_python(SHAPED, options=TRACE).folder))
    assert sorted(map(sorted, timeline.arrows)) == [["cuLaunchKernel", "shaped"], ["cuLaunchKernel", "spin"]]
    assert len({each.track for each in timeline.slices if each.track.startswith("GPU 0 stream")}) == 2


@pytest.mark.full
def test_the_trace_processor_reads_a_recording(cuda):
    recording = cuda.record(*DRIVER_API, "every-call", options=TRACE)
    events = listing(recording.folder)["events"]
    slices, flows = query(export(recording.folder), "select name, dur from slice", "select count() from flow")
    assert Counter(slices) == Counter((event["name"], event["duration_ns"]) for event in events)
    assert flows == [(len(of_kind(events, *OPERATIONS)),)]


def test_at_its_limit_it_says_what_it_left_out_and_the_profile_goes_on(cuda):
    whole = listing(cuda.record(*DRIVER_API, "storm", 20_000, options=TRACE).folder)["events"]
    recording = cuda.record(*DRIVER_API, "storm", 20_000, options=["--trace-limit", "32KiB"])
    (warning,) = recording.warnings
    assert "limit of 32.0 KiB" in warning
    (trace,) = recording.folder.glob("*.trace")
    assert 28 << 10 < trace.stat().st_size <= 32 << 10
    found = listing(trace)
    (process,) = found["processes"]
    assert len(found["events"]) + process["left_out"] == len(whole)
    assert 0 < process["left_out_from_ns"] < process["left_out_to_ns"]
    assert f"left out {process['left_out']:,} events" in cuflame("trace", trace, "--top", 1).stdout
    assert recording.totals["kernels"] == 21_000


def test_a_killed_process_leaves_a_trace_that_says_so(cuda):
    source = job_source("trace/killed")
    recording = cuda.record_python(source, options=TRACE, status=-signal.SIGKILL, PROGRAM=CUFLAME)
    text = cuflame("trace", recording.folder).stdout
    assert "[GPU] spin" in text
    assert "is cut short: the process made no last save" in text


def test_a_file_that_cannot_be_written_costs_one_warning_and_the_trace(cuda):
    source = job_source("trace/unwritable")
    recording = cuda.record_python(source, options=TRACE)
    (warning,) = recording.warnings
    assert "the trace ends here: cannot write" in warning
    assert recording.totals["kernels"] == 5


def test_the_variable_makes_start_trace(cuda):
    source = job_source("trace/variable")
    assert "record with `cuflame run --trace`" in cuda.run_python(source, CUFLAME_TRACE=1).stdout
    folder = cuda.folder / "out"
    assert len(of_kind(listing(folder, "--label", "step=3")["events"], "kernel")) == 1

    assert 'not tracing: unknown CUFLAME_TRACE "2"' in cuda.run_python(source, CUFLAME_TRACE=2).stderr
    assert Recording(folder).totals["kernels"] == 2
    assert "has no trace of its latest run" in cuflame("trace", folder, status=2).stderr


def test_only_a_trace_reads_counters(cuda):
    source = job_source("trace/threads")
    plain = cuda.record_python(source)
    assert (plain.process.stdout, list(plain.folder.glob("*.trace"))) == ("False\n", [])
    assert cuda.record_python(source, options=TRACE).process.stdout == "True\n"


def test_counters_show_copies_clocks_and_power(cuda):
    source = job_source("trace/counters")
    usual = usual_readings(cuda.record_python(source, options=TRACE).folder)
    assert 100 < usual["GPU 0 SM clock"] < 5000
    assert 100 < usual["GPU 0 memory clock"] < 20_000
    assert 1 < usual["GPU 0 power"] < 2000
    assert usual["GPU 0 PCIe sent"] < usual["GPU 0 PCIe received"]
    assert 1e9 < usual["GPU 0 PCIe received"] < 130e9


def test_each_gpu_has_only_the_counters_that_it_supports(stand_in):
    source = job_source("trace/two_gpus")
    assert usual_readings(stand_in.record_python(source, options=TRACE).folder) == {
        "GPU 0 PCIe sent": pytest.approx(8e9, rel=0.1),
        "GPU 0 PCIe received": pytest.approx(24e9, rel=0.1),
        "GPU 0 NVLink sent": pytest.approx(100e9, rel=0.1),
        "GPU 0 NVLink received": pytest.approx(200e9, rel=0.1),
        "GPU 0 SM clock": 1100,
        "GPU 0 memory clock": 2200,
        "GPU 0 power": 300.5,
        "GPU 1 PCIe sent": 1000 * 1024,
        "GPU 1 PCIe received": 3000 * 1024,
        "GPU 1 SM clock": 1200,
        "GPU 1 memory clock": 2400,
        "GPU 1 power": 70,
    }


def test_a_mig_instance_has_the_counters_of_its_gpu(stand_in):
    source = "gpu.attach(); gpu.spin(300); gpu.synchronise()"
    recording = stand_in.record_python(source, options=TRACE, FAKE_CUDA_NVML="mig")
    assert usual_readings(recording.folder)["GPU 0 power"] == 300.5


def test_nvml_is_left_as_it_was_found(stand_in):
    source = job_source("trace/nvml_left")
    stand_in.run_python(source, CUFLAME_TRACE=1)
    assert usual_readings(stand_in.folder / "cuflame-out")["GPU 0 power"] == 300.5


@pytest.mark.parametrize("fault", ["absent", "fails", pytest.param("hangs", marks=pytest.mark.full)])
def test_without_nvml_there_are_only_no_counters(stand_in, fault):
    libraries = stand_in.folder / "libraries"
    libraries.mkdir()
    for library in (BUILD / "fake_cuda").iterdir():
        if fault != "absent" or "nvidia-ml" not in library.name:
            (libraries / library.name).symlink_to(library)
    recording = stand_in.record(
        *DRIVER_API, "ratio", 1, options=TRACE, LD_LIBRARY_PATH=libraries, FAKE_CUDA_NVML=fault
    )
    assert recording.warnings == []
    found = listing(recording.folder)
    assert (len(of_kind(found["events"], "kernel")), found["readings"]) == (20, [])

"""Unified memory and spills. Managed memory can hang a shared GPU, so these stay on the stand-in."""

import sys

from harness import MIB, MS, frame_at, job_source, under

MANAGED = job_source("hidden_moves/managed")


def test_migrations_have_a_root_and_the_line_that_allocated(stand_in):
    script = stand_in.script(MANAGED)
    recording = stand_in.record(sys.executable, script)
    sizes = recording.stacks("--metric", "bytes")
    first, second = frame_at(script, "<module>", "# first"), frame_at(script, "<module>", "# second")
    assert {(*stack[:2], stack[-1]): size / MIB for stack, size in sizes.items()} == {
        ("[unified memory]", first, "[GPU] migration HtoD on a page fault"): 16,
        ("[unified memory]", second, "[GPU] migration DtoH on a page fault"): 8,
        (
            "[unified memory]",
            "[GPU] migration HtoD on a page fault",
            "[GPU] migration HtoD on a page fault",
        ): 2,
    }
    totals = recording.totals
    assert (totals["migrations"], totals["migration_bytes"]) == (3, 26 * MIB)
    assert totals["migration_ns"] == under(recording.stacks(), "[unified memory]") > 0
    assert "[unified memory] moved 26.0 MiB" in recording.process.stderr
    recording.assert_nothing_lost()


def test_a_system_that_cannot_report_them_costs_one_warning(stand_in):
    recording = stand_in.record_python(MANAGED, FAKE_CUDA_NO_MIGRATION=1)
    (warning,) = recording.warnings
    assert "migrations of unified memory" in warning
    assert (recording.totals["kernels"], recording.totals["migrations"]) == (1, 0)


def test_spills_are_known_by_their_function_or_their_range(stand_in):
    package = stand_in.folder / "site-packages/dask_cuda"
    package.mkdir(parents=True)
    (package / "device_host_file.py").write_text("def device_to_host(move):\n    move(4)\n")
    recording = stand_in.record_python(job_source("hidden_moves/spills", packages=str(package.parent)))
    sizes = recording.stacks("--metric", "bytes")
    assert {size // MIB: stack[0] == "[spill]" for stack, size in sizes.items()} == {
        4: True,
        2: True,
        1: False,
    }
    assert (recording.totals["spills"], recording.totals["spill_bytes"]) == (2, 6 * MIB)


def test_the_line_that_allocated_is_not_blamed_for_a_gap_that_a_migration_ends(stand_in):
    recording = stand_in.record_python(job_source("hidden_moves/gap"))
    idle = recording.stacks("--metric", "idle")
    assert under(idle, "[unified memory]", "[stall]") > 100 * MS
    assert under(idle, "cuMemAllocManaged") == 0


def test_managed_allocations_past_the_cap_are_a_loss_and_their_migrations_count(stand_in):
    recording = stand_in.record_python(job_source("hidden_moves/past_the_cap"))
    assert (recording.summary["losses"]["untracked"], recording.totals["migrations"]) == (6, 1030)

"""Modules and torch.compile, with the real PyTorch on the CPU."""

import re

import pytest
from harness import cuflame, frame_at, job_source, torch_python, under


def record(stand_in, python, compiles=False, depth=4, wide=120, edit=str, **variables):
    script = stand_in.script(edit(job_source("modules/model", compiles=compiles, depth=depth, wide=wide)))
    recording = stand_in.record(
        python, script, TORCHINDUCTOR_CACHE_DIR=stand_in.folder / "cache", **variables
    )
    assert recording.warnings == []
    recording.assert_nothing_lost()
    return recording, script


def times_of(recording):
    return {row["name"]: (row["total_ns"], row["backward_ns"]) for row in recording.summary["modules"]}


def table_of(text):
    rows = text.split("  module\n")[1].split("\n\n")[0].splitlines()
    return [re.split(r"\s{3,}", re.search(r"(?<=  )[A-Za-z\[].*", row)[0]) for row in rows]


def test_each_module_has_its_forward_and_backward_work(stand_in, torch):
    recording, script = record(stand_in, torch)
    times = times_of(recording)
    assert times["head"] == (18_000, 12_000)
    assert times["layers.0.mix"] == (6000, 4000)
    assert times["layers.0.mlp"] == times["layers.3.mlp"] == (24_000, 16_000)
    assert times["layers.2.mlp"] == (144_000, 96_000)
    assert times["layers.1.mix"] == (8000, 6000)  # it is recomputed
    assert times["Model"][0] == sum(times[name][0] for name in ("head", *(f"layers.{n}" for n in range(4))))
    stacks = recording.stacks()
    order = [
        "Model",
        "layers.2 (Block)",
        frame_at(script, "Block.forward", "# mlp"),
        "layers.2.mlp (Sequential)",
    ]
    order = [frame.replace("Block.", "") if "2.4" in str(torch) else frame for frame in order]
    assert sum(ns for stack, ns in stacks.items() if [f for f in stack if f in order] == order) == 144_000
    assert under(stacks, "[range] my forward") == times["Model"][0] - times["Model"][1]

    table = table_of(cuflame("summary", recording.folder, "--all", "--phase", "all").stdout)
    assert table[0] == ["layers.2.mlp", "Sequential, 6.0 times its siblings' median"]
    assert ["layers.*.mlp", "Sequential, the other 3 of them"] in table
    assert {"[optimizer]", "[outside any module]", "head", "layers.*.mix"} < {row[0] for row in table}
    folded = recording.stacks("--frames", "modules")
    assert folded["[optimizer]", "[GPU] sgemm"] == 250
    mix = ("Model", "layers.* (Block)", "layers.*.mix (Linear)")
    assert [folded[(*mix, *part, "[GPU] sgemm")] for part in ([], ["[backward]"], ["[recomputed]"])] == [
        6000,
        12_000,
        2000,
    ]
    assert under(folded, "layers.2 (Block)", "layers.2.mlp (Sequential)") == 144_000
    assert under(folded) == under(stacks)


def test_names_follow_models_that_come_and_go_and_none_is_kept_alive(stand_in, torch):
    stand_in.run_python(job_source("modules/lifetimes"), torch)


def test_a_module_is_named_by_the_model_that_calls_it(stand_in, torch):
    stand_in.run_python(job_source("modules/owners"), torch)


@pytest.mark.full
def test_diff_names_the_layer_that_got_slower_and_compares_like_with_like(stand_in):
    before, _ = record(stand_in, torch_python(), wide=20)
    after, _ = record(stand_in, torch_python(), wide=25)
    assert table_of(cuflame("diff", before.folder, after.folder).stdout) == [["layers.2.mlp"]]
    plain, _ = record(stand_in, torch_python(), wide=25, CUFLAME_HOOKS="-autograd,-modules,-inductor")
    assert times_of(plain) == {}
    for sides in ((plain, after), (after, plain)):
        lines = cuflame("diff", *(side.folder for side in sides), "--format", "folded").stdout.splitlines()
        assert all(line.split()[-2] == line.split()[-1] for line in lines)


@pytest.mark.parametrize(
    "how", ["whole", *(pytest.param(how, marks=pytest.mark.full) for how in ("partitioned", "layers"))]
)
def test_compiled_kernels_have_their_lines_and_modules_also_from_the_cache(stand_in, torch, how):
    if how == "partitioned" and "2.4" in str(torch):
        pytest.skip("it makes no partitions")
    for edit in (str, lambda source: "# It is the same graph.\n" * 5 + source):
        recording, script = record(stand_in, torch, compiles=how, edit=edit)
        times = times_of(recording)
        total, backward = times["layers.2.mlp"]
        assert total - backward == 48_000
        assert backward == 96_000 or "2.4" in str(torch)  # which notes no modules for a backward pass
        assert {row["model"] for row in recording.summary["modules"]} == {"Model"}
        lines = {row["name"]: row["total_ns"] for row in recording.summary["lines"]}
        assert lines[frame_at(script, "forward", "# mix")] == 24_000
        assert any("partition_0" in ";".join(stack) for stack in recording.stacks("--frames", "python")) == (
            how == "partitioned"
        )
        assert not any(
            re.match(r"c\w{51}\.py", frame)
            for stack in recording.stacks()
            for frame in stack
            if how == "whole"
        )


@pytest.mark.full
def test_the_cache_never_gives_a_line_that_is_gone(stand_in):
    record(stand_in, torch_python(), compiles="whole")
    recording, script = record(
        stand_in,
        torch_python(),
        compiles="whole",
        edit=lambda source: source.replace(".mix", ".blend"),
    )
    assert not any("mix" in name for name in times_of(recording))
    assert under(recording.stacks(), frame_at(script, "forward", "# mlp")) == 216_000


def test_a_module_at_a_dead_ones_address_does_not_get_its_name(stand_in, torch):
    recording = stand_in.record(torch, stand_in.script(job_source("modules/reused_address")))
    assert recording.warnings == []
    parts = {f"{name}{turn}": ns for name, ns in (("part", 125), ("new", 27)) for turn in range(100)} | {
        "kept": 2700
    }
    wanted = parts | {"Sequential": sum(parts.values()), "Multiply": 8}
    assert times_of(recording) == {name: (ns, 0) for name, ns in wanted.items()}


@pytest.mark.full
def test_very_many_modules_cost_detail_and_no_work(stand_in):
    recording = stand_in.record(torch_python(), stand_in.script(job_source("modules/very_many")))
    recording.assert_nothing_lost()
    times = times_of(recording)
    assert times["layers.3.experts.*"] == (17 * 125, 0)
    assert times["[other modules]"][0] > 0
    assert times["Sequential"][0] + times["[other modules]"][0] == 45_000 * 125
    assert len(recording.summary["lines"]) == 1


def test_the_hooks_break_no_graph_of_dynamos(stand_in, torch):
    recording = stand_in.record(torch, stand_in.script(job_source("modules/whole_graph")))
    assert recording.warnings == []
    assert times_of(recording)["layers.0"][0] > 0

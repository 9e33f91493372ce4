"""CUDA C++, built by nvcc and run on a GPU."""

import pytest
from harness import execute, frame_at, keep, need_program
from lines import SOURCES, assert_agrees_with_addr2line

pytestmark = pytest.mark.gpu

SOURCE = SOURCES / "stencil.cu"


@pytest.mark.parametrize("flags", ["-O2", "-O0"])
def test_launches_and_a_planted_synchronise_are_at_their_lines(gpu, flags):
    program = gpu.folder / "stencil"
    execute([need_program("nvcc"), flags, "-g", "-arch=native", SOURCE, "-o", program])
    recording = gpu.record(program, 3000)
    keep(recording, f"stencil{flags}")
    recording.assert_nothing_lost()
    assert recording.warnings == []
    assert len(assert_agrees_with_addr2line(recording, program)) >= 8

    def step(text):
        return frame_at(SOURCE, "grid::step", text)

    loop = frame_at(SOURCE, "main", "// loop")
    stacks = [stack[1:-2] for stack in recording.stacks() if stack[0] == loop]
    assert {tuple(frame for frame in stack if "[range]" not in frame) for stack in stacks} == {
        (step("// interior"),),
        (step("// inlined"), frame_at(SOURCE, "grid::clear_halo", "// halo")),
        (step("// inlined"), frame_at(SOURCE, "grid::clear_halo", "// far halo")),
        (step("// by Thrust"), "thrust::transform"),
        (step("// by CUB"), "cub::DeviceReduce::Sum"),
    }
    finding = recording.summary["findings"][0]
    assert (finding["kind"], finding["name"]) == ("synchronise", step("// planted"))
    assert finding["source"] == "cudaDeviceSynchronize();"

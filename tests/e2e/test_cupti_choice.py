"""The CUPTI that is chosen supports the GPU, and not only the driver."""

import pytest
from harness import BUILD, cuflame

SHOW = "gpu.attach(); gpu.spin(1); gpu.synchronise(); print(open('/proc/self/maps').read())"


@pytest.fixture
def with_both(tmp_path):
    stand_in = (BUILD / "fake_cuda/libcupti.so.13").read_bytes()
    (tmp_path / "libcupti.so.12").write_bytes(stand_in.replace(b"libcupti.so.13", b"libcupti.so.12"))
    return {"LD_LIBRARY_PATH": f"{BUILD}/fake_cuda:{tmp_path}"}


@pytest.mark.parametrize(("capability", "major"), [(70, 12), (75, 13), (103, 13)])
def test_by_compute_capability(stand_in, with_both, capability, major):
    variables = with_both | {"FAKE_CUDA_CAPABILITY": capability}
    recording = stand_in.record_python(SHOW, **variables)
    assert recording.totals["kernels"] == 1
    assert [f"libcupti.so.{each}" in recording.process.stdout for each in (12, 13)] == [
        major == 12,
        major == 13,
    ]
    assert f"libcupti.so.{major}" in cuflame("doctor", env=stand_in.environment(**variables)).stdout


def test_a_block_that_began_before_cuda_changes_to_the_one_that_suits(stand_in, with_both):
    source = (
        f"import cuflame\nwith cuflame.profile() as block:\n    {SHOW}\nprint(block.summary().totals.kernels)"
    )
    shown = stand_in.run_python(source, FAKE_CUDA_CAPABILITY=70, **with_both).stdout
    assert ("libcupti.so.12" in shown, shown.split()[-1]) == (True, "1")

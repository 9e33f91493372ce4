"""The Python API and the backward pass, with the real PyTorch."""

import sys

import pytest
from harness import TESTS, execute, need

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("check", ["every_way_in", "two_callers", "hand_over"])
def test_torch(gpu, check):
    need("torch")
    result = execute([sys.executable, TESTS / "gpu/programs/torch_api.py", check], env=gpu.environment())
    print(result.stdout)
    assert "cuflame:" not in result.stderr

import functools

import pytest

pytest.register_assert_rewrite("harness")

from harness import ROOT, Cuda, gpu_count, torch_python  # noqa: E402

count_gpus = functools.cache(gpu_count)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not count_gpus():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def cuda(request, tmp_path):
    return Cuda(tmp_path, real=request.param == "gpu")


@pytest.fixture
def stand_in(tmp_path):
    return Cuda(tmp_path, real=False)


@pytest.fixture
def gpu(tmp_path):
    return Cuda(tmp_path, real=True)


@pytest.fixture(params=["newest", pytest.param("2.4", marks=pytest.mark.full)])
def torch(request):
    return torch_python(request.param)


@pytest.fixture
def wheel():
    wheels = list((ROOT / "dist").glob("cuflame-*.whl"))
    if len(wheels) != 1:
        pytest.skip("needs `./dev wheel`")
    return wheels[0]

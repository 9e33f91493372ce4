"""Pushing's scenarios again, with the release of libcurl that RHEL 8 has."""

import pytest
from harness import BUILD, ROOT, Cuda
from receiver import Receiver
from scenarios.test_push import (  # noqa: F401
    push,
    test_a_program_that_closes_every_descriptor_keeps_its_new_ones,
    test_a_redirect_gets_neither_the_delta_nor_the_token,
    test_a_unix_socket_from_python,
    test_https_checks_the_certificate_and_flushes_at_exit,
    test_the_deltas_merge_into_the_saved_profile,
    test_the_last_flush_ends_and_says_what_is_missing,
)
from scenarios.test_pyroscope import (  # noqa: F401
    test_it_is_sent_again_only_what_it_cannot_have_counted,
    test_what_could_not_connect_after_a_success_is_kept,
)

pytestmark = pytest.mark.full

LIBRARIES = ROOT / ".tools/old-libcurl/lib"


class WithOldLibcurl(Cuda):
    def environment(self, **more):
        return super().environment(LD_LIBRARY_PATH=f"{BUILD}/fake_cuda:{LIBRARIES}", **more)


@pytest.fixture
def stand_in(tmp_path):
    if not LIBRARIES.exists():
        pytest.skip("needs libcurl 7.61, which `./dev test --full` installs with micromamba")
    return WithOldLibcurl(tmp_path, real=False)


@pytest.fixture
def cuda(stand_in):
    return stand_in


def test_it_is_the_one_that_pushes(stand_in):
    with Receiver() as receiver:
        recording = push(
            stand_in, receiver, "gpu.attach(); gpu.spin(1); print(open('/proc/self/maps').read())"
        )
    assert f"{LIBRARIES.resolve()}/libcurl.so.4" in recording.process.stdout
    assert receiver.total("count") == 1

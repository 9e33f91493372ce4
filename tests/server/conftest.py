import pytest
from harness import BUILD, CUFLAME
from serving import Server

SANITIZED = BUILD / "sanitized/bin/cuflame"


@pytest.fixture
def serve(tmp_path):
    """Makes a server, under the sanitizers if that build is there. They fail its exit."""
    program = SANITIZED if SANITIZED.exists() else CUFLAME
    return lambda *options, **more: Server(tmp_path / "data", *options, **{"program": program} | more)


@pytest.fixture
def server(serve):
    with serve() as started:
        yield started

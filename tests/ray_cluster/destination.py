"""Where Ray's workers push to."""

from contextlib import contextmanager

from serving import Server

TOKEN = "a-secret"


@contextmanager
def receiving(folder):
    """Yields the URL. Afterwards the folder has what was pushed with the token, as a JSON profile."""
    folder.mkdir()
    with Server(folder.with_name("data"), token=TOKEN) as server:
        yield server.url
        (folder / "all.json").write_bytes(server.export(format="json").body)

"""Where Ray's workers push to."""

from contextlib import contextmanager

from receiver import Receiver

TOKEN = "a-secret"


@contextmanager
def receiving(folder):
    """Yields the URL. Afterwards the folder has what was pushed with the token, as JSON profiles."""
    with Receiver() as receiver:
        yield receiver.url
    assert all(headers["Authorization"] == f"Bearer {TOKEN}" for _, _, headers, _ in receiver.requests)
    receiver.save(folder)

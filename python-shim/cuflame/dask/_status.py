"""How a worker is doing."""

from __future__ import annotations

from dataclasses import dataclass

NO_ANSWER = "it does not answer, so this is unknown"


@dataclass(frozen=True)
class WorkerStatus:
    """The numbers are those of the worker's process, since the plugin started there."""

    recording: bool
    reason: str | None = None
    """Why it does not record."""
    process: str | None = None
    """The id of its recording, as in `Summary.processes`."""
    operations: int = 0
    gpu_ns: int = 0
    """With `operations`, the worker's own totals, whether or not they have reached the scheduler."""
    undelivered: int = 0
    """Operations that have not."""
    pending: bool = False
    """Whether work is still running. That, and work launched near it, is in none of these numbers yet."""
    refused: int = 0
    """Deltas that were malformed or too large."""
    warnings: tuple[str, ...] = ()
    """What does not work, though it records."""

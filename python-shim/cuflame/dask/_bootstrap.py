"""The worker plugin. A worker that cannot unpickle a plugin fails to start, so this one travels by value, and
imports cuflame only once it is there. It may refer to nothing of this package's.
"""

from __future__ import annotations

from typing import Any

import cloudpickle
from distributed import WorkerPlugin

OPERATION = "cuflame"


def pickled_worker_plugin(period: float) -> bytes:
    class Bootstrap(WorkerPlugin):
        half: Any = None
        reason = "it is starting"

        async def setup(self, worker: Any) -> None:
            import logging

            worker.handlers[OPERATION] = self.answer
            try:
                from cuflame.dask._worker import WorkerHalf

                self.half = await WorkerHalf.start(worker, period)
            except Exception as error:
                missing = isinstance(error, ModuleNotFoundError)
                self.reason = (
                    f"cuflame is not installed there: {error}" if missing else str(error) or repr(error)
                )
                logging.getLogger("distributed.worker").warning("cuflame: not recording: %s", self.reason)

        async def teardown(self, worker: Any) -> None:
            half, self.half, self.reason = self.half, None, "it is stopping"
            if half:
                await half.stop()
            worker.handlers.pop(OPERATION, None)

        async def answer(self) -> dict[str, Any]:
            """Send what has been recorded, and describe a WorkerStatus."""
            return await self.half.report() if self.half else {"recording": False, "reason": self.reason}

    return bytes(cloudpickle.dumps(Bootstrap()))

import asyncio

from cuflame._labels import Labels, current
from cuflame.ray._tasks import labelled


def note(*what):
    print(*what, dict(current.get().ours))


def plain():
    try:
        note("got", (yield 1))
        yield 2
    finally:
        note("closed")


async def awaiting():
    try:
        note("got", (yield 1))
        yield 2
    finally:
        note("closed")


async def main():
    steps = labelled(plain, Labels({}, {"task": "t"}))()
    note(next(steps), steps.send("x"))
    steps.close()
    steps = labelled(awaiting, Labels({}, {"task": "t"}))()
    note(await steps.asend(None), await steps.asend("x"))
    await steps.aclose()


asyncio.run(main())

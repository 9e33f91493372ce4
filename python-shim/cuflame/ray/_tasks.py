"""Runs a function under cuflame's own labels, and with it the coroutine or generator that it returns."""

from __future__ import annotations

import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from .._labels import Labels, Within
from .._tasks import Run


async def awaited(labels: Labels, step: Awaitable[Any]) -> Any:
    with Within(labels):
        return await step


async def completed(labels: Labels, coroutine: Awaitable[Any]) -> Any:
    with Run(labels):
        return await awaited(labels, coroutine)


def called(labels: Labels, step: Callable[..., Any], *arguments: Any) -> Any:
    with Within(labels):
        return step(*arguments)


# Ray tells generators by their type, and sends them values. No variable here keeps a yielded item alive.
def stepped(labels: Labels, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    sent = None
    try:
        with Run(labels):
            while True:
                sent = yield called(labels, generator.send, sent)
    except StopIteration as end:
        return end.value
    finally:
        called(labels, generator.close)


async def stepped_async(labels: Labels, generator: AsyncGenerator[Any, Any]) -> AsyncGenerator[Any, Any]:
    sent = None
    try:
        with Run(labels):
            while True:
                sent = yield await awaited(labels, generator.asend(sent))
    except StopAsyncIteration:
        return
    finally:
        await awaited(labels, generator.aclose())


FOLLOWERS: dict[type, Callable[[Labels, Any], Any]] = {
    CoroutineType: completed,
    GeneratorType: stepped,
    AsyncGeneratorType: stepped_async,
}


def labelled(function: Callable[..., Any], labels: Labels) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*arguments: Any, **options: Any) -> Any:
        with Run(labels) as this, Within(labels):
            result = function(*arguments, **options)
            follow = FOLLOWERS.get(type(result))
            this.counts = not follow
        return follow(labels, result) if follow else result

    return run

"""What is remembered of patients, so that deleting one can forget it all."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_forgetters: list[Callable[[], None]] = []


def remembered(most: int) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """As `lru_cache`."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        cached = lru_cache(maxsize=most)(function)
        when_forgetting(cached.cache_clear)
        return cached  # type: ignore[return-value]

    return decorate


def when_forgetting(forget: Callable[[], None]) -> Callable[[], None]:
    _forgetters.append(forget)
    return forget


def forget_all() -> None:
    for forget in _forgetters:
        forget()

"""The life of an object of the C library."""

from __future__ import annotations

from typing import TypeVar

from parquet_cow.errors import InvalidArgumentError

_Self = TypeVar("_Self", bound="Handle")


class Handle:
    """Holds a capsule. So does a running call, which makes it safe to close at any time."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    @property
    def _handle(self) -> object:
        capsule = self._capsule
        if capsule is None:
            raise InvalidArgumentError(f"this {type(self).__name__} is closed")
        return capsule

    def close(self) -> None:
        """Frees it now, rather than when it is collected."""
        self._capsule = None

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

"""What a file may ask of memory."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from parquet_cow._arguments import count, instance


@dataclass(frozen=True, kw_only=True)
class Limits:
    """A file past one of these raises `UnsupportedError`. 0 means the default."""

    footer_size: int = 0
    """In bytes; the default is 256 MiB."""
    page_size: int = 0
    """In bytes, of a page that is decoded; the default is 1 GiB."""
    columns: int = 0
    """Leaf columns; the default is 500,000."""
    depth: int = 0
    """Of the schema; the default is 100, and the most 200."""


def _numbers_of(limits: Limits | None) -> tuple[int, ...]:
    given = Limits() if limits is None else instance(limits, Limits, "limits")
    return tuple(count(number, name) for name, number in asdict(given).items())

"""What a file or a batch may ask of memory."""

from __future__ import annotations

from dataclasses import dataclass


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
    memory: int = 0
    """The bytes that a batch may take before it spills to a temporary file; the default is 512 MiB.
    This one refuses nothing."""

"""DuckDB, as an evaluator of expressions that reaches no file and no network."""

from __future__ import annotations

from functools import cache
from typing import Any


@cache
def engine() -> Any:
    """Each user takes a cursor of its own."""
    import duckdb

    off = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
    return duckdb.connect(config={**dict.fromkeys(off, False), "threads": 1, "temp_directory": ""})

"""A table that is append-only takes new rows, and files that hold the same rows as before."""

from __future__ import annotations

from parquet_cow.delta._draft import Draft
from parquet_cow.errors import UnsupportedError


def refuse_removals(draft: Draft) -> None:
    if draft.base.is_on("delta.appendOnly") and any(r["dataChange"] for r in draft.removes):
        raise UnsupportedError(
            f"{draft.layout.location}: the table uses appendOnly, and this {draft.operation} "
            "would change or delete a row, so it is refused"
        )

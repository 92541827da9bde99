"""In-commit timestamps: the time of a version stands in its entry, and only ever rises."""

from __future__ import annotations

import json

from parquet_cow.delta._draft import Draft
from parquet_cow.errors import CorruptError


def stamp_time(draft: Draft) -> None:
    base = draft.base
    if not (base.has_feature("inCommitTimestamp") and base.is_on("delta.enableInCommitTimestamps")):
        return
    path, entry = base.head
    try:
        before = json.loads(entry.partition(b"\n")[0])["commitInfo"]["inCommitTimestamp"]
        time = max(draft.now, int(before) + 1)
    except (ArithmeticError, LookupError, TypeError, ValueError) as cause:
        raise CorruptError(f"{path}: the last version lacks its inCommitTimestamp") from cause
    draft.info |= {"inCommitTimestamp": time, "timestamp": time}

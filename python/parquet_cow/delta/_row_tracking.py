"""Row tracking: each new file takes fresh row ids, above a mark that a domain of the log keeps.

The ids that rows bring along are the library's to store, in the columns that are named here.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from parquet_cow.delta._log import Record, State
from parquet_cow.errors import CorruptError
from parquet_cow.table import Lineage

if TYPE_CHECKING:
    from parquet_cow.delta._draft import Draft

_DOMAIN, _MARK = "delta.rowTracking", "rowIdHighWaterMark"


def _assigns_ids(state: State) -> bool:
    return state.has_feature("rowTracking") and not state.is_on("delta.rowTrackingSuspended")


def lineage_of(state: State) -> Lineage | None:
    """None unless ids are to last. Until then some files may have none, and none is stored."""
    settings = state.metadata["configuration"]
    names = [
        settings.get(f"{_DOMAIN}.materialized{n}ColumnName") for n in ("RowId", "RowCommitVersion")
    ]
    is_enabled = _assigns_ids(state) and state.is_on("delta.enableRowTracking")
    return Lineage(*names) if is_enabled and all(names) else None


def assign_row_ids(draft: Draft) -> None:
    if not _assigns_ids(draft.base):
        return
    if draft.base.is_on("delta.enableRowTracking"):
        olds = (outcome.old for outcome in draft.outcomes if outcome.old)
        is_kept = all(old.first_row_id is not None for old in olds)
        draft.info.setdefault("tags", {})[f"{_DOMAIN}.preserved"] = json.dumps(is_kept)
    if not draft.adds:
        return
    mark = _high_water_mark(draft)
    for new, add in draft.adds:
        add |= {"baseRowId": mark + 1, "defaultRowCommitVersion": draft.version}
        mark += new.info.rows
    if mark >= 2**63:
        raise CorruptError(f"{draft.layout.location}: its {_MARK} leaves no row ids")
    domain = {"domain": _DOMAIN, "configuration": json.dumps({_MARK: mark}), "removed": False}
    draft.others.append({"domainMetadata": domain})


def _high_water_mark(draft: Draft) -> int:
    """A writer that knows no domains loses it in a checkpoint. Ids would then be given twice."""
    state, location = draft.base, draft.layout.location
    try:
        mark = int(json.loads(state.domains[_DOMAIN])[_MARK]) if _DOMAIN in state.domains else -1
    except (ArithmeticError, LookupError, TypeError, ValueError) as cause:
        raise CorruptError(f"{location}: the domain {_DOMAIN} has no {_MARK}") from cause
    numbered = (add for add in state.adds if add.get("baseRowId") is not None)
    last = max(numbered, key=lambda add: add["baseRowId"], default=None)
    end = last["baseRowId"] + Record(last).statistics.get("numRecords", 0) if last else 0
    if end > mark + 1:
        raise CorruptError(f"{location}: its {_MARK} is {mark}, but row id {end - 1} is in use")
    return mark

"""Adds, drops and renames the columns of a whole dataset, in one commit that copies pages.

A name is that of a column, or leads to a field of a struct, as "user.email" does. `output` and
`dry_run` are as for `update`.
"""

from __future__ import annotations

from collections.abc import Mapping

from parquet_cow import _native
from parquet_cow._arguments import Columns, Path, wrong_type
from parquet_cow.arrow import ArrowSchema
from parquet_cow.dataset import Target, _open
from parquet_cow.reports import ChangeReport


def add_columns(
    target: Target, columns: ArrowSchema, *, output: Path | None = None, dry_run: bool = False
) -> ChangeReport:
    """Adds those of a schema, null in every row. `update` with `add_columns` gives values too."""
    return _native.dataset_add_columns(_open(target), **locals())


def drop_columns(
    target: Target, columns: Columns, *, output: Path | None = None, dry_run: bool = False
) -> ChangeReport:
    """Leaves nothing of them in the present files. A table's history keeps its own."""
    return _native.dataset_drop_columns(_open(target), **locals())


def rename_columns(
    target: Target,
    new_names: Mapping[str, str],
    *,
    output: Path | None = None,
    dry_run: bool = False,
) -> ChangeReport:
    """Renames all at once, so that columns can swap their names."""
    if not isinstance(new_names, Mapping):
        raise wrong_type("new_names", "a mapping from old names to new", new_names)
    names = {"old_names": new_names, "new_names": new_names.values()}
    return _native.dataset_rename_columns(_open(target), **names, output=output, dry_run=dry_run)

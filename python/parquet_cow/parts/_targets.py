"""Makes a `Dataset` of whatever names a target."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from typing import Any

from parquet_cow._tables.store import path_of
from parquet_cow.dataset import Dataset
from parquet_cow.errors import UnsupportedError
from parquet_cow.storage import Storage


def dataset_of(target: Any, branch: str | None = None, **settings: Any) -> Dataset:
    """Of a path, a `Dataset`, a `DeltaTable` or a pyiceberg `Table`, with the settings given."""
    settings = {name: value for name, value in settings.items() if value}

    def is_a(module: str, name: str) -> bool:
        """Neither library has to be installed. One that made the target has been imported."""
        return module in sys.modules and isinstance(target, getattr(sys.modules[module], name))

    if is_a("pyiceberg.table", "Table"):
        from parquet_cow import iceberg

        return iceberg.dataset(target, branch=branch, **settings)
    if branch is not None:
        raise UnsupportedError("branch= takes a pyiceberg Table as the target")
    if isinstance(target, Dataset):
        return replace(target, **settings)
    if isinstance(target, str | os.PathLike):
        if not Storage().is_directory(f"{path_of(os.fspath(target))}/_delta_log"):
            return Dataset(target, **settings)
    elif not is_a("deltalake", "DeltaTable"):
        raise TypeError(
            "the target must be a path, a Dataset, a DeltaTable or a pyiceberg Table, "
            f"not {type(target).__name__}"
        )
    from parquet_cow import delta

    return delta.dataset(target, **settings)


def other_branches(whole: Dataset) -> dict[str | None, Dataset]:
    """Those of a table from which an erasure has to be committed too, before it is finished."""
    others = whole.table._other_branches if whole.table else ()
    return {other.branch: replace(whole, table=other) for other in others}

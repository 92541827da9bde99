"""What an edit must do, in plain Python: `Edit` by position, and `Keyed` by key."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa


def as_table(batch):
    return batch if isinstance(batch, pa.Table) else pa.table(batch)


def take(table, rows):
    return table.take(pa.array(rows, pa.int64()))


@dataclass
class Edit:
    """Built by chaining: Edit().update([3], {"tip": [5.0]}).delete([7]).append(table)."""

    updates: list = field(default_factory=list)
    deletes: list = field(default_factory=list)
    appends: list = field(default_factory=list)

    def update(self, rows, batch):
        self.updates.append((list(rows), as_table(batch)))
        return self

    def delete(self, rows):
        self.deletes.extend(rows)
        return self

    def append(self, batch):
        self.appends.append(as_table(batch))
        return self

    def applied_to(self, table):
        """The model. Batches name top-level columns only."""
        kept = np.setdiff1d(np.arange(table.num_rows), self.deletes)
        columns = [self._column(table, column, kept) for column in table.schema]
        return pa.Table.from_arrays(columns, schema=table.schema)

    def _column(self, table, column, kept):
        """Lays all candidate cells end to end, and picks one for each row of the result."""
        cells = table[column.name].chunks
        picks = np.arange(table.num_rows)
        for rows, batch in self.updates:
            if column.name in batch.column_names:
                picks[rows] = sum(map(len, cells)) + np.arange(batch.num_rows)
                cells += _cells(batch, column)
        picks = picks[kept]
        for batch in self.appends:
            picks = np.append(picks, sum(map(len, cells)) + np.arange(batch.num_rows))
            cells += _cells(batch, column)
        return take(pa.chunked_array(cells, column.type), picks)


def _cells(batch, column):
    if column.name not in batch.column_names:
        return [pa.nulls(batch.num_rows, column.type)]
    cells = batch[column.name]
    return (cells if cells.type == column.type else cells.cast(column.type)).chunks


COUNTS = ("rows_updated", "rows_inserted", "rows_deleted", "rows_moved", "rows_skipped")
COUNTS += ("keys_unmatched",)


class Keyed:
    """Rows as dicts, whose names are in lower case. A change takes the library's options, applies
    its events one at a time, and gives the counts that are not zero. The op "d" deletes.

    `partition_by` is None where files are partitioned in several ways, and moves are not counted.
    """

    def __init__(self, rows, columns, partition_by=()):
        self.rows, self.columns, self.partition_by = rows, list(columns), partition_by
        self.deleted = {}  # the order of each key's latest delete

    def change(self, verb, events, key="id", key_in_batch=None, order_by=None, op=None, **options):
        key, in_batch = _names(key), _names(key_in_batch or key)
        order_by, op = order_by and order_by.lower(), op and op.lower()
        remembers = order_by and options.get("remember_deletes") != 0
        streams = {}
        for event in map(_nested, events):
            deletes = verb == "delete" or event.pop(op, None) == "d"
            cells = {name: cell for name, cell in event.items() if name in self.columns}
            for name, given in zip(key, in_batch, strict=True):
                if name != given and given in cells:
                    del cells[given]
            step = (event.get(order_by, 0), None if deletes else cells)
            streams.setdefault(_key(event, in_batch, key), []).append(step)

        rows, counts = list(self.rows), Counter()
        deleted = dict(self.deleted) if remembers else {}
        for name, steps in streams.items():
            steps.sort(key=lambda step: step[0])
            found = [n for n, row in enumerate(self.rows) if _key(row, key, key) == name]
            if found and options.get("insert_only"):
                counts["rows_skipped"] += len(found)
                continue
            for n in found:
                age = rows[n].get(order_by)
                age = deleted.get(name) if age is None else age
                rows[n] = self._follow(rows[n], steps, age, key, in_batch, counts)
            if all(rows[n] is None for n in found):
                made = _make(steps, deleted.get(name))
                if verb == "upsert" and made is not None:
                    rows.append(overlay(_nested(dict(name)), made))
                    counts["rows_inserted"] += 1
                elif not found:
                    is_late = name in deleted and steps[-1][0] < deleted[name]
                    counts[
                        "rows_skipped" if is_late and verb == "upsert" else "keys_unmatched"
                    ] += 1
            for order, cells in steps:
                if cells is None:
                    deleted[name] = max(order, deleted.get(name, order))
        for n, row in enumerate(self.rows if options.get("delete_missing") else ()):
            if _key(row, key, key) not in streams:
                rows[n] = None
                counts["rows_deleted"] += 1
        if not options.get("dry_run"):
            self.rows = [row for row in rows if row is not None]
            self.deleted = deleted if remembers else self.deleted
        return dict(+counts)

    def _follow(self, row, steps, age, key, in_batch, counts):
        """A stored row after the events that are not older than it, or None."""
        steps = [cells for order, cells in steps if age is None or order >= age]
        if None in steps:
            counts["rows_deleted"] += 1
            return None
        new = row
        for cells in steps:
            new = overlay(new, cells)
        if key == in_batch:  # 0.0 finds -0.0, and does not set it
            new = overlay(new, _nested({name: _cell(row, name) for name in key}))
        counts["rows_updated" if steps else "rows_skipped"] += 1
        counts["rows_moved"] += any(
            new.get(name) != row.get(name) for name in self.partition_by or ()
        )
        return new

    def forget(self, subjects, key="id", redact=None, dry_run=False, **_):
        key = _names(key)
        subjects = {_key(_nested(subject), key, key) for subject in subjects}
        theirs = [row for row in self.rows if _key(row, key, key) in subjects]
        unmatched = subjects - {_key(row, key, key) for row in theirs}
        counts = {"rows_updated" if redact else "rows_deleted": len(theirs)}
        if not dry_run:
            blanks = redact if isinstance(redact, dict) else dict.fromkeys(_names(redact or ()))
            self.rows = [
                overlay(row, _nested(blanks)) if row in theirs else row
                for row in self.rows
                if redact or row not in theirs
            ]
            self.deleted = {
                name: order
                for name, order in self.deleted.items()
                if name not in subjects
                and not any(all(_cell(row, n) == cell for n, cell in name) for row in theirs)
            }
        return dict(+Counter(counts, keys_unmatched=len(unmatched)))


def _make(steps, deleted_at):
    """The row that the events after a key's last delete make from nothing, or None."""
    row = None
    for order, cells in steps:
        if deleted_at is None or order >= deleted_at:
            row = None if cells is None else overlay(row, cells)
    return row


def overlay(cell, given):
    if isinstance(given, dict):
        return (cell or {}) | {k: overlay((cell or {}).get(k), v) for k, v in given.items()}
    return given


def _names(names):
    return [name.lower() for name in ([names] if isinstance(names, str) else names)]


def _nested(cells):
    """{"User.N": 1} is {"user": {"n": 1}}."""
    row = {}
    for name, cell in cells.items():
        cell = _nested(cell) if isinstance(cell, dict) else cell
        for part in reversed(name.lower().split(".")):
            cell = {part: cell}
        row = overlay(row, cell)
    return row


def _cell(row, name):
    for part in name.split("."):
        row = (row or {}).get(part)
    return row


def _key(row, columns, names):
    """A set takes an object to equal itself, so every NaN becomes the same one."""
    cells = (_cell(row, column) for column in columns)
    return frozenset(zip(names, (cell if cell == cell else np.nan for cell in cells), strict=True))

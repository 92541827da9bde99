"""Directories of Parquet files as lists of dicts, and `pcow` with JSON Lines."""

import json
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from . import program

NULL = "__HIVE_DEFAULT_PARTITION__"


def write(root, files, **options):
    """`files` maps a name below `root` to a table, or to a dict of columns."""
    for name, columns in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), Path(root, name), **options)
    return root


def names(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


def rows(root):
    """All rows in the data's order, with partition values as text."""
    found = []
    for name in sorted(str(path.relative_to(root)) for path in root.rglob("*.parquet")):
        pairs = [part.split("=", 1) for part in name.split("/")[:-1] if "=" in part]
        partition = {column: None if text == NULL else unquote(text) for column, text in pairs}
        found += [partition | row for row in pq.ParquetFile(root / name).read().to_pylist()]
    return found


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def change(verb, path, events, *options, key="id"):
    """Applies dicts as JSON Lines, and returns the report."""
    return program.report(verb, path, "--key", key, "--from", "-", *options, input=lines(events))


def refusal(verb, path, events, *options, key="id"):
    """What a change that must fail says. It must leave all beside `path` as it was, too."""
    before = program.snapshot(path.parent)
    said = program.refusal(verb, path, "--key", key, "--from", "-", *options, input=lines(events))
    assert program.snapshot(path.parent) == before
    return said


def get(path, *options):
    return program.report("get", path, *options)["rows"]


def counts(report):
    """The counts of changed rows, keys and files that are not zero."""
    names = {name for name in report if name.startswith(("rows_", "keys_", "files_"))}
    names -= {"files_scanned", "files_indexed"}
    return {name: report[name] for name in names if report[name]}

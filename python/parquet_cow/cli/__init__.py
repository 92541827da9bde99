"""pcow-table: the program of `pcow`, for which this finds catalogs, tables and DuckDB."""

from __future__ import annotations

import importlib
import json
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from dataclasses import asdict
from types import ModuleType
from typing import Any

from parquet_cow import _command, _conditions
from parquet_cow._tables.failures import own_errors
from parquet_cow.errors import Error, UnsupportedError
from parquet_cow.limits import Limits


def _load(name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as cause:
        advice = f"pip install 'parquet_cow[{extra}]'"
        table = "a Delta Lake table" if extra == "delta" else "an Iceberg table"
        raise UnsupportedError(f"{table} needs {cause.name}: {advice}") from cause


def _properties(options: Sequence[str]) -> dict[str, str]:
    return dict(option.split("=", 1) for option in options)


def _catalog(name: str, options: Sequence[str]) -> Any:
    return _load("pyiceberg.catalog", "iceberg").load_catalog(name, **_properties(options))


def _storage_options(options: Sequence[str]) -> dict[str, str]:
    settings = _properties(options)
    given = {n.lower().removeprefix("aws_"): text for n, text in (os.environ | settings).items()}
    # As for files, it is enough to name an endpoint that has no TLS.
    endpoint = given.get("endpoint_url") or given.get("endpoint") or ""
    if endpoint.startswith("http://") and "allow_http" not in given:
        settings["allow_http"] = "true"
    return settings


def _delta_table(path: str, settings: dict[str, str]) -> Any:
    load = _load("parquet_cow.delta._plan", "delta").load
    try:
        with own_errors(()):
            return load(path, settings)
    except Error as cause:
        plain = " ".join(re.sub(r"\x1b\[\d+m", "", str(cause)).split())
        raise type(cause)(f"cannot open the Delta Lake table: {plain}") from cause


def _open(
    name: str,
    catalog: str | None,
    options: Sequence[str],
    branch: str | None,
    partition_by: Sequence[str] | None,
) -> dict[str, object]:
    """`partition_by` is None unless the table may be created."""
    place: tuple[Any, Any]
    with own_errors(()):
        if catalog:
            module = _load("parquet_cow.iceberg", "iceberg")
            place, load = (_catalog(catalog, options), name), module.load_table
        else:
            _load("deltalake", "delta")
            module = _load("parquet_cow.delta", "delta")
            place, load = (name, _storage_options(options)), _delta_table
        if partition_by is None:
            dataset = module.dataset(load(*place), branch=branch)
        else:
            dataset = module._calls.creating(partition_by).dataset(place, branch=branch)
    storage = dataset.storage._open(_command.storage_new)
    return {"path": dataset.path, "storage": storage, "table": dataset.table}


def _migrate(
    source: str,
    name: str,
    catalog: str,
    options: Sequence[str],
    location: str | None,
    properties: Sequence[str],
    partition_types: tuple[Sequence[str], Sequence[str]],
    threads: int,
    limits: Sequence[int],
    as_json: bool,
) -> bytes:
    adapter, pa = _load("parquet_cow.iceberg", "iceberg"), _load("pyarrow", "iceberg")
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:  # so that it can clean up after itself
        signal.signal(signal.SIGINT, signal.default_int_handler)
    with own_errors(()):
        types = {n: pa.type_for_alias(text) for n, text in zip(*partition_types, strict=True)}
        report = adapter.migrate(
            source,
            _catalog(catalog, options),
            name,
            location=location,
            properties=_properties(properties),
            partition_types=types,
            threads=threads,
            limits=Limits(**dict(zip(asdict(Limits()), limits, strict=False))),
        )
    fields = asdict(report)
    if as_json:
        return json.dumps(fields).encode()
    lines = [f"partition {p['path']!r}: {p['table_rows']}" for p in fields.pop("partitions")]
    lines += (f"{name.replace('_', ' ')}: {count}" for name, count in fields.items() if count)
    return "\n".join(lines or ["rows: 0"]).encode()


def _read_sql(
    conditions: Sequence[str], columns: Sequence[str], values: Sequence[str], is_discreet: bool
) -> dict[str, object]:
    return _conditions.prepare([*conditions], dict(zip(columns, values, strict=True)), is_discreet)


def _withhold_causes(record: logging.LogRecord) -> bool:
    """Another library's error may quote a subject, and only the program knows those."""
    parts = record.args or ()
    record.args = tuple(type(p).__name__ if isinstance(p, BaseException) else p for p in parts)
    return True


def main(arguments: Sequence[str] | None = None) -> int:
    """Gives the exit status. The program takes over the process's signals."""
    words = ["pcow-table", *(sys.argv[1:] if arguments is None else arguments)]
    log = logging.getLogger("parquet_cow")
    if words[1:2] == ["forget"]:
        log.addFilter(_withhold_causes)
    # Python's handler would only take note, while the program waits for its batch.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return _command.run(words=words, open=_open, migrate=_migrate, read_sql=_read_sql)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        log.removeFilter(_withhold_causes)

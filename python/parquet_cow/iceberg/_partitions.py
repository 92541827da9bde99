"""Finds subjects among the values of partitions, which Iceberg's metadata holds in many forms.

Each is spelt as a summary spells it: "day=2024-01-31/user=ann".
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote, unquote_plus

import pyarrow as pa
from pyiceberg.conversions import from_bytes
from pyiceberg.manifest import ManifestFile
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.transforms import IdentityTransform, TruncateTransform
from pyiceberg.typedef import Record

from parquet_cow._tables.fields import id_of, plain_values
from parquet_cow._tables.history import PARTITION, Taint
from parquet_cow._tables.layout import DataFile, Partition
from parquet_cow.file import File
from parquet_cow.iceberg._snapshot import schema_for


class Partitions:
    def __init__(self, metadata: TableMetadata, live: Iterable[DataFile]) -> None:
        self._specs: dict[int, PartitionSpec] = metadata.specs()
        self._schemas = {n: schema_for(metadata, spec) for n, spec in self._specs.items()}
        self._spelt: dict[Partition | None, str] = {None: ""}
        self._live = {unquote_plus(self.spell(file.partition)) for file in live}
        self._whole: dict[str, str] = {}
        """By a partition field's name, the column whose value it is."""
        self._cut: dict[str, str] = {}
        """Likewise, where it is the start of the value, and so may be all of it."""
        for number, spec in self._specs.items():
            for field in spec.fields:
                name = self._schemas[number].find_column_name(field.source_id) or field.name
                column = quote(name, safe="")
                if isinstance(field.transform, IdentityTransform):
                    self._whole[field.name] = column
                elif isinstance(field.transform, TruncateTransform):
                    self._cut[field.name] = column

    def spell(self, partition: Partition | None) -> str:
        if partition and partition not in self._spelt:
            spec, schema = self._specs.get(partition.spec), self._schemas.get(partition.spec)
            values = Record(*partition.values)
            self._spelt[partition] = spec.partition_to_path(values, schema) if spec else ""
        return self._spelt[partition]

    def in_bounds(self, manifest: ManifestFile) -> Iterator[str]:
        """The two that a list of manifests has for each."""
        number = manifest.partition_spec_id
        if number in self._specs and manifest.partitions:
            fields = self._specs[number].partition_type(self._schemas[number]).fields
            sides = ((part.lower_bound, part.upper_bound) for part in manifest.partitions)
            for bounds in zip(*sides, strict=True):
                pairs = zip(fields, bounds, strict=True)
                values = (None if b is None else from_bytes(f.field_type, b) for f, b in pairs)
                yield self.spell(Partition(number, tuple(values)))

    def in_statistics(self, file: File) -> Iterator[str]:
        rows = pa.table(file.read(["partition", "spec_id"]))
        ids = map(id_of, rows["partition"].type)
        columns = dict(zip(ids, map(plain_values, rows["partition"].flatten()), strict=True))
        for row, number in enumerate(rows["spec_id"].to_pylist()):
            fields: Sequence[Any] = self._specs[number].fields
            yield self.spell(Partition(number, tuple(columns[f.field_id][row] for f in fields)))

    def telling(self, texts: Iterable[str], taint: Taint, lone: Iterable[str]) -> set[str]:
        """Those that spell a subject, or are among `lone`, which only subjects had."""
        plain, renamed = set(map(unquote_plus, lone)), {t: self._by_columns(t) for t in set(texts)}
        named = taint.telling(PARTITION, renamed.values())
        return {t for t in renamed if renamed[t] in named or (t and unquote_plus(t) in plain)}

    def _by_columns(self, text: str) -> str:
        # The start of a subject's value is no trace while it is the start of another's.
        names = self._whole if unquote_plus(text) in self._live else self._cut | self._whole
        pairs = (segment.partition("=") for segment in text.split("/"))
        return "/".join(f"{names.get(unquote_plus(name), name)}={v}" for name, _, v in pairs)

"""A table of each format behind one interface, written and read by the format's own library."""

import gzip
import importlib
import re
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


class Lake:
    def __getattr__(self, name):
        if name not in ("update", "upsert", "delete", "forget"):
            raise AttributeError(name)

        def call(rows, key="id", **options):
            rows = pa.table(rows) if isinstance(rows, dict) else rows
            return getattr(self.adapter, name)(self.target, rows, key=key, **options)

        return call

    @property
    def adapter(self):
        return importlib.import_module(f"parquet_cow.{self.kind}")

    def build_index(self, key="id", **options):
        return self.adapter.build_index(self.target, key=key, **options)

    def rows(self, version=None):
        return in_order(self.read(version).to_pylist())

    def column(self, name):
        return [row[name] for row in self.rows()]

    def parquet_files(self):
        """Every data file on disk, live or not."""
        found = Path(self.directory).rglob("*.parquet")
        return {str(path) for path in found if "_delta_log" not in path.parts}


class Iceberg(Lake):
    kind = "iceberg"

    def __init__(self, folder, s3=None):
        from pyiceberg.catalog.sql import SqlCatalog

        self.folder, self.storage = folder, {}
        self.settings = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"}
        if s3:
            named = {"s3." + name.replace("_", "-"): text for name, text in s3.options.items()}
            self.settings |= {"warehouse": s3.url("warehouse"), **named}
        self.catalog = SqlCatalog("test", **self.settings)
        self.catalog.create_namespace_if_not_exists("lake")
        self.name = "lake.table"

    def configure(self, iceberg, delta):
        """Adds the storage settings that are given for its format."""
        self.catalog = type(self.catalog)("test", **self.settings, **iceberg)

    def create(self, rows, partition_by=(), properties=None, schema=None):
        """A partition is a column's name, or that and a transform."""
        rows = pa.table(rows)
        table = self.catalog.create_table(
            self.name, schema or rows.schema, properties=properties or {}
        )
        if partition_by:
            with table.update_spec() as spec:
                for part in partition_by:
                    spec.add_field(*((part, "identity") if isinstance(part, str) else part))
        if rows.num_rows:
            self.append(rows)
        return self

    @property
    def target(self):
        return self.catalog.load_table(self.name)

    @property
    def directory(self):
        return self.target.location().removeprefix("file://")

    @property
    def version(self):
        return self.target.metadata.current_snapshot_id

    @property
    def command_line(self):
        options = (part for item in self.settings.items() for part in ("--option", "=".join(item)))
        return [self.name, "--catalog", "test", *options]

    def versions(self):
        return [snapshot.snapshot_id for snapshot in self.target.snapshots()]

    def append(self, rows):
        self.target.append(pa.table(rows))

    def remove(self, column, value):
        self.target.delete(f"{column} = {value!r}")

    def add_column(self, name):
        from pyiceberg.types import LongType

        self.target.update_schema().add_column(name, LongType()).commit()

    def roll_back(self, version):
        self.target.manage_snapshots().set_current_snapshot(snapshot_id=version).commit()

    def read(self, version=None):
        return self.target.scan(snapshot_id=version).to_arrow()

    def select(self, column, value):
        """Through the reader's pruning."""
        from pyiceberg.expressions import EqualTo, IsNull

        wanted = IsNull(column) if value is None else EqualTo(column, value)
        return in_order(self.target.scan(wanted).to_arrow().to_pylist())

    def entries(self):
        return [task.file for task in self.target.scan().plan_files()]

    def live_files(self):
        return {entry.file_path.removeprefix("file://") for entry in self.entries()}

    def delete_by_position(self, path, positions, *, with_rows=False):
        """Commits a file of position deletes, which pyiceberg reads but does not write."""
        (data,) = (entry for entry in self.entries() if entry.file_path.endswith(path))
        ids = {"file_path": (pa.string(), 2147483546), "pos": (pa.int64(), 2147483545)}
        schema = pa.schema(
            pa.field(n, t, False, {"PARQUET:field_id": str(i)}) for n, (t, i) in ids.items()
        )
        deletes = pa.table([[data.file_path] * len(positions), positions], schema=schema)
        if with_rows:
            rows = pq.ParquetFile(path).read().take(positions).to_struct_array()
            deletes = deletes.append_column("row", rows)
        self._commit_deletes(deletes, data.spec_id, content=1, partition=data.partition)

    def delete_by_value(self, rows, partition=(), *, by=None, spec=None, branch="main", **fields):
        """Commits a file of equality deletes, by all the columns of `rows` or those named."""
        from pyiceberg.io.pyarrow import schema_to_pyarrow
        from pyiceberg.typedef import Record

        table = self.target
        schema, by = table.schema(), by or list(rows)
        rows = pa.table(rows, schema_to_pyarrow(schema.select(*by)))
        fields = {"equality_ids": [schema.find_field(name).field_id for name in by]} | fields
        spec = table.spec().spec_id if spec is None else spec
        return self._commit_deletes(
            rows, spec, branch, content=2, partition=Record(*partition), **fields
        )

    def _commit_deletes(self, deletes, spec, branch="main", **fields):
        from pyiceberg import manifest as m
        from pyiceberg.table import snapshots, update

        class Writer(m.ManifestWriterV2):
            def content(self):
                return m.ManifestContent.DELETES

            def _with_partition(self, format_version):
                """pyiceberg declares `equality_ids` as longs, which Java cannot read."""
                schema = super()._with_partition(format_version)
                longs = '"element-id":136,"element":"long"'
                text = schema.model_dump_json().replace(longs, longs.replace("long", "int"))
                return type(schema).model_validate_json(text)

        table = self.target
        number, parent = table.metadata.new_snapshot_id(), table.snapshot_by_name(branch)
        stem = f"{self.directory}/metadata/{number}"
        name = f"{self.directory}/data/{number}-deletes.parquet"
        pq.write_table(deletes, name)
        file = m.DataFile.from_args(
            file_path=name,
            file_format=m.FileFormat.PARQUET,
            record_count=len(deletes),
            file_size_in_bytes=Path(name).stat().st_size,
            **fields,
        )
        output = table.io.new_output(f"{stem}-m0.avro")
        with Writer(table.specs()[spec], table.schema(), output, number, "null") as writer:
            writer.add(m.ManifestEntry.from_args(data_file=file))
        sequence, listing = (
            table.metadata.next_sequence_number(),
            f"{self.directory}/metadata/snap-{number}.avro",
        )
        output = table.io.new_output(listing)
        with m.write_manifest_list(2, output, number, parent.snapshot_id, sequence, "null") as out:
            out.add_manifests([writer.to_manifest_file(), *parent.manifests(table.io)])
        snapshot = snapshots.Snapshot(
            snapshot_id=number,
            parent_snapshot_id=parent.snapshot_id,
            sequence_number=sequence,
            manifest_list=listing,
            summary=snapshots.Summary(snapshots.Operation.DELETE),
            schema_id=table.schema().schema_id,
        )
        updates = (
            update.AddSnapshotUpdate(snapshot=snapshot),
            update.SetSnapshotRefUpdate(ref_name=branch, type="branch", snapshot_id=number),
        )
        self.catalog.commit_table(table, (), updates)
        return name

    def before_commit(self, monkeypatch, action):
        """Runs `action` once, just before the adapter's next commit reaches the catalog."""
        once_before(monkeypatch, type(self.catalog), "commit_table", action)

    def lose_replies(self, monkeypatch, *, commits):
        real = type(self.catalog).commit_table

        def commit(*arguments):
            if commits:
                real(*arguments)
            raise TimeoutError("no reply")

        monkeypatch.setattr(type(self.catalog), "commit_table", commit)


class Delta(Lake):
    kind = "delta"

    def __init__(self, folder, s3=None):
        self.folder, self.storage = folder, None
        self.directory = str(folder / "a table")
        if s3:
            self.directory = s3.url("table")
            self.storage = {**s3.options, "allow_http": "true"}

    @property
    def target(self):
        return self.table() if self.storage else self.directory

    def configure(self, iceberg, delta):
        self.storage |= delta

    def create(self, rows, partition_by=(), properties=None):
        self.append(rows, partition_by=list(partition_by) or None, configuration=properties)
        return self

    def table(self, version=None):
        import deltalake

        return deltalake.DeltaTable(self.directory, version, self.storage)

    @property
    def version(self):
        return self.table().version()

    @property
    def command_line(self):
        return [self.directory]

    def versions(self):
        return sorted(entry["version"] for entry in self.table().history())

    def append(self, rows, **options):
        import deltalake

        deltalake.write_deltalake(
            self.directory, pa.table(rows), mode="append", storage_options=self.storage, **options
        )

    def remove(self, column, value):
        self.table().delete(f"{column} = {value!r}")

    def add_column(self, name):
        import deltalake

        self.table().alter.add_columns(deltalake.Field(name, "long"))

    def roll_back(self, version):
        self.table().restore(version)

    def read(self, version=None):
        return self.table(version).to_pyarrow_dataset().to_table(use_threads=False)

    def select(self, column, value):
        import deltalake

        wanted = (
            "IS NULL"
            if value is None
            else f"= {value}"
            if isinstance(value, int | float)
            else f"= '{value}'"
        )
        query = deltalake.QueryBuilder().register("t", self.table())
        return in_order(
            pa.table(query.execute(f"SELECT * FROM t WHERE {column} {wanted}")).to_pylist()
        )

    def live_files(self):
        from urllib.parse import unquote

        paths = pa.table(self.table().get_add_actions())["path"].to_pylist()
        return {f"{self.directory}/{unquote(path)}" for path in paths}

    def before_commit(self, monkeypatch, action):
        from parquet_cow import Storage

        once_before(monkeypatch, Storage, "create", action)

    def lose_replies(self, monkeypatch, *, commits):
        from parquet_cow import CommitUnknownError, Storage

        real = Storage.create

        def create(*arguments, **options):
            if commits:
                real(*arguments, **options)
            raise CommitUnknownError("no reply")

        monkeypatch.setattr(Storage, "create", create)


def once_before(monkeypatch, owner, name, action):
    real = getattr(owner, name)

    def first(*arguments, **options):
        monkeypatch.setattr(owner, name, real)
        action()
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, first)


def in_order(rows):
    return sorted(rows, key=lambda row: (row.get("id") is None, row.get("id"), repr(row)))


def holders(directory, text):
    """The files below a directory in which a text stands, compressed or not."""
    return [
        p
        for p in Path(directory).rglob("*")
        if text in str(p) or (p.is_file() and text.encode() in _inflated(p))
    ]


def _inflated(path):
    data = path.read_bytes()
    if data.startswith(b"PAR1"):
        return data + repr(pq.ParquetFile(path).read().to_pylist()).encode()
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    if data.startswith(b"Obj\x01"):
        # An Avro block follows the file's marker and two numbers.
        for block in data.split(data[-16:])[1:-1]:
            body = re.sub(rb"\A(?:[\x80-\xff]*[\x00-\x7f]){2}", b"", block)
            if b"deflate" in data:
                data += zlib.decompress(body, -15)
    return data


FORMATS = [Iceberg, Delta]

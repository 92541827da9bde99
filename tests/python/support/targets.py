"""Everything that takes a change by key, behind one interface, with the model as its judge.

`update`, `upsert`, `delete` and `forget` change the target and the model, and hold the counts and
what other libraries read against the model's. `call` is the bare call. A batch is a table, a dict
of columns, or a list of events, in which an absent field is unchanged.
"""

import dataclasses
import functools
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquet_cow

from . import lake, lakes, model, program, readers, traces

# What a rule may need, and not every target has.
PARTITIONS = "partitions"
DIRECTORY = "a directory, in which other files can lie"
READS = "get and audit"
NUMBERED = "a batch whose rows have numbers, as a Spark DataFrame's have not"
COMMAND = "the pcow command"
ANY_TYPE = "Arrow's types that table formats or Spark lack"
IN_PLACE = "files that are replaced, with no history"


class Target:
    has = frozenset({PARTITIONS, DIRECTORY, READS, COMMAND, NUMBERED, ANY_TYPE, IN_PLACE})
    module = parquet_cow

    def __init__(self, folder, request):
        self.folder, self.request = folder, request

    def make(self, rows, partition_by=()):
        """A target without partitions keeps those columns in its file."""
        rows = pa.table(rows)
        self._start(rows, partition_by if PARTITIONS in self.has else ())
        self._create(rows)
        return self

    def expect(self, schema, partition_by=()):
        """For a target that does not exist until `create` makes it."""
        self._start(schema.empty_table(), partition_by if PARTITIONS in self.has else ())

    def create(self, batch, **options):
        """An upsert that the model does not follow."""
        options |= {"key": "id", "create": True, "partition_by": self.partition_by}
        return self.module.upsert(self.place, batch, **options)

    place = property(lambda self: self.address)

    def adopt(self, *files):
        """Makes it of Parquet files, byte for byte."""
        tables = list(map(pq.read_table, files))
        plain = [
            field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
            for field in tables[0].schema
        ]
        self._start(pa.concat_tables(table.cast(pa.schema(plain)) for table in tables), ())
        self._adopt(files)
        return self

    def _start(self, rows, partition_by):
        self.schema, self.partition_by = rows.schema.remove_metadata(), list(partition_by)
        self.model = model.Keyed(rows.to_pylist(), rows.column_names, partition_by)

    def append(self, rows):
        """As another writer."""
        self.model.rows += rows
        self._append(pa.Table.from_pylist(rows, self.schema))

    def add_column(self, name):
        """Of integers, which the files that are there lack."""
        self.schema = self.schema.append(pa.field(name, pa.int64()))
        self.model.columns.append(name)

    def call(self, verb, batch, key="id", **options):
        return getattr(self.module, verb)(self.address, self.batch(batch), key=key, **options)

    def allow(self, memory):
        """So many bytes for each batch from now on."""
        self.call = functools.partial(self.call, limits=parquet_cow.Limits(memory=memory))

    def batch(self, given):
        if not isinstance(given, list):
            return pa.table(given)
        return pa.table(_fields(given, self.schema, self.mark))

    def mark(self, values, absent):
        children = [values, pa.nulls(len(values))]
        return pa.UnionArray.from_sparse(absent.cast(pa.int8()), children, ["given", "unchanged"])

    def change(self, verb, batch, key="id", **options):
        report = self.call(verb, batch, key, **options)
        self.judge(counts(report), self.model.change(verb, _events(batch), key, **options))
        return report

    update = functools.partialmethod(change, "update")
    upsert = functools.partialmethod(change, "upsert")
    delete = functools.partialmethod(change, "delete")

    def forget(self, subjects, **options):
        """By all the subjects' columns, and from the history too."""
        key = list(subjects)
        report = self.call("forget", subjects, key, **{"purge": True} | options)
        self.judge(counts(report.change), self.model.forget(_events(subjects), key, **options))
        return report

    def compact(self, **options):
        report = self.module.compact(self.address, **options)
        self.assert_as_modelled()
        return report

    def audit(self, subjects):
        return parquet_cow.audit(self.dataset, pa.table(subjects), key=list(subjects)).traces

    def get(self, keys):
        return pa.table(parquet_cow.get(self.dataset, pa.table(keys), key=list(keys))).to_pylist()

    def build_index(self, key="id"):
        return self.module.build_index(self.address, key=key)

    def refusal(self, error, words, verb, batch, key="id", **options):
        """The exception of a call that must fail, and leave every byte as it was."""
        before = self.contents()
        with pytest.raises(error, match=words) as caught:
            self.call(verb, batch, key, **options)
        assert self.contents() == before
        return caught.value

    def judge(self, reported, expected):
        self.assert_as_modelled()
        if self.model.partition_by is None:
            reported.pop("rows_moved", None)
        assert reported == expected

    def assert_as_modelled(self):
        wanted = _bag(pa.Table.from_pylist(self.model.rows, self.schema))
        for reader, table in self.readings():
            assert _bag(table.select(self.schema.names).cast(self.schema)) == wanted, reader

    def read(self):
        return next(self.readings())[1]

    def column(self, name):
        """In the order of "id"."""
        return self.read().sort_by("id")[name].to_pylist()

    def on_disk(self):
        """A directory with all that is stored: data, history, indexes and remembered deletes."""
        return self.folder

    def contents(self):
        return {name: data for name, data in program.snapshot(self.on_disk()).items() if data}

    def holds(self, text):
        """Whether a text is in any name, or in any file once that is unpacked."""
        folder = self.on_disk()
        return bool(traces.found(folder, [text.encode()]) or lakes.holders(folder, text))

    def put(self, name, data):
        """A file in its directory, by another program."""
        Path(self.directory, name).parent.mkdir(parents=True, exist_ok=True)
        Path(self.directory, name).write_bytes(data)

    def spoil(self, name):
        """Damages the footer of a file that `contents` names."""
        (self.folder / name).write_bytes(self.contents()[name][:-1] + b"?")


class Directory(Target):
    written, name = 0, "t"

    @property
    def address(self):
        return self.folder / self.name

    directory = address
    dataset = property(lambda self: parquet_cow.Dataset(self.address))

    @property
    def command_line(self):
        return [self.address]

    def call(self, verb, batch, key="id", index_directory=None, limits=None, **options):
        dataset = dataclasses.replace(self.dataset, index_directory=index_directory, limits=limits)
        return getattr(parquet_cow, verb)(dataset, self.batch(batch), key=key, **options)

    def _append(self, rows):
        self.written += 1
        folders = {}
        for number, row in enumerate(rows.select(self.partition_by).to_pylist()):
            texts = {n: lake.NULL if v is None else quote(str(v), "") for n, v in row.items()}
            folders.setdefault("".join(f"{n}={v}/" for n, v in texts.items()), []).append(number)
        for folder, numbers in (folders or {"": []}).items():
            part = model.take(rows, numbers) if self.partition_by else rows
            sink = pa.BufferOutputStream()
            pq.write_table(part.drop_columns(self.partition_by), sink, max_rows_per_page=3)
            self.put(f"{folder}{self.written}.parquet", sink.getvalue().to_pybytes())

    _create = _append

    def _adopt(self, files):
        for file in files:
            self.put(file.name, file.read_bytes())

    def readings(self):
        root = self.on_disk() / self.name
        paths, tables = [root] if root.is_file() else sorted(root.rglob("[!._]*.parquet")), []
        for path in paths:
            table = readers.read_pyarrow(path)
            for part in path.relative_to(root).parts[:-1]:
                name, text = part.split("=")
                cell = pa.scalar(None if text == lake.NULL else unquote(text), pa.string())
                table = table.append_column(name, pa.repeat(cell, len(table)))
            for field in self.schema:
                if field.name not in table.column_names:
                    table = table.append_column(field, pa.nulls(len(table), field.type))
            tables.append(table.select(self.schema.names).cast(self.schema))
        yield "pyarrow", pa.concat_tables(tables)
        options = "hive_partitioning = true, hive_types_autocast = false, union_by_name = true"
        uuids = [field.name for field in self.schema if field.type == pa.uuid()]
        as_bytes = ", ".join(f"{name}::BLOB AS {name}" for name in uuids)
        columns = f"* REPLACE ({as_bytes})" if uuids else "*"
        query = f"SELECT {columns} FROM read_parquet({list(map(str, paths))}, {options})"
        yield "DuckDB", readers.duckdb_connection().sql(query).to_arrow_table()


class File(Directory):
    has = Target.has - {PARTITIONS, DIRECTORY}

    def expect(self, schema, partition_by=()):
        self.name = "t.parquet"
        super().expect(schema, partition_by)

    def put(self, name, data):
        self.address.write_bytes(data)

    def _append(self, rows):
        self._create(pa.concat_tables([self.read(), rows]))


class S3(Directory):
    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.s3 = request.getfixturevalue("s3")
        self.s3.options["endpoint"] = f"http://127.0.0.1:{self.s3.server.port}"  # not the proxy

    @property
    def address(self):
        return parquet_cow.Dataset(self.s3.url("t"), storage=parquet_cow.Storage(**self.s3.options))

    dataset = address

    @property
    def command_line(self):
        return [self.s3.url("t")]

    def put(self, name, data):
        self.s3.put(f"t/{name}", data)

    def spoil(self, name):
        self.s3.put(name, self.s3.get(name)[:-1] + b"?")

    def on_disk(self):
        copy = Path(tempfile.mkdtemp(dir=self.folder))
        for key, data in self.s3.snapshot().items():
            (copy / key).parent.mkdir(parents=True, exist_ok=True)
            (copy / key).write_bytes(data)
        return copy


class Table(Target):
    has = Target.has - {ANY_TYPE, IN_PLACE}

    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.lake = self.format(folder)
        self.module = self.lake.adapter

    address = property(lambda self: self.lake.target)
    dataset = property(lambda self: self.module.dataset(self.address))
    directory = property(lambda self: self.lake.directory)
    command_line = property(lambda self: self.lake.command_line)

    def _create(self, rows):
        self.lake.create(rows, self.partition_by)

    def _append(self, rows):
        self.lake.append(rows)

    def add_column(self, name):
        super().add_column(name)
        self.lake.add_column(name)

    def _adopt(self, files):
        self.lake.create(self.schema.empty_table())
        self._add([Path(shutil.copy(file, self.directory)) for file in files])

    def readings(self):
        yield self.lake.kind, self.lake.read()


class Delta(Table):
    format = lakes.Delta

    def _add(self, paths):
        from deltalake.transaction import AddAction

        actions = [AddAction(path.name, path.stat().st_size, {}, 0, True, "{}") for path in paths]
        self.lake.table().create_write_transaction(actions, "append", self.lake.table().schema())


class Iceberg(Table):
    format = lakes.Iceberg
    place = property(lambda self: (self.lake.catalog, self.lake.name))

    def _add(self, paths):
        self.lake.target.add_files(list(map(str, paths)))


class OnSpark:
    """Its changes run on the executors."""

    session = property(lambda self: self.request.getfixturevalue("cluster"))

    def call(self, verb, batch, key="id", **options):
        from parquet_cow import spark

        frame = self.session.createDataFrame(batch := self.batch(batch))
        if "absent: bool" in str(batch.schema):
            frame = frame.select([self._marked(frame[field.name], field) for field in batch.schema])
        return getattr(spark, verb)(self.address, frame, key=key, **options)

    def mark(self, values, absent):
        return pa.StructArray.from_arrays([values, absent], ["given", "absent"])

    def _marked(self, column, field):
        from parquet_cow.spark import unchanged_where
        from pyspark.sql.functions import struct, when

        if pa.types.is_struct(field.type):
            fields = [self._marked(column[each.name], each) for each in field.type]
            if field.type.names == ["given", "absent"]:
                column = unchanged_where(column["absent"], fields[0])
            else:
                column = when(column.isNotNull(), struct(*fields))
        return column.alias(field.name)

    def build_index(self, key="id"):
        from parquet_cow import spark

        return spark.build_index(self.address, key=key, spark=self.session)

    def contents(self):
        """But for the index's shards, which every job brings up to date first."""
        return {name: data for name, data in super().contents().items() if "-of-" not in name}


class InTasks(OnSpark):
    """Spark's tasks run in this process, with no JVM."""

    @property
    def session(self):
        from . import inline_spark

        return inline_spark.Session()

    def mark(self, values, absent):
        """As `unchanged_where` does."""
        return pa.StructArray.from_arrays([values, absent], ["value", "parquet_cow:unchanged"])


def _spread(runner, kind):
    return type(
        kind.__name__,
        (runner, kind),
        {"has": kind.has - {READS, COMMAND, NUMBERED, ANY_TYPE}},
    )


KINDS = {"file": File, "directory": Directory, "s3": S3, "delta": Delta, "iceberg": Iceberg}
KINDS |= {
    f"{prefix}_{name}": _spread(runner, KINDS[name])
    for prefix, runner in [("tasks", InTasks), ("spark", OnSpark)]
    for name in ("directory", "delta", "iceberg")
}


def counts(report):
    """Those of rows and keys that are not zero."""
    return {name: count for name in model.COUNTS if (count := getattr(report, name))}


def _bag(table):
    return sorted(map(repr, zip(*map(readers.cells, table.columns), strict=True)))


def _events(batch):
    return batch if isinstance(batch, list) else pa.table(batch).to_pylist()


_ABSENT = object()


def _fields(rows, schema, mark):
    kinds = {field.name: field.type for field in schema}
    return {
        name: _array([row and row.get(name, _ABSENT) for row in rows], kinds.get(name), mark)
        for name in dict.fromkeys(name for row in rows for name in row or ())
    }


def _array(cells, kind, mark):
    """Of the type `kind` where that is known. `mark` says which cells are absent."""
    values = [None if cell is _ABSENT else cell for cell in cells]
    if any(isinstance(value, dict) for value in values):
        fields, nulls = _fields(values, kind, mark), pa.array(value is None for value in values)
        array = pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=nulls)
    else:
        array = pa.array(values, kind)
    return mark(array, pa.array(cell is _ABSENT for cell in cells)) if _ABSENT in cells else array

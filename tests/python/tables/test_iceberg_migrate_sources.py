"""A migration takes the rows that the source's own readers see, or leaves no table."""

import json
import shutil
from datetime import date, datetime, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import shared
from support.delta_log import alter
from support.lakes import in_order

import parquet_cow

TEXT_MAP = pa.map_(pa.string(), pa.string())
ADD = pa.struct({"path": pa.string(), "partitionValues": TEXT_MAP})
PROTOCOL = {"minReaderVersion": 3, "readerFeatures": ["v2Checkpoint", "columnMapping"]}


def migrate(lake, source, **options):
    return lake.adapter.migrate(source, lake.catalog, lake.name, **options)


def assert_refused(lake, source, words):
    with pytest.raises(parquet_cow.Error, match=words):
        migrate(lake, source)
    assert not lake.catalog.table_exists(lake.name)


def column(name, datatype, number):
    notes = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"c{number}"}
    return {"name": name, "type": datatype, "nullable": True, "metadata": notes}


def metadata(columns, mode="none"):
    schema, settings = {"type": "struct", "fields": columns}, {"delta.columnMapping.mode": mode}
    return {"schemaString": json.dumps(schema), "partitionColumns": [], "configuration": settings}


@pytest.fixture
def log(tmp_path):
    (tmp_path / "delta/_delta_log/_sidecars").mkdir(parents=True)
    return tmp_path / "delta/_delta_log"


def commit(log, described, files):
    """Writes version 0, and gives its adds."""
    adds = [{"path": f"{i}.parquet", "partitionValues": {}} for i in range(len(files))]
    for add, rows in zip(adds, files, strict=True):
        pq.write_table(pa.table(rows), log.parent / add["path"])
    actions = [{"protocol": PROTOCOL}, {"metaData": described}, *({"add": add} for add in adds)]
    (log / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    return adds


def checkpoint_with_sidecar(log, listed):
    """Of a table with two files, of which the sidecar has `listed`."""
    described = metadata([column("id", "long", 1)])
    adds = commit(log, described, [{"id": [1, 2]}, {"id": [3]}])[:listed]
    adds = [add | {"partitionValues": []} for add in adds]
    pq.write_table(pa.table({"add": pa.array(adds, ADD)}), log / "_sidecars/s.parquet")
    actions = {
        "protocol": [PROTOCOL, None, None],
        "metaData": [None, described, None],
        "sidecar": [None, None, {"path": "s.parquet"}],
    }
    pq.write_table(pa.table(actions), log / f"{0:020}.checkpoint.parquet")


def test_a_checkpoint_under_the_classic_name_may_have_its_files_in_sidecars(iceberg, log):
    checkpoint_with_sidecar(log, 2)
    (log / f"{0:020}.json").unlink()
    assert (migrate(iceberg, log.parent).rows, iceberg.column("id")) == (3, [1, 2, 3])


def test_a_checkpoint_that_lacks_a_file_of_the_entries_does_not_reconcile(iceberg, log):
    checkpoint_with_sidecar(log, 1)
    assert_refused(iceberg, log.parent, "3 rows in the source, and 2 in the copy")


@pytest.mark.parametrize(
    ("name", "totals"),
    [(f"{0:020}.crc", {"numFiles": 2}), ("_last_checkpoint", {"version": 0, "numOfAddFiles": 2})],
)
def test_a_checkpoint_with_fewer_files_than_its_writer_counted_is_refused(
    iceberg, log, name, totals
):
    checkpoint_with_sidecar(log, 1)
    (log / f"{0:020}.json").unlink()
    (log / name).write_text(json.dumps(totals))
    assert_refused(iceberg, log.parent, f"{name} counts")


def test_a_file_that_comes_to_a_directory_meanwhile_does_not_reconcile(
    iceberg, tmp_path, monkeypatch
):
    source, real = tmp_path / "hive", parquet_cow.Edit.save
    source.mkdir()
    pq.write_table(pa.table({"id": [1]}), source / "a.parquet")

    def save(edit, path, **options):
        shutil.copy(source / "a.parquet", source / "b.parquet")
        return real(edit, path, **options)

    monkeypatch.setattr(parquet_cow.Edit, "save", save)
    assert_refused(iceberg, source, "2 rows in the source, and 1 in the copy")


def test_mapping_by_id_ignores_names_at_every_depth(iceberg, log):
    def stored(name, datatype, number):
        return pa.field(name, datatype, metadata={"PARQUET:field_id": str(number)})

    inner = {"type": "struct", "fields": [column("x", "long", 4), column("y", "long", 5)]}
    columns = [column("id", "long", 1), column("n", "long", 2), column("s", inner, 3)]
    struct = pa.struct([stored("y", pa.int64(), 4), stored("x", pa.int64(), 5)])
    fields = [stored("c2", pa.int64(), 1), stored("c1", pa.int64(), 9), stored("t", struct, 3)]
    rows = pa.table([[1], [9], [{"y": 4, "x": 5}]], schema=pa.schema(fields))
    commit(log, metadata(columns, "id"), [rows])
    migrate(iceberg, log.parent)
    assert iceberg.rows() == [{"id": 1, "n": None, "s": {"x": 4, "y": 5}}]


def test_columns_that_differ_only_in_case_stay_apart(iceberg, tmp_path):
    (tmp_path / "hive").mkdir()
    pq.write_table(pa.table({"id": [1], "ID": [2]}), tmp_path / "hive/a.parquet")
    migrate(iceberg, tmp_path / "hive")
    assert iceberg.rows() == [{"id": 1, "ID": 2}]


@pytest.mark.parametrize(
    ("early", "late"),
    [
        (date(1500, 1, 1), date(1582, 10, 15)),
        ([datetime(1899, 1, 1, tzinfo=timezone.utc)], [datetime(1900, 1, 1, tzinfo=timezone.utc)]),
    ],
)
def test_only_days_that_a_legacy_calendar_shifts_are_refused(iceberg, tmp_path, early, late):
    def source_of(value):
        rows = pa.table({"at": [late, value]}, metadata={"org.apache.spark.version": "2.4.8"})
        (tmp_path / "hive").mkdir(exist_ok=True)
        pq.write_table(rows, tmp_path / "hive/a.parquet")
        return tmp_path / "hive"

    assert_refused(iceberg, source_of(early), "legacy calendar")
    migrate(iceberg, source_of(late))
    assert iceberg.column("at") == [late, late]


def test_tables_that_spark_wrote_keep_their_rows(iceberg):
    for folder in sorted(shared.require("tables/delta").iterdir()):
        iceberg.name = f"lake.{folder.name}"
        migrate(iceberg, folder / "table")
        assert iceberg.rows() == in_order(pq.read_table(folder / "rows.parquet").to_pylist())
    assert iceberg.catalog.list_tables("lake")


def test_a_void_column_takes_version_3(iceberg, delta):
    alter(delta.create({"id": [1]}), fields={"z": {"type": "void"}})
    with pytest.raises(parquet_cow.UnsupportedError, match='"z" is void'):
        migrate(iceberg, delta.directory)
    migrate(iceberg, delta.directory, properties={"format-version": "3"})
    assert iceberg.rows() == [{"id": 1, "z": None}]

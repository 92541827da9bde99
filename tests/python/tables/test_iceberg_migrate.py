"""Delta tables and Hive directories become Iceberg tables, at the cost of a copy."""

import json
import uuid
from datetime import date, datetime, timezone
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import interface
from support.program import pcow_table, snapshot

import parquet_cow


def write(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(rows), path, **options)
    return path


def migrate(lake, source, **options):
    return lake.adapter.migrate(source, lake.catalog, lake.name, **options)


@pytest.fixture
def hive(tmp_path):
    root = tmp_path / "hive"
    nested = {
        "l": [[{"x": 1}], []],
        "m": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
    }
    write(
        root / "day=2024-01-31/code=007/a.parquet", {"id": pa.array([1, 2], pa.int32()), **nested}
    )
    write(root / "day=2024-01-31/code=a%2Fb/b.parquet", {"id": [3], "late": ["x"]})
    write(root / "day=__HIVE_DEFAULT_PARTITION__/code=007/c.parquet", {"id": [4]})
    (root / "_SUCCESS").touch()
    return root


def test_a_hive_directory_becomes_a_table_with_field_ids(iceberg, hive):
    before = snapshot(hive)
    report = migrate(iceberg, hive)
    assert snapshot(hive) == before
    assert [(p.path, p.source_rows, p.table_rows) for p in report.partitions] == [
        ("day=2024-01-31/code=007", 2, 2),
        ("day=2024-01-31/code=a%2Fb", 1, 1),
        ("day=null/code=007", 1, 1),
    ]
    assert iceberg.target.name_mapping() is None
    day = date(2024, 1, 31)
    assert iceberg.rows() == [
        {"id": 1, "l": [{"x": 1}], "m": [("k", 1)], "late": None, "day": day, "code": "007"},
        {"id": 2, "l": [], "m": [], "late": None, "day": day, "code": "007"},
        {"id": 3, "l": None, "m": None, "late": "x", "day": day, "code": "a/b"},
        {"id": 4, "l": None, "m": None, "late": None, "day": None, "code": "007"},
    ]
    iceberg.update({"id": [1], "late": ["y"], "code": ["new"]})
    assert iceberg.select("code", "new")[0]["l"] == [{"x": 1}]


def test_pages_are_copied_byte_for_byte(iceberg, tmp_path):
    source = write(tmp_path / "hive/a.parquet", {"id": range(100_000), "s": ["x"] * 100_000})
    assert migrate(iceberg, source.parent).pages_rewritten == 0
    (copy,), chunk = iceberg.live_files(), pq.read_metadata(source).row_group(0).column(0)
    with open(copy, "rb") as file:
        assert source.read_bytes()[4 : 4 + chunk.total_compressed_size] in file.read()


def test_types_that_iceberg_lacks_are_converted(iceberg, tmp_path):
    moment = datetime(1500, 1, 2, 3, 4, 5, 6000)
    rows = {"id": pa.array([2**32 - 1], pa.uint32()), "big": pa.array([2**64 - 1], pa.uint64())}
    write(tmp_path / "hive/a.parquet", rows | {"ms": pa.array([moment], pa.timestamp("ms"))})
    write(
        tmp_path / "hive/b.parquet",
        {"id": [0], "old": [moment]},
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    migrate(iceberg, tmp_path / "hive")
    assert iceberg.rows() == [
        {"id": 0, "big": None, "ms": None, "old": moment.replace(tzinfo=timezone.utc)},
        {"id": 2**32 - 1, "big": 2**64 - 1, "ms": moment, "old": None},
    ]


def test_a_run_that_was_cut_short_resumes(iceberg, hive, monkeypatch):
    real, saved = parquet_cow.Edit.save, []

    def save(edit, path, **options):
        if len(saved) == 2:
            raise KeyboardInterrupt
        saved.append(path)
        return real(edit, path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(parquet_cow.Edit, "save", save)
        with pytest.raises(KeyboardInterrupt):
            migrate(iceberg, hive)
    assert iceberg.rows() == []
    write(hive / "day=2024-01-31/code=a%2Fb/b.parquet", {"id": [30, 31], "late": ["x", "y"]})
    assert migrate(iceberg, hive).files_resumed == 1
    assert migrate(iceberg, hive).files_resumed == 3
    assert (iceberg.column("id"), len(iceberg.versions())) == ([1, 2, 4, 30, 31], 1)
    assert iceberg.parquet_files() == iceberg.live_files()


def test_another_table_and_the_source_are_never_written_to(iceberg, hive):
    with pytest.raises(parquet_cow.InvalidArgumentError, match="with its source"):
        migrate(iceberg, hive, location=f"file://{hive}")
    assert not (hive / "metadata").exists()
    with pytest.raises(parquet_cow.InvalidArgumentError, match="is no migration"):
        migrate(iceberg.create({"id": [1]}), hive)


def test_an_earlier_migration_in_the_same_directory_keeps_its_files(iceberg, hive):
    migrate(iceberg, hive)
    earlier = iceberg.live_files()
    iceberg.catalog.rename_table(iceberg.name, "lake.backup")
    write(hive / "day=2024-01-31/code=a%2Fb/b.parquet", {"id": [30], "late": ["x"]})
    migrate(iceberg, hive)
    assert iceberg.parquet_files() - iceberg.live_files() == earlier


def test_the_command_migrates(iceberg, hive, tmp_path, capfd):
    options = ["--location", f"file://{tmp_path}/new", "--partition-type", "day=string"]
    command = ["migrate", str(hive), *iceberg.command_line, *options]
    assert pcow_table(command) == 0
    assert "rows: 4\n" in capfd.readouterr().out
    assert iceberg.directory == f"{tmp_path}/new"
    assert iceberg.column("day") == ["2024-01-31"] * 3 + [None]
    assert pcow_table([*command, "--json"]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert (printed["snapshot"], printed["files_resumed"]) == (iceberg.version, 3)
    assert [partition["table_rows"] for partition in printed["partitions"]] == [2, 1, 1]
    interface.check("migrate-json", interface.field_facts(printed, "migrate "))


def test_a_table_has_the_properties_that_later_releases_look_for(iceberg, hive):
    migrate(iceberg, hive)
    iceberg.delete({"id": [1]})
    table = iceberg.target
    assert table.properties["parquet-cow.migrated-from"] == str(hive)
    summaries = [snapshot.summary for snapshot in table.snapshots()]
    assert [summary["parquet-cow.operation"] for summary in summaries] == ["migrate", "delete"]
    assert len({uuid.UUID(summary["parquet-cow.operation-id"]) for summary in summaries}) == 2


def delta_table(root, *, rows_of_last=1, vector=None):
    """By the protocol: column mapping, a checkpoint, and a removed file that is still there."""

    def column(number, name, datatype):
        notes = {
            "delta.columnMapping.id": number,
            "delta.columnMapping.physicalName": f"col-{number}",
        }
        return {"name": name, "type": datatype, "nullable": True, "metadata": notes}

    def add(name, ids, part, rows):
        write(root / name, {"col-7": ids})
        return {
            "path": quote(name),
            "partitionValues": [("col-8", part)],
            "stats": json.dumps({"numRecords": rows}),
        }

    schema = json.dumps(
        {"type": "struct", "fields": [column(7, "id", "long"), column(8, "p", "integer")]}
    )
    metadata = {
        "schemaString": schema,
        "partitionColumns": ["p"],
        "configuration": {"delta.columnMapping.mode": "name"},
    }
    pairs = pa.map_(pa.string(), pa.string())
    adds = [None, None, add("x/old file", [1, 2], "5", 2), add("x/kept", [3], None, 1)]
    checkpoint = {
        "protocol": [{"minReaderVersion": 2}, None, None, None],
        "metaData": [None, metadata, None, None],
        "add": pa.array(
            adds, pa.struct({"path": pa.string(), "partitionValues": pairs, "stats": pa.string()})
        ),
    }
    write(root / f"_delta_log/{3:020}.checkpoint.parquet", checkpoint)
    last = add("y/new", [2], "5", rows_of_last) | {
        "partitionValues": {"col-8": "5"},
        "deletionVector": vector,
    }
    lines = [{"remove": {"path": "x/old%20file"}}, {"add": last}]
    (root / f"_delta_log/{4:020}.json").write_text("\n".join(map(json.dumps, lines)))
    return root


def test_only_the_live_files_of_a_delta_table_are_taken(iceberg, tmp_path):
    assert migrate(iceberg, delta_table(tmp_path / "delta")).files == 2
    assert iceberg.rows() == [{"id": 2, "p": 5}, {"id": 3, "p": None}]
    assert [pq.read_schema(path).names for path in iceberg.live_files()] == [["id", "p"]] * 2


def test_counts_that_do_not_reconcile_leave_no_table(iceberg, tmp_path):
    with pytest.raises(parquet_cow.CorruptError, match='"p=5" has 9 rows in the source, and 1'):
        migrate(iceberg, delta_table(tmp_path / "delta", rows_of_last=9))
    assert not iceberg.catalog.table_exists(iceberg.name)
    assert not [path for path in (iceberg.folder / "lake").rglob("*") if path.is_file()]


def test_a_damaged_deletion_vector_is_refused_before_a_table_is_made(iceberg, tmp_path):
    with pytest.raises(parquet_cow.CorruptError, match="deletionVector"):
        migrate(iceberg, delta_table(tmp_path / "delta", vector={"pathOrInlineDv": "x"}))
    assert not iceberg.catalog.table_exists(iceberg.name)


def test_files_that_spark_wrote_keep_their_rows(iceberg, corpus):
    for number, path in enumerate(sorted((corpus / "spark").glob("*.parquet"))):
        source = iceberg.folder / f"source-{number}"
        source.mkdir()
        (source / path.name).write_bytes(path.read_bytes())
        iceberg.name = f"lake.t{number}"
        migrate(iceberg, source)
        found = iceberg.read()
        assert found.equals(pq.read_table(path).cast(found.schema)), path.name
    assert iceberg.catalog.list_tables("lake")


def test_text_reads_alike_whatever_arrow_type_its_writer_had(iceberg, tmp_path):
    """deltalake writes views when it rewrites a file, and pandas has categoricals."""
    types = [pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
    for i, datatype in enumerate(types):
        write(tmp_path / f"hive/{i}.parquet", {"id": [i], "s": pa.array([str(i)], datatype)})
    assert migrate(iceberg, tmp_path / "hive").pages_rewritten == 0
    iceberg.upsert({"id": [3], "s": ["3"]})
    assert iceberg.column("s") == ["0", "1", "2", "3"]

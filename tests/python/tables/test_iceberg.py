"""What a commit to Iceberg has to get right, where pyiceberg checks nothing."""

import shutil
import struct
import uuid
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import manifest, transforms, types
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.schema import Schema
from support.lakes import holders
from support.program import snapshot

import parquet_cow

ROWS = {"id": [1, 2, 3, 4], "a": [10, 20, 30, 40], "b": [500, 600, 700, 800]}


def long(value):
    return struct.pack("<q", value)


def add_file_without_ids(lake, rows):
    path = lake.folder / "plain.parquet"
    pq.write_table(pa.table(rows), path)
    lake.create(pa.table(rows).slice(0, 0)).target.add_files([str(path)])


def test_rows_deleted_by_position_neither_match_nor_come_back(iceberg):
    (path,) = iceberg.create(ROWS).live_files()
    iceberg.delete_by_position(path, [0, 2])
    report = iceberg.upsert({"id": [1, 2], "a": [11, 21]})
    assert (report.rows_updated, report.rows_inserted, report.rows_deleted) == (1, 1, 0)
    assert [tuple(row.values()) for row in iceberg.rows()] == [
        (1, 11, None),
        (2, 21, 600),
        (4, 40, 800),
    ]
    assert len(iceberg.target.inspect.delete_files()) == 0


def test_position_deletes_that_win_a_race_are_applied(iceberg, monkeypatch):
    (path,) = iceberg.create(ROWS).live_files()
    iceberg.before_commit(monkeypatch, lambda: iceberg.delete_by_position(path, [3]))
    assert iceberg.update({"id": [1], "a": [0]}).files_redone == 1
    assert iceberg.column("a") == [0, 20, 30]


def test_forget_erases_a_row_that_a_position_delete_only_hides(iceberg):
    (path,) = iceberg.create({"id": [1, 2], "name": ["hidden", "kept"]}).live_files()
    iceberg.delete_by_position(path, [0])
    report = iceberg.forget({"id": [1]}, purge=True)
    assert (report.complete, report.change.rows_deleted) == (True, 0)
    assert holders(iceberg.folder, "hidden") == []
    assert iceberg.column("name") == ["kept"]


def test_forget_erases_a_dropped_column_by_a_renamed_key(iceberg):
    iceberg.create({"key": [1, 2], "old": ["hidden", "other"], "name": ["a", "b"]})
    iceberg.target.update_schema().rename_column("key", "id").delete_column("old").commit()
    assert iceberg.forget({"id": [1]}, redact="name", purge=True).complete
    assert holders(iceberg.folder, "hidden") == []
    assert iceberg.column("name") == [None, "b"]


def test_a_replacement_stays_under_its_own_partition_spec(iceberg):
    iceberg.create({"id": [1, 2, 3], "a": [7, 7, 7], "b": [1, 2, 3]}, ["a"])
    (old,) = iceberg.entries()
    iceberg.target.update_spec().remove_field("a").add_identity("b").commit()
    iceberg.upsert({"id": [1, 2, 4], "a": [7, 8, 7], "b": [5, 2, 9]})
    found = sorted((e.spec_id, e.partition[0], e.record_count) for e in iceberg.entries())
    assert found == [(old.spec_id, 7, 2), (old.spec_id + 1, 2, 1), (old.spec_id + 1, 9, 1)]
    assert [row["id"] for row in iceberg.select("b", 5)] == [1]


def test_metrics_go_by_field_id_after_columns_swap_names(iceberg):
    iceberg.create(ROWS)
    for old, new in (("a", "c"), ("b", "a"), ("c", "b")):
        iceberg.target.update_schema().rename_column(old, new).commit()
    iceberg.update({"id": [1], "a": [None], "b": [5]})
    (entry,) = iceberg.entries()
    assert dict(entry.lower_bounds) == {1: long(1), 2: long(5), 3: long(600)}
    assert dict(entry.upper_bounds) == {1: long(4), 2: long(40), 3: long(800)}
    assert dict(entry.null_value_counts) == {1: 0, 2: 0, 3: 1}


def test_a_column_that_was_dropped_and_added_again_is_a_new_one(iceberg):
    iceberg.create(ROWS).target.update_schema().delete_column("a").commit()
    iceberg.add_column("a")
    assert iceberg.delete({"a": [10]}, "a").rows_deleted == 0
    iceberg.update({"id": [2], "a": [1]})
    assert iceberg.column("a") == [None, 1, None, None]
    assert dict(iceberg.entries()[0].upper_bounds) == {1: long(4), 3: long(800), 4: long(1)}


def test_the_entry_of_a_file_is_true(iceberg):
    rows = {"id": range(300), "f": [1.5] * 300, "s": ["é" * 20] * 300}
    iceberg.create(rows, properties={"write.parquet.row-group-limit": "100"})
    iceberg.delete({"id": range(100)})
    iceberg.update({"id": [150], "f": [float("nan")]})
    (entry,), (path,) = iceberg.entries(), iceberg.live_files()
    footer = pq.read_metadata(path)
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    assert (entry.record_count, entry.file_size_in_bytes) == (200, Path(path).stat().st_size)
    assert entry.split_offsets == [
        group.column(0).dictionary_page_offset or group.column(0).data_page_offset
        for group in groups
    ]
    assert entry.column_sizes[2] == sum(group.column(1).total_compressed_size for group in groups)
    assert entry.nan_value_counts.get(2) in (None, 1)
    assert (entry.lower_bounds[3], entry.upper_bounds[3]) == (
        ("é" * 16).encode(),
        ("é" * 15 + "ê").encode(),
    )
    assert iceberg.target.current_snapshot().summary["total-records"] == "200"


def test_widened_columns_take_wide_values_and_keys(iceberg):
    narrow = {
        "id": pa.array([1, 2], pa.int32()),
        "f": pa.array([0.5, 1], pa.float32()),
        "d": [Decimal("1.5")] * 2,
    }
    with iceberg.create(narrow).target.update_schema() as schema:
        schema.update_column("id", types.LongType()).update_column("f", types.DoubleType())
        schema.update_column("d", types.DecimalType(20, 1))
    iceberg.upsert({"id": [2, 2**32 + 1], "f": [0.1, 0.1], "d": [Decimal(10**15), None]})
    assert [tuple(row.values()) for row in iceberg.rows()] == [
        (1, 0.5, Decimal("1.5")),
        (2, 0.1, 10**15),
        (2**32 + 1, 0.1, None),
    ]
    assert {entry.upper_bounds[1] for entry in iceberg.entries()} == {long(2**32 + 1)}


def test_an_index_of_narrow_files_takes_wide_keys(iceberg):
    iceberg.create({"id": pa.array([2, 1], pa.int32()), "v": [0, 0]}).build_index()
    iceberg.target.update_schema().update_column("id", types.LongType()).commit()
    iceberg.upsert({"id": [1, 2**40], "v": [1, 1]})
    assert iceberg.update({"id": [2, 2**40], "v": [2, 2]}).files_scanned == 0
    assert iceberg.rows() == [{"id": 1, "v": 1}, {"id": 2, "v": 2}, {"id": 2**40, "v": 2}]


def test_fields_inside_structs_and_lists_evolve_too(iceberg):
    iceberg.create(
        {"id": [1, 2, 3], "u": [{"x": 1, "y": 2}] * 2 + [None], "l": [[{"x": 1}], None, []]}
    )
    with iceberg.target.update_schema() as schema:
        schema.rename_column("u.x", "z").delete_column("u.y")
        schema.add_column(("u", "w"), types.LongType()).add_column(("l", "w"), types.LongType())
    iceberg.update({"id": [2], "u.w": [9], "l": [[{"x": 5, "w": 6}]]})
    assert iceberg.column("u") == [{"z": 1, "w": None}, {"z": 1, "w": 9}, None]
    assert iceberg.column("l") == [[{"x": 1, "w": None}], [{"x": 5, "w": 6}], []]


def test_a_file_without_field_ids_gets_them_from_the_name_mapping(iceberg):
    add_file_without_ids(iceberg, {**ROWS, "l": [[{"x": 1}]] * 4})
    iceberg.target.update_schema().rename_column("id", "key").commit()
    iceberg.update({"key": [2], "a": [0]}, "key")
    iceberg.target.transaction().remove_properties(
        "schema.name-mapping.default"
    ).commit_transaction()
    assert iceberg.read().to_pylist()[1] == {"key": 2, "a": 0, "b": 600, "l": [{"x": 1}]}


def test_a_file_with_neither_ids_nor_a_mapping_is_refused(iceberg):
    add_file_without_ids(iceberg, ROWS)
    iceberg.target.transaction().remove_properties(
        "schema.name-mapping.default"
    ).commit_transaction()
    with pytest.raises(parquet_cow.UnsupportedError, match="no name mapping"):
        iceberg.update({"id": [2], "a": [0]})


MOMENT = datetime(2017, 11, 16, 22, 31, 8)
UUID = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
# The hashes are the specification's examples.
TRANSFORMS = [
    (types.LongType(), "bucket[1000]", 34, 2017239379 % 1000),
    (types.StringType(), "bucket[1000]", "iceberg", 1210000089 % 1000),
    (types.DecimalType(9, 2), "bucket[1000]", Decimal("14.20"), (-500754589 & 0x7FFFFFFF) % 1000),
    (types.DateType(), "bucket[1000]", MOMENT.date(), (-653330422 & 0x7FFFFFFF) % 1000),
    (types.TimeType(), "bucket[1000]", time(22, 31, 8), (-662762989 & 0x7FFFFFFF) % 1000),
    (types.UUIDType(), "bucket[1000]", str(UUID), 1488055340 % 1000),
    (types.IntegerType(), "truncate[10]", -1, -10),
    (types.StringType(), "truncate[3]", "iceberg", "ice"),
    (types.DecimalType(9, 2), "truncate[50]", Decimal("10.65"), Decimal("10.50")),
    (types.DateType(), "year", date(1969, 12, 31), -1),
    (types.TimestampType(), "month", MOMENT, 47 * 12 + 10),
    (types.TimestamptzType(), "day", "2017-11-16T23:00:00-08:00", 17487),
    (types.TimestampType(), "hour", MOMENT, 17486 * 24 + 22),
    (types.UUIDType(), "identity", str(UUID), UUID.bytes),
    (types.LongType(), "void", 5, None),
]


@pytest.mark.parametrize(("datatype", "transform", "value", "partition"), TRANSFORMS, ids=str)
def test_rows_go_to_the_partitions_of_every_transform(
    iceberg, datatype, transform, value, partition
):
    schema = Schema(
        types.NestedField(1, "id", types.LongType()), types.NestedField(2, "v", datatype)
    )
    iceberg.create({"id": []}, [("v", transforms.parse_transform(transform))], schema=schema)
    iceberg.upsert({"id": [1, 2]})
    iceberg.upsert({"id": [1, 3], "v": [value] * 2})
    found = [(entry.partition[0], entry.record_count) for entry in iceberg.entries()]
    held = sum(rows for p, rows in found if getattr(p, "bytes", p) == partition)
    assert held == (3 if partition is None else 2)
    assert iceberg.delete({"v": [value]}, "v").rows_deleted == 2
    assert iceberg.column("id") == [2]


def test_the_sort_order_is_kept_until_its_column_is_set(iceberg, monkeypatch):
    iceberg.create(pa.table(ROWS).slice(0, 0)).target.update_sort_order().asc(
        "a", transforms.IdentityTransform()
    ).commit()
    with monkeypatch.context() as patch:
        real = manifest.DataFile.from_args
        patch.setattr(manifest.DataFile, "from_args", lambda **f: real(**f | {"sort_order_id": 1}))
        iceberg.append(ROWS)
    iceberg.update({"id": [1], "b": [0]})
    assert iceberg.entries()[0].sort_order_id == 1
    iceberg.update({"id": [1], "a": [99]})
    assert iceberg.entries()[0].sort_order_id is None


def test_format_version_1_works_before_and_after_an_upgrade(iceberg):
    iceberg.create(ROWS, ["a"], {"format-version": "1"}).update({"id": [1], "b": [0]})
    iceberg.target.transaction().upgrade_table_version(2).commit_transaction()
    iceberg.delete({"id": [2]})
    assert iceberg.column("b") == [0, 700, 800]
    table = iceberg.target
    assert {m.min_sequence_number for m in table.current_snapshot().manifests(table.io)} == {0}


def test_files_that_cannot_be_honoured_are_refused(iceberg, monkeypatch):
    real, fields = manifest.DataFile.from_args, {"file_format": manifest.FileFormat.ORC}
    monkeypatch.setattr(manifest.DataFile, "from_args", lambda **given: real(**given | fields))
    before = snapshot(iceberg.create(ROWS).folder)
    with pytest.raises(parquet_cow.UnsupportedError, match="ORC"):
        iceberg.delete({"id": [1]})
    assert snapshot(iceberg.folder) == before


def test_a_refusal_of_our_own_repeated_request_is_no_lost_race(iceberg, monkeypatch):
    catalog = type(iceberg.create(ROWS).catalog)
    real = catalog.commit_table

    def twice(*arguments):
        real(*arguments)
        with pytest.raises(CommitFailedException) as refusal:
            real(*arguments)
        raise refusal.value

    monkeypatch.setattr(catalog, "commit_table", twice)
    assert iceberg.delete({"id": [1]}).races_lost == 0
    assert iceberg.column("id") == [2, 3, 4]


def test_a_stale_table_object_is_brought_up_to_date(iceberg):
    table = iceberg.create(ROWS).target
    iceberg.remove("id", 1)
    iceberg.adapter.delete(table, pa.table({"id": [2]}), key="id")
    assert table.scan().to_arrow()["id"].to_pylist() == [3, 4]


def test_a_purge_keeps_the_snapshots_from_before_the_subject_came(iceberg):
    first = iceberg.create({"id": [1], "name": ["kept"]}).version
    iceberg.append({"id": [2, 3], "name": ["Gone", "other"]})
    second = iceberg.version
    assert iceberg.forget({"id": [2]}, purge=True).snapshots_given_up == (second,)
    assert (holders(iceberg.folder, "Gone"), len(iceberg.rows(first))) == ([], 1)


def test_a_purge_finds_the_files_of_snapshots_that_were_expired(iceberg):
    first = iceberg.create({"id": [1, 2], "name": ["Gone", "kept"]}).version
    iceberg.delete({"id": [1]})
    iceberg.target.maintenance.expire_snapshots().by_id(first).commit()
    assert len(holders(iceberg.folder, "Gone")) == 2
    assert iceberg.forget({"id": [1]}, purge=True).complete
    assert holders(iceberg.folder, "Gone") == []


def test_a_purge_leaves_a_tagged_snapshot_whole_and_says_so(iceberg):
    first = iceberg.create(ROWS).version
    iceberg.target.manage_snapshots().create_tag(first, "audit").commit()
    report = iceberg.forget({"id": [1]}, purge=True)
    assert f'{first}, which "audit" keeps' in [trace.detail for trace in report.remaining]
    assert len(iceberg.rows(first)) == 4


def test_a_purge_is_refused_where_files_may_be_shared(iceberg):
    with pytest.raises(parquet_cow.UnsupportedError, match=r"gc\.enabled"):
        iceberg.create(ROWS, properties={"gc.enabled": "false"}).forget({"id": [1]}, purge=True)
    assert len(iceberg.rows()) == 4


def test_a_purge_is_refused_where_another_table_has_the_same_directory(iceberg):
    iceberg.create(ROWS).catalog.rename_table(iceberg.name, "lake.backup")
    with pytest.raises(parquet_cow.UnsupportedError, match="another table"):
        iceberg.create(ROWS).forget({"id": [1]}, purge=True)
    assert iceberg.catalog.load_table("lake.backup").scan().to_arrow().num_rows == 4


def test_a_purge_keeps_the_manifests_of_a_commit_that_overtakes_it(iceberg, monkeypatch):
    real, rivals = iceberg.adapter.IcebergPlan.history, [{"id": [9], "a": [0], "b": [0]}]

    def history(plan):
        if rivals:
            iceberg.append(rivals.pop())
        return real(plan)

    monkeypatch.setattr(iceberg.adapter.IcebergPlan, "history", history)
    iceberg.create(ROWS).forget({"id": [9]}, purge=True)
    assert iceberg.column("id") == [1, 2, 3, 4, 9]


def test_a_purge_keeps_a_live_file_that_the_table_names_through_a_link(iceberg):
    rows = pa.table(ROWS)
    iceberg.create(rows[:0])
    pq.write_table(rows, f"{iceberg.directory}/added.parquet")
    (iceberg.folder / "link").symlink_to(iceberg.directory)
    iceberg.target.add_files([f"{iceberg.folder}/link/added.parquet"])
    iceberg.target.transaction().set_properties(
        {"write.data.path": f"{iceberg.folder}/link/data"}
    ).commit_transaction()
    iceberg.forget({"id": [1]}, redact="a", purge=True)
    assert iceberg.column("a") == [None, 20, 30, 40]


def test_a_partition_that_is_derived_from_the_subject_is_masked_and_goes(iceberg):
    emails = pa.table({"id": [1, 2], "email": ["a@stays", "b@leaves"]})
    iceberg.create(emails[:0], [("email", transforms.TruncateTransform(20))]).upsert(emails)
    subject = {"email": ["b@leaves"]}
    assert "leaves" not in repr(iceberg.forget(subject, "email"))
    assert iceberg.forget(subject, "email", purge=True).complete
    assert holders(iceberg.folder, "leaves") == []


def test_a_commit_to_another_branch_is_a_harmless_race(iceberg, monkeypatch):
    first = iceberg.create(ROWS).version
    iceberg.target.manage_snapshots().create_branch(first, "side").commit()
    iceberg.before_commit(monkeypatch, lambda: iceberg.target.append(pa.table(ROWS), branch="side"))
    assert iceberg.delete({"id": [1]}).races_lost == 1
    assert iceberg.column("id") == [2, 3, 4]


def test_a_purge_searches_a_data_path_outside_and_removes_only_its_own_files(iceberg):
    outside = iceberg.folder / "shared"
    (old,) = iceberg.create(ROWS, properties={"write.data.path": str(outside)}).live_files()
    shutil.copy(old, outside / "anothers.parquet")
    report = iceberg.forget({"id": [1]}, purge=True)
    assert {trace.path for trace in report.remaining} == {f"{outside}/anothers.parquet"}
    assert set(map(str, outside.iterdir())) == {
        *iceberg.live_files(),
        f"{outside}/anothers.parquet",
    }

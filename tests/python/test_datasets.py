"""Directories: partitions, files that differ, where new rows go, and the files beside the data."""

import datetime
import os
from urllib.parse import unquote

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from support import checks, lake, program, readers

import parquet_cow

sanitized = pytest.mark.sanitized


@pytest.fixture
def root(tmp_path):
    return tmp_path / "table"


@pytest.fixture
def days(root):
    files = {
        "day=2024-01-01/a.parquet": {"id": [1, 2], "tip": [10, 20]},
        "day=2024-01-01/b.parquet": {"id": [3], "tip": [30]},
        "day=2024-01-02/a.parquet": {"id": [1, 4], "tip": [11, 40]},
    }
    return lake.write(root, files, compression="zstd", write_page_index=True)


def cells(root, *columns):
    return [tuple(row.get(column) for column in columns) for row in lake.rows(root)]


def read_by_all(root, column):
    """What pyarrow, DuckDB and polars make of "id" and a partition column."""
    query = f"SELECT id, {column} FROM read_parquet(?, hive_partitioning = true)"
    tables = (
        ds.dataset(root, partitioning="hive").to_table(["id", column]),
        readers.duckdb_connection().sql(query, params=[f"{root}/**/*.parquet"]).to_arrow_table(),
        pl.scan_parquet(root, hive_partitioning=True).select("id", column).collect().to_arrow(),
    )
    return [{row["id"]: row[column] for row in table.to_pylist()} for table in tables]


@sanitized
def test_a_partition_in_the_key_spares_the_other_partitions(days):
    (days / "day=2024-01-01/b.parquet").write_bytes(b"never opened")
    program.run("update", days, "--where", "id=1", "--where", "day=2024-01-02", "--set", "tip=0")
    (days / "day=2024-01-01/b.parquet").unlink()
    assert cells(days, "id", "tip") == [(1, 10), (2, 20), (1, 0), (4, 40)]


@sanitized
def test_a_partition_alone_is_a_key_and_its_emptied_directory_goes(days):
    report = program.report("delete", days, "--where", "day=2024-01-01")
    assert lake.counts(report) == {"rows_deleted": 3, "files_removed": 2}
    assert os.listdir(days) == ["day=2024-01-02"]


@sanitized
def test_the_last_file_stays_to_keep_the_schema(days):
    lake.change("delete", days, [{"id": n} for n in range(5)])
    (name,) = lake.names(days)
    assert pq.ParquetFile(days / name).read().to_pydict() == {"id": [], "tip": []}
    lake.change("upsert", days, [{"id": 5, "day": "2024-01-02"}])
    assert cells(days, "id", "day") == [(5, "2024-01-02")]


@sanitized
def test_a_new_partition_takes_the_style_of_its_neighbours(days):
    for name in lake.names(days):
        (days / name).chmod(0o640)
    report = lake.change("upsert", days, [{"id": 5, "day": "2024-02-01", "tip": 50}])
    assert lake.counts(report) == {"rows_inserted": 1, "files_added": 1}
    (path,) = (days / "day=2024-02-01").iterdir()
    file = pq.ParquetFile(path)
    assert file.read().to_pylist() == [{"id": 5, "tip": 50}]
    chunk = file.metadata.row_group(0).column(1)
    assert (chunk.compression, chunk.has_column_index) == ("ZSTD", True)
    assert path.stat().st_mode & 0o777 == 0o640
    program.run("verify", days)


def test_small_inserts_breed_no_files(days):
    for n in range(10, 30):
        lake.change("upsert", days, [{"id": n, "day": f"2024-01-0{2 + n % 2}", "tip": n}])
    assert len(lake.names(days)) == 4
    assert len(lake.rows(days)) == 25


@sanitized
def test_an_insert_joins_a_file_that_is_rewritten_anyway(days):
    report = lake.change("upsert", days, [{"id": 2, "tip": 0}, {"id": 5, "day": "2024-01-01"}])
    assert [file["path"] for file in report["files"]] == [f"{days}/day=2024-01-01/a.parquet"]


def test_a_large_file_is_not_copied_for_an_insert(root):
    blobs = pa.table({"id": range(130), "blob": [bytes(1 << 20)] * 130})
    lake.write(root, {"big.parquet": blobs}, compression="none", use_dictionary=False)
    assert lake.counts(lake.change("upsert", root, [{"id": 200}]))["files_added"] == 1
    report = lake.change("upsert", root, [{"id": 201}])
    assert [file["rows"] for file in report["files"]] == [2]
    (root / "big.parquet").unlink()


@sanitized
def test_a_whole_partition_can_be_renamed(days):
    program.run("update", days, "--where", "day=2024-01-01", "--set", "day=2024-01-02")
    assert os.listdir(days) == ["day=2024-01-02"]
    assert cells(days, "id", "tip") == [(1, 11), (4, 40), (1, 10), (2, 20), (3, 30)]


@sanitized
def test_a_partition_column_that_files_store_too_changes_in_both_places(root):
    pl.DataFrame({"id": [1, 2], "city": ["a", "a"]}).write_parquet(root, partition_by="city")
    lake.change("upsert", root, [{"id": 2, "city": "b"}, {"id": 3, "city": "b"}])
    (path,) = (root / "city=b").iterdir()
    assert pq.ParquetFile(path).read().to_pydict() == {"id": [2, 3], "city": ["b", "b"]}


@sanitized
def test_any_text_is_a_partition_value_that_readers_get_back(root):
    lake.write(root, {"city=x/a.parquet": {"id": [0]}})
    texts = ["x", "a/b", "../..", "50%", "%41", "a=b", "a b+c", "São", "x.pcow", "l\n2", "*?", None]
    lake.change("upsert", root, [{"id": n, "city": text} for n, text in enumerate(texts)])
    assert os.listdir(root.parent) == [root.name]
    assert read_by_all(root, "city") == [dict(enumerate(texts))] * 3
    for n, text in enumerate(texts[:-1]):
        assert lake.get(root, "--where", f"city={text}") == [{"id": n, "city": text}]


@sanitized
def test_a_partition_is_found_under_another_writers_spelling(root):
    lake.write(root, {"all/city=a%20b/month=06/a.parquet": {"id": [0]}})
    events = [{"id": 1, "city": "a b", "month": 6}, {"id": 2, "city": "a b", "month": 7}]
    lake.change("upsert", root, events)
    assert sorted(os.listdir(root / "all/city=a%20b")) == ["month=06", "month=07"]
    assert len(lake.names(root)) == 2


@sanitized
@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"id": 9, "city": "y" * 300}, "too long"),
        ({"id": 9}, "needs a value for this partition column"),
    ],
)
def test_a_row_with_no_possible_partition_is_refused(root, event, cause):
    lake.write(root, {"city=x/a.parquet": {"id": [0]}})
    assert cause in lake.refusal("upsert", root, [event])


@pytest.fixture
def evolved(root):
    files = {
        "p=1/old.parquet": {"id": pa.array([1, 2], pa.int32()), "tip": [10, 20]},
        "p=2/new.parquet": {"tip": [30], "stars": [[5]], "id": [2**40]},
    }
    return lake.write(root, files)


@sanitized
def test_files_may_differ_in_order_width_and_columns(evolved):
    events = [{"id": 1, "tip": 11, "stars": None}, {"id": 2**40, "tip": 31, "stars": [4]}]
    lake.change("update", evolved, events)
    assert cells(evolved, "tip", "stars") == [(11, None), (20, None), (31, [4])]
    assert pq.read_schema(evolved / "p=1/old.parquet").names == ["id", "tip"]


@sanitized
def test_a_file_gains_a_column_that_it_lacks_when_it_gets_a_value_for_it(evolved):
    older = {"id": pa.array([7], pa.int32()), "tip": [70]}
    lake.write(evolved, {"p=1/older.parquet": older})
    program.run("index", "build", evolved, "--key", "id")
    lake.change("update", evolved, [{"id": 2, "tip": 21, "stars": [3]}, {"id": 7, "tip": 71}])
    widened = {"id": pa.array([1, 2], pa.int32()), "tip": [10, 21], "stars": [None, [3]]}
    checks.assert_sound(evolved / "p=1/old.parquet", pa.table(widened))
    checks.assert_sound(evolved / "p=1/older.parquet", pa.table(older | {"tip": [71]}))
    assert lake.get(evolved, "--where", "id=2") == [{"id": 2, "tip": 21, "stars": [3], "p": 1}]


@sanitized
def test_get_merges_the_columns_of_its_files(evolved, parquet):
    batch = parquet({"id": [2**40, 2]}, "batch.parquet")
    assert lake.get(evolved, "--key", "id", "--from", batch) == [
        {"id": 2, "tip": 20, "stars": None, "p": 1},
        {"id": 2**40, "tip": 30, "stars": [5], "p": 2},
    ]


def test_a_column_that_a_file_lacks_reads_as_valid_nulls(root):
    point = pa.struct([pa.field("x", pa.int8(), nullable=False), ("tags", pa.list_(pa.string()))])
    newer = pa.table(
        {
            "id": [2],
            "flag": [True],
            "text": ["a"],
            "point": pa.array([{"x": 1, "tags": ["b"]}], point),
            "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())),
            "price": pa.array([1], pa.decimal128(30, 2)),
        }
    )
    lake.write(
        root, {"d=2024-01-01/a.parquet": {"id": [1] * 99}, f"d={lake.NULL}/a.parquet": newer}
    )
    table = pa.table(parquet_cow.get(root, pa.table({"id": [1, 2]}), key="id"))
    table.validate(full=True)
    old = dict.fromkeys(newer.column_names) | {"id": 1, "d": datetime.date(2024, 1, 1)}
    assert table.to_pylist() == [old] * 99 + [newer.to_pylist()[0] | {"d": None}]


@sanitized
def test_new_and_moved_rows_go_to_a_file_that_has_their_columns(evolved):
    lake.change("upsert", evolved, [{"id": 3, "p": 1, "stars": [1]}, {"id": 2**40, "p": 1}])
    lake.change("update", evolved, [{"id": 1, "p": 3}])
    assert sorted(cells(evolved, "id", "p", "tip", "stars")) == [
        (1, "3", 10, None),
        (2, "1", 20, None),
        (3, "1", None, [1]),
        (2**40, "1", 30, [5]),
    ]


@sanitized
def test_a_failure_in_one_file_changes_none(days):
    lake.write(days, {"day=2024-01-03/a.parquet": {"id": [9], "tip": pa.array([1], pa.int8())}})
    said = lake.refusal("update", days, [{"id": 1, "tip": 1000}, {"id": 9, "tip": 1000}])
    assert "day=2024-01-03/a.parquet" in said
    assert "line 2" in said


@sanitized
def test_stale_checksums_and_summaries_go_and_other_files_stay(days):
    stale = ["_metadata", "._metadata.crc", "day=2024-01-02/.a.parquet.crc"]
    sound = ["_SUCCESS", "_common_metadata", "notes.txt", "day=2024-01-01/.a.parquet.crc"]
    data = lake.names(days)
    for name in stale + sound:
        (days / name).write_text("beside the data")
    lake.write(days, {"_temporary/0/a.parquet": {"id": [4]}})
    done = program.run("delete", days, "--where", "id=4")
    assert "1 row deleted" in done.stdout
    assert "_metadata" in done.stderr
    assert lake.names(days) == sorted([*data, *sound, "_temporary/0/a.parquet"])


@sanitized
def test_a_directory_named_like_a_summary_stays(days):
    (days / "_metadata").mkdir()
    (days / "_metadata/owner.json").write_text("{}")
    assert "1 row deleted" in program.run("delete", days, "--where", "id=4").stdout
    assert "_metadata/owner.json" in lake.names(days)


@sanitized
@pytest.mark.parametrize("part", ["day=2024-01-02", "day=2024-01-02/a.parquet"])
def test_a_part_that_is_edited_alone_removes_its_tables_summary(days, part):
    (days / "_metadata").write_text("stale")
    program.run("delete", days / part, "--where", "id=4")
    assert all(name.endswith(".parquet") for name in lake.names(days))


@sanitized
@pytest.mark.parametrize("names_itself", [False, True])
def test_an_edit_by_position_removes_the_summary_if_it_changes_the_file(days, names_itself):
    (days / "_metadata").write_text("stale")
    path = days / "day=2024-01-02/a.parquet"
    output = ["--output", days / "day=2024-01-02/./a.parquet"] if names_itself else []
    first, *rest = pq.read_table(path)["id"].to_pylist()
    program.run("update", path, "--rows", 0, "--set", f"id={first}", *output)
    assert (days / "_metadata").exists()
    assert "_metadata" in program.run("delete", path, "--rows", 0, *output).stderr
    assert all(name.endswith(".parquet") for name in lake.names(days))
    assert pq.read_table(path)["id"].to_pylist() == rest


@sanitized
@pytest.mark.parametrize("part", ["", "day=2024-01-02", "day=2024-01-02/a.parquet"])
@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/x", "Hudi"),
    ],
)
def test_the_files_of_a_table_format_are_refused(days, part, log, name):
    (days / log).parent.mkdir()
    (days / log).write_text("{}")
    assert name in lake.refusal("delete", days / part, [{"id": 4}])
    assert name in program.refusal("delete", days / "day=2024-01-02/a.parquet", "--rows", "0")


@sanitized
def test_an_output_is_refused_for_a_directory(days):
    assert "single file" in lake.refusal("delete", days, [{"id": 4}], "--output", days / "out")


def test_the_bytes_are_the_same_on_any_number_of_threads(tmp_path):
    files = {f"p={p}/a.parquet": {"id": range(p * 900, p * 900 + 900)} for p in range(6)}
    events = [{"id": n, "p": n % 9} for n in range(0, 6000, 7)]
    results = []
    for threads in (1, 5):
        root = lake.write(tmp_path / str(threads), files)
        lake.change("upsert", root, events, "--threads", threads)
        results.append(program.snapshot(root))
    assert results[0] == results[1]


def test_staging_hands_back_new_files_and_touches_no_old_one(days, tmp_path):
    (days / "_delta_log").mkdir()
    before = program.snapshot(days)
    listed = parquet_cow.Dataset(days, files=lake.names(days)[:2])
    changes = pa.table({"id": [1, 3, 4], "day": ["2024-01-01", "2024-01-05", "2024-01-05"]})
    changes = changes.append_column("tip", pa.array([0, 0, 0]))
    report = parquet_cow.update(listed, changes, key="id", stage_directory=tmp_path / "staged")

    assert program.snapshot(days) == before
    assert sorted(os.listdir(tmp_path)) == ["staged", "table"]
    assert list(report.unmatched_rows) == [2]
    rewritten, removed, added = report.files
    assert pq.read_table(rewritten.staged_path).to_pydict() == {"id": [1, 2], "tip": [0, 20]}
    assert (removed.path, removed.staged_path) == (f"{days}/day=2024-01-01/b.parquet", None)
    assert os.path.dirname(added.path) == f"{days}/day=2024-01-05"
    assert pq.read_table(added.staged_path).to_pydict() == {"id": [3], "tip": [0]}


def test_a_list_with_no_path_is_only_staged(days, tmp_path):
    listed = parquet_cow.Dataset(None, files=[days / name for name in lake.names(days)])
    with pytest.raises(parquet_cow.Error, match="only by staging"):
        parquet_cow.delete(listed, pa.table({"id": [1]}), key="id")
    report = parquet_cow.delete(listed, pa.table({"id": [1]}), key="id", stage_directory=tmp_path)
    assert [pq.read_table(file.staged_path)["id"].to_pylist() for file in report.files] == [
        [2],
        [4],
    ]


def test_a_staging_that_fails_leaves_no_file(days, tmp_path):
    required = pa.schema([pa.field("id", pa.int64()), pa.field("tip", pa.int64(), nullable=False)])
    for name in lake.names(days):
        pq.write_table(pq.ParquetFile(days / name).read().cast(required), days / name)
    changes = pa.table({"id": [2, 9], "day": ["2024-01-02", "2024-01-09"]})
    with pytest.raises(parquet_cow.Error, match="tip"):
        parquet_cow.upsert(days, changes, key="id", stage_directory=tmp_path / "staged")
    assert os.listdir(tmp_path / "staged") == []


def write_with_duckdb(table, root):
    connection = readers.duckdb_connection()
    connection.register("given", table)
    connection.execute(f"COPY given TO '{root}' (FORMAT parquet, PARTITION_BY (p))")


PARTITIONERS = {
    "pyarrow": lambda table, root: pq.write_to_dataset(table, root, ["p"]),
    "polars": lambda table, root: pl.from_arrow(table).write_parquet(root, partition_by="p"),
    "duckdb": write_with_duckdb,
}


@sanitized
@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("write", PARTITIONERS.values(), ids=PARTITIONERS)
def test_timestamp_partitions_are_spelled_as_their_writer_does(root, parquet, write, zone):
    moments = pa.array([10**15, 16 * 10**14, 17 * 10**14 + 123456], pa.timestamp("us", zone))
    table = pa.table({"id": [1, 2, 3], "p": moments, "n": [0, 0, 0]})
    write(table.slice(0, 2), root)
    write(table, whole := root.with_name("whole"))
    batch = parquet(table.set_column(2, "n", [[1, 1, 1]]), "batch.parquet")
    report = program.report("upsert", root, "--key", "id,p", "--from", batch)
    assert (report["rows_updated"], report["rows_inserted"]) == (2, 1)
    assert partitions(root) == partitions(whole)


def partitions(root):
    return sorted(unquote(name) for name in os.listdir(root))


@sanitized
@pytest.mark.parametrize(
    ("texts", "found", "doubtful"),
    [
        (["1.0", "0.1"], pa.array([0.1], pa.float32()), pa.array([2.5])),
        (["1.0", "1", "-0"], pa.array([0.0]), pa.array([1.0])),
        (
            ["1970-01-01 00:00:01"],
            pa.array([1000], pa.timestamp("ms")),
            pa.array([1000], pa.timestamp("ms", "UTC")),
        ),
    ],
)
def test_a_partition_is_found_by_its_value_unless_in_doubt(root, parquet, texts, found, doubtful):
    lake.write(root, {f"p={text}/a.parquet": {"n": [0]} for text in texts})
    command = ["update", root, "--key", "p", "--from"]
    assert "as text" in program.refusal(*command, parquet({"p": doubtful, "n": [1]}, "a.parquet"))
    program.run(*command, parquet({"p": found, "n": [1]}, "b.parquet"))
    assert [row["p"] for row in lake.rows(root) if row["n"]] == texts[-1:]

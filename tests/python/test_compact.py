"""Which files of a directory become one, and what of them is copied."""

import json
from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import checks, program, readers

import parquet_cow

HEALTHY = 50_000


def numbers(first, count):
    ids = pa.array(range(first + count - 1, first - 1, -1), pa.int64())
    return pa.table({"id": ids, "text": ids.cast(pa.string())})


def write(folder, tables, **options):
    folder.mkdir(exist_ok=True)
    for table in tables:
        pq.write_table(table, folder / f"{len([*folder.iterdir()]):03}.parquet", **options)
    return folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def chunks(path):
    data, footer = path.read_bytes(), pq.read_metadata(path)
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for chunk in map(group.column, range(footer.num_columns)):
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            yield data[start : start + chunk.total_compressed_size], chunk.statistics.max


def group_rows(path):
    footer = pq.read_metadata(path)
    return [footer.row_group(n).num_rows for n in range(footer.num_row_groups)]


def test_healthy_row_groups_are_copied_with_their_indexes_and_filters(tmp_path):
    tables = [numbers(n * HEALTHY, HEALTHY) for n in range(3)]
    blooms = {"text": {"ndv": HEALTHY, "fpp": 0.001}}
    folder = write(tmp_path / "t", tables, write_page_index=True, bloom_filter_options=blooms)
    before = [chunk for path in sorted(folder.iterdir()) for chunk in chunks(path)]
    report = parquet_cow.compact(folder)
    (merged,) = folder.iterdir()
    assert (report.pages_rewritten, report.files[0].edit.pages_decoded) == (0, 0)
    assert [*chunks(merged)] == before
    checks.assert_sound(merged, pa.concat_tables(tables))
    assert pq.read_metadata(merged).row_group(2).column(0).has_column_index
    assert checks.bloom_excludes(merged, "text", "123456x")
    assert not checks.bloom_excludes(merged, "text", "123456")


def test_small_row_groups_join_the_one_before_them_and_rows_keep_their_order(tmp_path):
    sizes = [3, 0, 4, HEALTHY, 5, 6, HEALTHY]
    tables = [numbers(n * HEALTHY, size) for n, size in enumerate(sizes)]
    parquet_cow.compact(folder := write(tmp_path / "t", tables))
    assert names(folder) == ["000.parquet"]
    assert group_rows(folder / "000.parquet") == [7, HEALTHY + 11, HEALTHY]
    checks.assert_sound(folder / "000.parquet", pa.concat_tables(tables))
    assert parquet_cow.compact(folder).files == ()


def test_a_lone_file_of_tiny_row_groups_gets_healthy_ones(tmp_path):
    table = pa.table({"id": pa.repeat(1, 2**20 + 5)})
    parquet_cow.compact(folder := write(tmp_path / "t", [table], row_group_size=10_000))
    assert group_rows(folder / "000.parquet") == [2**20, 5]
    assert pq.read_table(folder) == table


def test_the_target_size_limits_what_is_merged(tmp_path):
    folder = write(tmp_path / "t", [numbers(100_000, 1000)] * 7)
    size = (folder / "000.parquet").stat().st_size
    program.run("compact", folder, "--target-size", 3 * size)
    assert [pq.read_metadata(folder / name).num_rows for name in names(folder)] == [
        3000,
        3000,
        1000,
    ]
    assert "64M or 1G" in program.run("compact", folder, "--target-size=1X", status=2).stderr


def test_chunks_of_another_make_are_encoded_again(tmp_path):
    folder = write(tmp_path / "t", [numbers(0, 3 * HEALTHY)], compression="zstd")
    other = numbers(3 * HEALTHY, HEALTHY)
    write(folder, [other], compression="gzip", write_page_index=True)
    parquet_cow.compact(folder)
    footer = pq.read_metadata(folder / "000.parquet")
    assert (footer.num_row_groups, footer.row_group(0).column(0).compression) == (1, "ZSTD")
    checks.assert_sound(folder / "000.parquet", pa.concat_tables([numbers(0, 3 * HEALTHY), other]))


@pytest.mark.parametrize("difference", ["type", "field id", "entry", "readers", "folder"])
def test_files_that_mean_something_else_stay_apart(tmp_path, difference):
    table = other = numbers(0, 3)
    if difference == "type":
        other = table.set_column(0, "id", table["id"].cast(pa.uint64()))
    elif difference == "field id":
        other = table.set_column(
            0, table.field(0).with_metadata({"PARQUET:field_id": "1"}), [[1] * 3]
        )
    elif difference == "entry":
        other = table.replace_schema_metadata({"unit": "miles"})
    folder = write(tmp_path / "t", [table, table])
    write(folder / "below" if difference == "folder" else folder, [other])
    if difference == "readers":
        (folder / "002.parquet").chmod(0o600)
    assert [file.path[-11:] for file in parquet_cow.compact(folder).files] == [
        "000.parquet",
        "001.parquet",
    ]


def test_early_days_stay_in_their_calendar(tmp_path):
    days = pa.table({"day": [date(1000, 1, 1)]})
    legacy = days.replace_schema_metadata({"org.apache.spark.version": "2.4.8"})
    parquet_cow.compact(folder := write(tmp_path / "t", [legacy, days, legacy, days]))
    assert [group_rows(folder / name) for name in names(folder)] == [[1, 1], [2]]
    assert pq.read_schema(folder / "000.parquet").metadata == legacy.schema.metadata


def test_pandas_gets_its_frames_back_and_a_named_range_keeps_its_file(tmp_path):
    kind = pd.CategoricalDtype(["z", "unused", "a"], ordered=True)
    frames = [pd.DataFrame({"c": pd.Series(["a", "z"] * n, dtype=kind)}) for n in (1, 60, 7000)]
    named = [frame.rename_axis("number") for frame in frames[:2]]
    folder = write(tmp_path / "t", map(pa.Table.from_pandas, [*frames, *named]))
    parquet_cow.compact(folder)
    assert names(folder) == ["000.parquet", "003.parquet", "004.parquet"]
    merged = pd.read_parquet(folder / "000.parquet")
    pd.testing.assert_frame_equal(merged, pd.concat(frames, ignore_index=True))


def test_a_bounding_box_does_not_outlive_its_file(tmp_path):
    def points(box):
        geo = {"primary_column": "g", "columns": {"g": {"encoding": "WKB", "bbox": box}}}
        return pa.table({"g": pa.nulls(1, pa.binary())}, metadata={"geo": json.dumps(geo)})

    parquet_cow.compact(folder := write(tmp_path / "t", [points([0] * 4), points([10] * 4)]))
    merged = readers.read_pyarrow(folder / "000.parquet")
    assert len(merged) == 2
    assert json.loads(merged.schema.metadata[b"geo"])["columns"] == {"g": {"encoding": "WKB"}}


def test_the_index_reads_no_key_again(tmp_path):
    folder = write(tmp_path / "t", [numbers(n * 10, 10) for n in range(3)])
    parquet_cow.build_index(folder, key="id")
    runs = {path.name for path in tmp_path.rglob("*.run")}
    parquet_cow.compact(folder)
    assert {path.name for path in tmp_path.rglob("*.run")} == runs
    found = parquet_cow.index_lookup(folder, pa.table({"id": [0, 19, 25]}), key="id")
    assert [place.row for place in found] == [9, 10, 24]


def test_more_files_than_descriptors_are_merged(tmp_path):
    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    folder = write(tmp_path / "t", [numbers(n, 1) for n in range(150)])
    program.run("compact", folder, "--threads", 2, preexec_fn=limit)
    assert group_rows(folder / "000.parquet") == [150]


def test_the_splits_of_a_folder_stay_apart(tmp_path):
    splits = [
        ["train-00000-of-00002", "train-00001-of-00002", "train-pcow-00000"],
        ["extra-00000-of-00001", "extra-pcow-00000"],
        ["en_test.0", "en_test_1"],
        ["test_gen-0"],
        ["contest", "part-00000-of-00001", "part-pcow-00000"],
    ]
    (folder := tmp_path / "t").mkdir()
    for split in splits:
        for name in split:
            pq.write_table(pa.table({"name": [name]}), folder / f"{name}.parquet")
    parquet_cow.compact(folder)
    found = {path.stem: pq.read_table(path)["name"].to_pylist() for path in folder.iterdir()}
    assert found == {split[0]: split for split in splits}

"""Changes to the columns of a directory whose files differ, and of a single file."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program, traces

import parquet_cow


def write(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(rows), path, **options)


def test_files_that_differ_end_with_one_schema_and_their_own_values(tmp_path):
    root = tmp_path / "t"
    items = [[{"a": 1}, None], [], None]
    write(root / "0.parquet", {"id": [1, 2, 3], "items": items, "note": [None] * 3})
    write(root / "1.parquet", {"id": [4], "items": [[{"a": 2, "b": "x"}]], "note": ["n"], "v": [5]})
    pq.write_metadata(pq.read_schema(root / "0.parquet"), root / "_common_metadata")
    program.run("update", root, "--add-columns", "--where", "id=4", "--set", "score=0.5")
    assert not (root / "_common_metadata").exists()
    assert pl.read_parquet(root).rows() == [
        (1, [{"a": 1, "b": None}, None], None, None, None),
        (2, [], None, None, None),
        (3, None, None, None, None),
        (4, [{"a": 2, "b": "x"}], "n", 5, 0.5),
    ]


def test_a_row_that_moves_into_a_file_whose_struct_gains_a_field_keeps_its_cells(tmp_path):
    root, batch = tmp_path / "t", tmp_path / "batch.jsonl"
    write(root / "p=a/0.parquet", {"id": [1, 2], "user": [{"name": "ann"}] * 2, "z": [7, 8]})
    write(root / "p=c/0.parquet", {"id": [3], "user": [{"name": "cy", "age": 3}], "z": [9]})
    batch.write_text('{"id": 1, "p": "b"}\n{"id": 2, "p": "b", "user": {"age": 5}}\n')
    program.run("update", root, "--key", "id", "--from", batch)
    assert pq.read_table(root / "p=b").to_pylist() == [
        {"id": 1, "user": {"name": "ann", "age": None}, "z": 7},
        {"id": 2, "user": {"name": "ann", "age": 5}, "z": 8},
    ]


def test_a_drop_leaves_alone_the_files_that_lack_the_column(tmp_path):
    write(tmp_path / "t/0.parquet", {"id": [1], "x": [1]})
    write(tmp_path / "t/1.parquet", {"id": [2], "x": [2], "X": [3]})
    assert parquet_cow.drop_columns(tmp_path / "t", "X").files_rewritten == 1
    assert pl.read_parquet(tmp_path / "t").rows() == [(1, 1), (2, 2)]


def test_a_partition_column_that_one_file_stores_is_not_given_to_the_others(tmp_path):
    write(tmp_path / "t/p=a/0.parquet", {"id": [1]})
    write(tmp_path / "t/p=b/0.parquet", {"id": [2], "p": ["b"]})
    parquet_cow.add_columns(tmp_path / "t", pa.schema({"n": pa.int8()}))
    assert pq.read_schema(tmp_path / "t/p=a/0.parquet").names == ["id", "n"]


def test_nothing_is_left_of_a_dropped_column_and_other_arrow_types_stay(tmp_path):
    secret, zoned = "qx7z-secret", pa.timestamp("us", "Europe/Oslo")
    user = pa.array([{"email": secret, "at": 1}], pa.struct({"email": pa.string(), "at": zoned}))
    frame = pl.DataFrame({"id": [1], "kind": pl.Series([secret], dtype=pl.Enum([secret]))})
    (tmp_path / "t").mkdir()
    frame.with_columns(user=pl.from_arrow(user)).write_parquet(tmp_path / "t/0.parquet")
    assert traces.found(tmp_path / "t", [secret.encode()])
    program.run("columns", "drop", tmp_path / "t", "kind,user.email")
    assert not traces.found(tmp_path / "t", [secret.encode()])
    schema = pq.read_schema(tmp_path / "t/0.parquet")
    assert schema == pa.schema({"id": pa.int64(), "user": pa.struct({"at": zoned})})
    assert secret.encode() not in schema.serialize().to_pybytes()


def test_a_backfill_decodes_only_the_key_and_encodes_only_the_new_column(tmp_path):
    ids = range(3000)
    write(
        source := tmp_path / "t.parquet", {"id": ids, "text": [*map(str, ids)]}, row_group_size=1000
    )
    batch = pa.table({"id": ids[::-1], "score": [n / 2 for n in ids[::-1]]})
    output, before = tmp_path / "out.parquet", source.read_bytes()
    (file,) = parquet_cow.update(source, batch, key="id", add_columns=True, output=output).files
    assert {chunk.column for chunk in file.edit.chunks} == {2}
    assert pq.read_table(output)["score"].to_pylist() == [n / 2 for n in ids]
    assert source.read_bytes() == before


def test_a_value_that_no_new_field_can_take_is_refused(tmp_path):
    shredded = [{"metadata": b"\1\0\0", "value": b"\0", "typed_value": 1}]
    write(path := tmp_path / "t.parquet", {"id": [1], "v": shredded})
    for batch, words in [
        ({"v.n": [1]}, "cannot gain a field"),
        ({"v": [{"n": 1}]}, 'no field "n"'),
    ]:
        with pytest.raises(parquet_cow.Error, match=words):
            parquet_cow.update(path, pa.table({"id": [1], **batch}), key="id", add_columns=True)


def test_wrong_usage_is_told(tmp_path):
    for words, advice in [
        (["columns", "add", tmp_path], "name a column"),
        (["columns", "add", tmp_path, "n"], 'has no "="'),
        (["columns", "add", tmp_path, "n=list<number>"], '"list<number>" is not a type'),
        (["update", tmp_path, "--rows", "0", "--set", "n=1", "--add-columns"], "does not go with"),
    ]:
        assert advice in program.run(*words, status=2).stderr


def test_renamed_fields_keep_their_arrow_types(tmp_path):
    def table(outer, first, second):
        fields = [(first, pa.timestamp("us", "Asia/Tokyo")), (second, pa.duration("s"))]
        kind = pa.struct([("n", pa.large_string()), (outer, pa.struct(fields))])
        return pa.table({"id": [1], "user": pa.array([("x", (1, 2))], kind)})

    write(path := tmp_path / "t.parquet", table("seen", "a", "b"))
    parquet_cow.rename_columns(path, {"user.seen.a": "b", "user.seen.b": "a"})
    assert pq.read_table(path) == table("seen", "b", "a")
    parquet_cow.rename_columns(path, {"user.seen": "met"})
    assert pq.read_table(path) == table("met", "b", "a")


def test_a_new_column_is_compressed_at_the_stated_level(tmp_path):
    users = [{"n": 1} if n * n % 7 < 2 else None for n in range(20_000)]
    write(path := tmp_path / "t.parquet", {"user": users}, compression="gzip")
    # Byte 8 of a gzip header is 4 for the fastest level, and 2 for the best.
    for level, mark in [(1, 4), (9, 2)]:
        words = ["user.age=int32", "--compression-level", level, "--output", tmp_path / "out"]
        program.run("columns", "add", path, *words)
        chunk = pq.read_metadata(tmp_path / "out").row_group(0).column(1)
        data = (tmp_path / "out").read_bytes()
        assert data[data.index(b"\x1f\x8b\x08", chunk.data_page_offset) + 8] == mark


def test_an_interval_is_refused_by_name(tmp_path):
    write(path := tmp_path / "t.parquet", {"id": [1]})
    with pytest.raises(parquet_cow.UnsupportedError, match="an interval"):
        parquet_cow.add_columns(path, pa.schema({"wait": pa.month_day_nano_interval()}))


def test_names_among_many_match_in_any_order_and_case(tmp_path):
    fields = {f"größe_{n}": n for n in range(100)}
    write(path := tmp_path / "t.parquet", {"id": [1], "s": [dict.fromkeys(fields, 0)]})
    given = {name.replace("ö", "Ö") if n % 2 else name: n for name, n in reversed(fields.items())}
    batch = {"id": [1], "s": [given]} | {name: [n] for name, n in fields.items()}
    with pytest.raises(parquet_cow.InvalidArgumentError, match="differ only in case"):
        parquet_cow.update(path, pa.table(batch | {"GRÖßE_7": [0]}), key="id", add_columns=True)
    parquet_cow.update(path, pa.table(batch), key="id", add_columns=True)
    assert pq.read_table(path).to_pylist() == [{"id": 1, "s": fields} | fields]
    with pytest.raises(parquet_cow.InvalidArgumentError, match="already"):
        parquet_cow.File(path).edit().rename_columns({"größe_3": "größe_99"})

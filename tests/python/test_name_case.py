"""Columns that files spell in different cases are one column, as they are to DuckDB."""

import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program

pytestmark = pytest.mark.sanitized


def write(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


@pytest.fixture(params=["scanned", "indexed"])
def folder(request, tmp_path):
    folder = tmp_path / "table"
    write(folder / "a.parquet", {"Email": ["a", "b"], "N": [1, 2], "User": [{"Tel": "1"}] * 2})
    write(folder / "b.parquet", {"email": ["c", "d"], "n": [3, 4], "user": [{"tel": "2"}] * 2})
    if request.param == "indexed":
        program.run("index", "build", folder, "--key", "email")
    return folder


def rows(folder):
    source = f"read_parquet('{folder}/*.parquet', union_by_name = true)"
    return duckdb.sql(f'select email, n, "user".tel from {source} order by all').fetchall()


def change(command, folder, text, *options, key="email"):
    return program.run(command, folder, "--key", key, "--from", "-", *options, input=text.encode())


@pytest.mark.parametrize("key", ["email", "EMAIL"])
def test_an_upsert_finds_its_key_under_either_name(folder, key):
    change("upsert", folder, "email,n,user.tel\na,5,x\nc,6,y\ne,7,z\n", key=key)
    assert rows(folder) == [
        ("a", 5, "x"),
        ("b", 2, "1"),
        ("c", 6, "y"),
        ("d", 4, "2"),
        ("e", 7, "z"),
    ]
    assert {len(pq.read_schema(path)) for path in folder.glob("*.parquet")} == {3}


def test_an_update_sets_the_fields_of_a_struct(folder):
    change("update", folder, "".join(f'{{"email": "{e}", "user": {{"tel": "x"}}}}' for e in "ac"))
    assert [tel for _, _, tel in rows(folder)] == ["x", "1", "x", "2"]


@pytest.mark.parametrize("command", ["delete", "forget"])
def test_rows_go_from_both_files(folder, command):
    change(command, folder, "email\na\nc\n")
    assert rows(folder) == [("b", 2, "1"), ("d", 4, "2")]


def test_a_redaction_reaches_both_files(folder):
    change("forget", folder, "email\na\nc\n", "--redact", "n,user.tel")
    assert rows(folder) == [("a", None, None), ("b", 2, "1"), ("c", None, None), ("d", 4, "2")]


def test_get_shows_one_column(folder):
    assert list(map(json.loads, change("get", folder, "email\na\nc\n").stdout.splitlines())) == [
        {"Email": "a", "N": 1, "User": {"Tel": "1"}},
        {"Email": "c", "N": 3, "User": {"Tel": "2"}},
    ]


def test_partitions_and_letters_beyond_ascii(tmp_path):
    write(tmp_path / "t/Région=eu/a.parquet", {"Été": [1, 2]})
    write(tmp_path / "t/RÉGION=us/a.parquet", {"été": [1, 2]})
    change("forget", tmp_path / "t", "région,ÉTÉ\neu,1\nus,2\n", key="région,été")
    left = [pq.ParquetFile(path).read()[0].to_pylist() for path in sorted(tmp_path.glob("t/*/a*"))]
    assert left == [[1], [2]]


def test_two_columns_of_one_file_stay_two(tmp_path):
    path = tmp_path / "a.parquet"
    write(path, {"id": [1, 2], "ID": [2, 1]})
    assert json.loads(change("get", path, "ID\n1\n", key="ID").stdout) == {"id": 2, "ID": 1}
    assert "could mean" in program.refusal("delete", path, "--where", "Id=1")
    program.refusal("delete", path, "--key", "id", "--from", "-", input=b"ID\n1\n")
    program.run("update", path, "--where", "id=1", "--set", "ID=9")
    assert pq.read_table(path).to_pydict() == {"id": [1, 2], "ID": [9, 1]}


@pytest.mark.parametrize("header", ["seq", "SEQ", "Seq"])
def test_an_order_in_another_case_has_the_type_of_its_column(tmp_path, header):
    path = tmp_path / "a.parquet"
    write(path, {"id": [1, 2], "seq": ["005", "005"]})
    change("upsert", path, f"id,{header}\n1,004\n2,007\n", "--order-by", "SEQ", key="id")
    assert pq.read_table(path)["seq"].to_pylist() == ["005", "007"]

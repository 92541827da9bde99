"""Text in a partition column stays the text that it is, whatever the other partitions look like."""

import datetime
import decimal

import pytest
from support import lake, program

pytestmark = pytest.mark.sanitized


def partitions(tmp_path, *names):
    files = {f"p={name}/a.parquet": {"id": [number]} for number, name in enumerate(names)}
    return lake.write(tmp_path / "t", files)


def places(root):
    return {row["id"]: row["p"] for row in lake.rows(root)}


def test_inserted_and_moved_rows_keep_their_zeros(tmp_path):
    root = partitions(tmp_path, "10001", "7")
    lake.change("upsert", root, [{"id": 1, "p": "007"}, {"id": 2, "p": "02134"}])
    assert places(root) == {0: "10001", 1: "007", 2: "02134"}


@pytest.mark.parametrize("names", [("7",), ("7", "007")])
@pytest.mark.parametrize("verb", ["delete", "forget"])
def test_zeros_tell_keys_apart(tmp_path, names, verb):
    root = partitions(tmp_path, *names)
    assert [row["id"] for row in lake.get(root, "--where", "p=007")] == [1] * ("007" in names)
    program.run(verb, root, "--where", "p=007", status=None)
    assert places(root) == {0: "7"}


@pytest.mark.parametrize("text", ["+1", "1.0", "1e0", "-01", "one"])
def test_other_text_is_not_taken_for_an_integer(tmp_path, text):
    root = partitions(tmp_path, "1", "2")
    assert "plain digits" in lake.refusal("upsert", root, [{"id": 5, "p": text}])
    assert "plain digits" in program.refusal("delete", root, "--where", f"p={text}")


def test_text_does_not_gain_the_zeros_of_a_code(tmp_path):
    root = partitions(tmp_path, "007", "100")
    assert "ambiguous" in program.refusal("delete", root, "--where", "p=7")
    assert places(root) == {0: "007", 1: "100"}


@pytest.mark.parametrize(
    ("names", "value", "name"),
    [
        (("01", "12"), 3, "03"),
        (("10", "12"), "03", "03"),
        (("007", "100"), 7, "007"),
        (("007", "7"), 7, "7"),
        (("1", "2"), 2.0, "2"),
        (("False", "True"), True, "True"),
    ],
)
def test_a_typed_value_goes_where_the_paths_put_it(tmp_path, parquet, names, value, name):
    root = partitions(tmp_path, *names)
    program.run("upsert", root, "--key", "id", "--from", parquet({"id": [9], "p": [value]}))
    assert places(root)[9] == name


def test_only_text_with_no_type_gains_the_zero_of_a_month(tmp_path, parquet):
    root = partitions(tmp_path, "06", "12")
    typed = parquet({"p": ["6"]})
    assert "ambiguous" in program.refusal("delete", root, "--key", "p", "--from", typed)
    program.run("upsert", root, "--key", "id", "--from", "-", input=b"id,p\n5,6\n")
    assert places(root) == {0: "06", 1: "12", 5: "06"}


@pytest.mark.parametrize(
    ("name", "earlier", "later"),
    [
        ("09", 8, 10),
        ("9.5", 9.25, 10.0),
        ("-1", decimal.Decimal("-1.50"), decimal.Decimal("-0.50")),
        ("2024-01-09", datetime.date(2024, 1, 8), datetime.date(2024, 1, 10)),
    ],
)
def test_a_partitions_name_is_compared_by_value(tmp_path, parquet, name, earlier, later):
    root = lake.write(tmp_path / "t", {f"at={name}/a.parquet": {"id": [1, 2]}})
    batch = parquet({"id": [1, 2], "at": [earlier, later]})
    program.run("delete", root, "--key", "id", "--from", batch, "--order-by", "at")
    assert lake.rows(root) == [{"at": name, "id": 1}]

"""Near matches that a file's encoding, a path or the text of a request could hide."""

import json
import os
import random
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program

pytestmark = pytest.mark.sanitized

ANN, MARK = "ann.qx7z@example.org", "qx7z"
OTHERS = [f"rider{n}@example.org" for n in range(20)]
PLAIN = {"use_dictionary": False}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "table"


def write(path, columns, metadata=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns, metadata=metadata), path, **options)


def request(folder, subjects):
    path = folder.parent / "request.jsonl"
    path.write_text("".join(json.dumps(subject) + "\n" for subject in subjects))
    return ["--key", ",".join(subjects[0]), "--from", path]


def remaining(folder, *subjects, options=()):
    """The places that stay, with their lines. The dry run, the receipt and the audit agree."""
    asked = request(folder, subjects or [{"email": ANN}])
    receipt = folder.parent / "receipt.json"

    def ask(field, failure, *command):
        done = program.run(command[0], folder, *command[1:], *asked, "--json", status=None)
        assert MARK not in (done.stdout + done.stderr).lower()
        traces = json.loads(done.stdout)[field]
        assert done.returncode == (failure if traces else 0)
        return {(trace["place"], *trace["lines"]) for trace in traces}

    foreseen = ask("remaining", 3, "forget", "--dry-run", *options)
    left = ask("remaining", 3, "forget", "--receipt", receipt, *options)
    assert foreseen == left
    assert json.loads(receipt.read_text())["complete"] == (not left)
    assert MARK not in receipt.read_text().lower()
    assert options or ask("traces", 1, "verify", "--absent") == left
    return left


def test_bytes_are_near_only_if_they_are_text(folder):
    write(folder / "a.parquet", {"id": [b"\1a", b"\1A", b"b"]})
    assert remaining(folder, {"id": "\1a"}) == set()
    assert remaining(folder, {"id": "B"}) == {("near_match", 1)}


def test_a_partition_that_is_near_is_masked(folder):
    write(folder / f"email={ANN.upper()}/a.parquet", {"n": [1]})
    write(folder / "email=bo/a.parquet", {"n": [2]})
    assert remaining(folder) == {("near_match", 1), ("path", 1)}
    assert ("near_match", 1) in remaining(folder, {"email": "BO", "n": 2})


def test_an_unused_entry_that_is_near(folder):
    emails = pa.DictionaryArray.from_arrays([0, 0], ["bo", ANN.upper()])
    write(folder / "a.parquet", {"email": emails})
    assert remaining(folder) == {("near_match", 1)}


@pytest.mark.parametrize(
    ("start", "cell"),
    [("", ANN), ("See ", f"See {ANN}"), ("B@", ANN.upper()), ("1", f"2024 {ANN} left")],
)
def test_a_large_chunk_is_searched_whatever_its_bounds(folder, start, cell):
    notes = [cell, *(f"{start}{n:060}" for n in range(20_000))]
    rows = {"email": ["bo"] * len(notes), "note": notes}
    write(folder / "a.parquet", rows, compression="none", **PLAIN)
    assert remaining(folder) == {("other_column", 1)}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY"])
def test_a_key_is_found_wherever_it_lies_in_a_snappy_page(folder, version, encoding):
    """Each page has one subject, among short and long literals and matches."""
    rng, notes = random.Random(0), []
    subjects = [f"user{n}.qx7z@example.org" for n in range(60)]
    for subject in subjects:
        page = [rng.randbytes(rng.choice([4, 8, 9, 40, 400])).hex() * 2 for _ in range(50)]
        page[rng.randrange(50)] += f" {subject} {rng.randbytes(rng.randrange(90)).hex()}"
        notes += page
    options = {"data_page_version": version, "column_encoding": {"note": encoding}}
    rows = {"email": ["bo"] * len(notes), "note": notes}
    write(folder / "a.parquet", rows, max_rows_per_page=50, **options, **PLAIN)
    found = remaining(folder, *({"email": subject} for subject in subjects))
    assert found == {("other_column", *range(1, 61))}


def test_a_damaged_column_of_text_is_unchecked_and_stops_nothing(folder):
    write(folder / "a.parquet", {"email": [ANN, "cy"]})
    path = folder / "b.parquet"
    write(path, {"email": ["bo"], "note": ["intact"]}, write_page_checksum=True, **PLAIN)
    path.write_bytes(path.read_bytes().replace(b"intact", b"broken"))
    assert remaining(folder) == {("unchecked",)}
    assert pq.read_table(folder / "a.parquet")["email"].to_pylist() == ["cy"]


@pytest.mark.parametrize("name", ["userId", "User ID"])
def test_a_number_under_another_spelling_of_the_keys_name(folder, name):
    write(folder / "a.parquet", {"user_id": [77, 2]})
    write(folder / "b.parquet", {name: [77, 3], "user_idx": [77, 77]})
    assert remaining(folder, {"user_id": 77}) == {("other_column", 1)}


def test_a_uuid_in_another_column(folder):
    ids = [uuid.UUID(int=n << 100 | 0xABC) for n in (1, 2)]
    column = pa.array([one.bytes for one in ids], pa.uuid())
    for other in (column.take([1, 0]), ["", f"see {str(ids[0]).upper()}"]):
        write(folder / "a.parquet", {"id": column, "parent": other})
        assert remaining(folder, {"id": str(ids[0])}) == {("other_column", 1)}


def test_a_hidden_file_has_the_partition_of_its_path(folder):
    for name in ("day=1", "day=2", "_temporary/0/day=1"):
        write(folder / name / "a.parquet", {"id": [4, 5, 6]}, **PLAIN)
    assert remaining(folder, {"day": 2, "id": 5}) == set()
    assert remaining(folder, {"day": 1, "id": 5}) == {("rows", 1)}
    (folder / "_temporary/0/day=1/a.parquet").rename(folder / "_temporary/a.parquet")
    assert remaining(folder, {"day": 1, "id": 5}) == {("unchecked",)}


def test_an_extended_attribute_that_the_new_file_keeps(folder):
    write(folder / "a.parquet", {"email": [ANN, "bo"]})
    try:
        os.setxattr(folder / "a.parquet", "user.first", ANN.encode())
    except OSError:
        pytest.skip("this file system has no extended attributes")
    assert remaining(folder) == {("label", 1)}


def test_names_of_links_and_of_orphaned_checksums_count(folder):
    write(folder / "a.parquet", {"email": OTHERS})
    (folder / f".{ANN}.parquet.crc").write_bytes(b"crc")
    assert remaining(folder) == {("path", 1)}
    (folder / f".{ANN}.parquet.crc").unlink()
    (folder / f"_{ANN}").symlink_to("nowhere")
    assert remaining(folder) == {("path", 1)}


@pytest.mark.parametrize(
    ("key", "text", "line"),
    [
        ("id", "7\nid\n8\n", 1),
        ("email", f"\n{ANN}\nemail\nbo\n", 2),
        ("email", f"# also {ANN}\nid,email\n8,bo\n", 1),
        ("email", f"email\n{ANN}\nid,email\n8,bo\n", 1),
        ("email", f"email,ticket\nbo,T1\nTicket,Email\nT2,{ANN}\n", 3),
        ("email", f'email\n"bo\n{ANN}"\n', 2),
        ("email", f'{{"email": "bo"}}\n// {ANN}\n', 2),
        ("email", f'```{{"email": "{ANN}"}}\n{{"email": "bo"}}\n```', None),
        ("email", f"{ANN}\nbo\n", None),
    ],
)
def test_no_line_of_a_request_is_passed_over(folder, key, text, line):
    write(folder / "a.parquet", {"id": [7, 8], "email": [ANN, "bo"]})
    before = program.snapshot(folder)
    for command in (["forget"], ["verify", "--absent"]):
        said = program.refusal(*command, folder, "--key", key, "--from", "-", input=text.encode())
        assert MARK not in said
        assert line is None or f"line {line}" in said
    assert program.snapshot(folder) == before


def test_a_request_may_name_its_separator_as_for_excel(folder):
    write(folder / "a.parquet", {"email": [ANN, "bo"]})
    request = f"sep=;\r\nemail;ticket\r\n{ANN};7\r\n".encode()
    program.run("forget", folder, "--key", "email", "--from", "-", input=request)
    assert pq.read_table(folder)["email"].to_pylist() == ["bo"]


def test_a_title_that_cannot_be_a_row_is_skipped(folder):
    write(folder / "a.parquet", {"id": [7, 8, 9], "tip": [0, 0, 0]})
    asked = [folder, "--key", "id", "--from", "-"]
    program.run("forget", *asked, input=b"To erase\n\nid\n7\n")
    program.run("update", *asked, input=b"Tips of 2024,\nid,tip\n8,1\n")
    assert "line 1" in program.refusal("update", *asked, input=b"9,2\nid,tip\n8,2\n")
    assert "line 1" in program.refusal("delete", *asked, input=b"8\nid\n9\n")
    assert pq.read_table(folder).to_pydict() == {"id": [8, 9], "tip": [1, 0]}

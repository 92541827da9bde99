"""`pcow forget` and `pcow verify --absent`: each hiding place, the receipt, and discretion."""

import datetime
import decimal
import hashlib
import json
import os
import shutil
import uuid
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import checks, program, readers, traces
from support.layout import Layout

pytestmark = pytest.mark.sanitized

ALICE, MARK = "alice.QX7Z@example.org", b"QX7Z"
WHERE = ["--where", f"email={ALICE}"]
OTHERS = [f"rider{n}@example.org" for n in range(20)]
GOLDEN = Path(__file__).resolve().parents[1] / "golden" / "receipt-1.json"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "table").mkdir()
    return tmp_path / "table"


def write(path, columns, metadata=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns, metadata=metadata), path, **options)
    return path


def places(found):
    return {trace["place"] for trace in found}


def audit(path, *subjects):
    done = program.run("verify", path, "--absent", *(subjects or WHERE), "--json", status=None)
    report = json.loads(done.stdout)
    assert done.returncode == (1 if report["traces"] else 0)
    assert MARK.decode() not in done.stdout + done.stderr
    return report["traces"]


def forget(path, *options, status=0):
    subjects = [] if {"--where", "--from"} & set(options) else WHERE
    done = program.run("forget", path, *subjects, *options, "--json", status=status)
    assert MARK.decode() not in done.stdout + done.stderr
    return json.loads(done.stdout)


def assert_cleans(path, expected_places):
    """The audit names the places, forget cleans just those, and no row changes."""
    rows = pq.read_table(path).to_pylist()
    assert places(audit(path)) == expected_places
    report = forget(path)
    assert places(report["cleaned"]) == expected_places
    assert (report["rows_deleted"], report["files_rewritten"]) == (0, 1)
    assert audit(path) == []
    assert not traces.found(path, [MARK])
    assert pq.read_table(path).to_pylist() == rows
    checks.assert_truthful(path)


def categories(rows, entries):
    indices = pa.array([entries.index(row) for row in rows], pa.int32())
    return pa.DictionaryArray.from_arrays(indices, entries)


def test_the_audit_says_where_each_subject_survives(folder):
    options = {"write_page_index": True, "bloom_filter_options": {"email": {"ndv": 100}}}
    write(folder / "a.parquet", {"email": [*OTHERS, ALICE]}, row_group_size=15, **options)
    batch = folder.parent / "subjects.csv"
    batch.write_text(f"email\nnobody@example.org\n\n{ALICE}\n")
    found = audit(folder, "--key", "email", "--from", batch)
    assert [(t["place"], t["detail"]) for t in found] == [
        ("rows", None),
        ("dictionary", None),
        ("bounds", "footer"),
        ("bounds", "column index"),
        ("bloom_filter", None),
    ]
    assert {(t["row_group"], t["column"], *t["lines"]) for t in found} == {(1, "email", 4)}


def test_a_category_that_pandas_filtered_out_is_removed(folder):
    frame = pd.DataFrame({"email": pd.Categorical([*OTHERS, ALICE])})
    frame[frame.email != ALICE].to_parquet(path := folder / "a.parquet", row_group_size=7)
    assert ALICE in pd.read_parquet(path).email.cat.categories
    assert_cleans(path, {"dictionary"})
    assert ALICE not in pd.read_parquet(path).email.cat.categories


def test_an_enum_loses_its_member_in_every_file(folder):
    kind = pl.Enum([OTHERS[0], ALICE, *OTHERS[1:]])
    for name, rows in {"a": [ALICE, *OTHERS], "b": OTHERS[:3]}.items():
        pl.DataFrame({"email": pl.Series(rows, dtype=kind)}).write_parquet(
            folder / f"{name}.parquet"
        )
    assert forget(folder)["files_rewritten"] == 2
    after = pl.read_parquet(folder)["email"]
    assert (after.dtype, after.to_list()) == (pl.Enum(OTHERS), OTHERS + OTHERS[:3])
    assert not traces.found(folder, [MARK])


def test_a_category_stays_while_any_file_has_a_row_with_it(folder):
    kind = pl.Enum(["Andorra", "Belgium", "Tuvalu-QX7Z"])
    parts = {"a": {1: "Andorra", 2: "Tuvalu-QX7Z", 3: "Belgium"}, "b": {4: "Andorra"}}
    for name, rows in parts.items():
        frame = pl.DataFrame({"id": list(rows), "country": pl.Series(rows.values(), dtype=kind)})
        frame.write_parquet(folder / f"{name}.parquet")
    (batch := folder.parent / "ids.csv").write_text("id\n1\n2\n")
    forget(folder, "--key", "id", "--from", batch)
    after = pl.read_parquet(folder)["country"]
    assert (after.dtype, after.to_list()) == (
        pl.Enum(["Andorra", "Belgium"]),
        ["Belgium", "Andorra"],
    )
    assert not traces.found(folder, [MARK])


@pytest.mark.parametrize(
    ("field", "bound"),
    [(6, ALICE), (6, ALICE[:11]), (5, "zz"), (2, ALICE)],
    ids=["whole", "cut short", "rounded up", "legacy"],
)
def test_a_stale_bound_is_removed(folder, field, bound):
    others = ["Adam", "Eve"] if bound == "zz" else OTHERS
    file = Layout(path := write(folder / "a.parquet", {"email": others}))
    statistics = file.chunk("email").statistics
    statistics[field] = (ALICE[:10] + "A" if bound == "zz" else bound).encode()
    statistics[7] = statistics[8] = False
    file.save(path)
    assert_cleans(path, {"bounds"})


def test_a_short_bound_that_another_row_explains_is_no_trace(folder):
    file = Layout(path := write(folder / "a.parquet", {"email": ["alice.B@example.org", *OTHERS]}))
    file.chunk("email").statistics.update({6: b"alice.", 8: False})
    file.save(path)
    assert audit(path) == []


TYPED = {
    "string": (ALICE, OTHERS, pa.string()),
    "int32": (-77, range(20), pa.int32()),
    "float": (0.25, map(float, range(20)), pa.float32()),
    "half": (0.25, map(float, range(20)), pa.float16()),
    "date": (datetime.date(1999, 1, 2), [datetime.date(2001, 1, 1)] * 20, pa.date32()),
    "decimal": (decimal.Decimal("-1.25"), map(decimal.Decimal, range(20)), pa.decimal128(20, 2)),
    "small decimal": (decimal.Decimal("-1.25"), [decimal.Decimal(1)] * 20, pa.decimal128(5, 2)),
}


@pytest.mark.parametrize("kind", TYPED)
def test_a_stale_bloom_filter_is_rebuilt(folder, kind):
    secret, others, arrow_type = TYPED[kind]
    rows = pa.array([*others, secret], arrow_type)
    options = {"bloom_filter_options": {"x": {"ndv": 1000}}, "store_decimal_as_integer": True}
    old = Layout(write(folder / "a.parquet", {"x": rows}, **options)).chunk("x").bloom_filter
    path = write(folder / "a.parquet", {"x": rows[:-1]}, **options)
    clean = Layout(path).chunk("x").bloom_filter
    assert len(old) == len(clean)
    path.write_bytes(path.read_bytes().replace(clean, old))
    where = ["--where", f"x={secret}"]
    assert places(audit(path, *where)) == {"bloom_filter"}
    forget(path, *where)
    assert Layout(path).chunk("x").bloom_filter == clean


def test_a_filter_of_fewer_rows_than_subjects_shows_the_present_and_the_stale(folder):
    options = {"bloom_filter_options": {"x": {"ndv": 1000}}}
    old = Layout(write(folder / "a.parquet", {"x": [1, 2, 3]}, **options)).chunk("x").bloom_filter
    path = write(folder / "a.parquet", {"x": [1, 2]}, **options)
    clean = Layout(path).chunk("x").bloom_filter
    words = ["verify", path, "--absent", "--key=x", "--from=-", "--json"]
    for bits, lines in [(clean, [2]), (old, [2, 3])]:
        path.write_bytes(path.read_bytes().replace(clean, bits))
        done = program.run(*words, input=b"x\n2\n3\n4\n5\n", status=1)
        found = json.loads(done.stdout)["traces"]
        assert [one["lines"] for one in found if one["place"] == "bloom_filter"] == [lines]


def test_a_false_positive_of_a_bloom_filter_is_no_trace(folder):
    crowd = [f"rider{n}" for n in range(3000)]
    tiny = {"email": {"ndv": 1, "fpp": 0.5}}
    path = write(folder / "a.parquet", {"email": crowd}, bloom_filter_options=tiny)
    assert set(Layout(path).chunk("email").bloom_filter) == {0xFF}
    assert audit(path) == []


def test_metadata_keeps_all_but_the_value(folder):
    entries = {"owners": json.dumps([ALICE, "bob"]), f"seen {ALICE}": "yes", "other": "kept"}
    schema = pa.schema([pa.field("email", pa.string(), metadata={"example": ALICE})], entries)
    pq.write_table(pa.table({"email": OTHERS}, schema), path := folder / "a.parquet")
    assert_cleans(path, {"key_value"})
    for after in (pq.read_metadata(path).metadata, pq.read_schema(path).metadata):
        assert json.loads(after[b"owners"]) == ["*" * len(ALICE), "bob"]
        assert after[b"other"] == b"kept"


def test_a_value_is_found_as_json_escapes_it(folder):
    name = 'Zoë "😀" QX7Z'
    frame = pd.DataFrame({"email": OTHERS}, index=pd.RangeIndex(5, 25))
    frame.attrs = {"exported for": name}
    frame.to_parquet(path := folder / "a.parquet")
    assert places(forget(path, "--where", f"email={name}")["cleaned"]) == {"key_value"}
    assert not traces.found(path, [MARK])
    after = pd.read_parquet(path)
    assert (list(after.attrs), list(after.index)) == (["exported for"], list(range(5, 25)))


def test_numbers_and_uuids_are_found_as_whole_words(folder):
    token = uuid.UUID(int=2**100 + 12345)
    text = {"a": 48213, "b": 1482135, "c": 0.48213, "d": str(token)}
    columns = {"id": [1], "token": pa.array([uuid.UUID(int=1).bytes], pa.uuid())}
    path = write(folder / "a.parquet", columns, {"note": json.dumps(text)})
    forget(path, "--where", "id=48213")
    forget(path, "--where", f"token={token}")
    assert json.loads(pq.read_schema(path).metadata[b"note"]) == text | {"a": 0, "d": "*" * 36}


@pytest.mark.parametrize("word", ["name", "pandas", "3"])
def test_a_subject_that_is_an_ordinary_word_does_not_damage_the_schema(folder, word):
    pd.DataFrame({"email": [word, "x", "y", "z"]}).to_parquet(path := folder / "a.parquet")
    assert forget(path, "--where", f"email={word}")["rows_deleted"] == 1
    assert pd.read_parquet(path).email.tolist() == ["x", "y", "z"]


def test_padding_is_no_trace(folder):
    file = Layout(path := write(folder / "a.parquet", {"email": OTHERS}))
    path.write_bytes(
        file.data[: file.footer_offset] + bytes(5000) + file.data[file.footer_offset :]
    )
    assert audit(path) == []


def test_the_bounds_that_polars_repeats_are_found(folder):
    pl.DataFrame({"email": [ALICE, *OTHERS]}).write_parquet(path := folder / "a.parquet")
    assert "gap" in places(audit(path))


def test_summaries_go_even_when_no_data_file_changes(folder):
    collected = []
    write(folder / "a.parquet", {"email": [ALICE, *OTHERS]}, metadata_collector=collected)
    schema = pa.schema({"email": pa.string()})
    pq.write_metadata(schema, folder / "_metadata", metadata_collector=collected)
    pq.write_metadata(schema.with_metadata({"owner": ALICE}), folder / "_common_metadata")
    write(folder / "a.parquet", {"email": OTHERS})
    assert places(audit(folder)) == {"bounds", "key_value"}
    assert forget(folder)["files_rewritten"] == 0
    assert os.listdir(folder) == ["a.parquet"]


def test_a_partition_that_is_named_after_a_subject_goes_unnamed(folder):
    named = folder / "email=alice.QX7Z%40example.org"
    write(named / "day=1" / "a.parquet", {"fare": [1, 2]})
    write(named / "day=2" / "empty.parquet", {"fare": pa.array([], pa.int64())})
    (named / "day=3").mkdir()
    (named / "_SUCCESS").touch()
    write(folder / "email=bob" / "day=1" / "a.parquet", {"fare": [3]})
    assert places(audit(folder)) == {"rows", "path"}
    report = forget(folder, "--receipt", receipt := folder.parent / "receipt.json")
    assert report["files"][0]["path"] == f"{folder}/email=***/day=1/a.parquet"
    assert MARK not in receipt.read_bytes()
    assert os.listdir(folder) == ["email=bob"]


def leave_a_note(folder):
    (folder / "notes.txt").write_text(f"ask {ALICE} about this")


def leave_a_hidden_copy(folder):
    shutil.copy(folder / "a.parquet", folder / ".a.parquet.old")


def link_it(folder):
    os.link(folder / "a.parquet", folder.parent / "linked")


def make_it_a_symlink(folder):
    (folder / "a.parquet").rename(folder.parent / "target")
    (folder / "a.parquet").symlink_to(folder.parent / "target")


def name_a_file(folder):
    write(folder / f"{ALICE}.parquet", {"email": OTHERS})


def name_a_column(folder):
    write(folder / "b.parquet", {"email": OTHERS, ALICE: OTHERS})


@pytest.mark.parametrize(
    ("prepare", "place"),
    [
        (leave_a_note, "other_file"),
        (leave_a_hidden_copy, "rows"),
        (link_it, "link"),
        (make_it_a_symlink, "link"),
        (name_a_file, "path"),
        (name_a_column, "schema"),
    ],
)
def test_what_cannot_be_cleaned_is_reported_with_status_3(folder, prepare, place):
    path = write(folder / "a.parquet", {"email": [*OTHERS, ALICE]})
    prepare(folder)
    assert place in places(forget(folder, "--dry-run", status=3)["remaining"])
    report = forget(folder, "--receipt", receipt := folder.parent / "receipt.json", status=3)
    assert (report["complete"], report["rows_deleted"]) == (False, 1)
    assert place in places(report["remaining"])
    assert json.loads(receipt.read_text())["remaining"] == report["remaining"]
    assert MARK not in receipt.read_bytes()
    assert not traces.found(path, [MARK])


def test_a_file_that_cannot_be_read_proves_nothing_and_stops_forget(folder):
    write(folder / "a.parquet", {"email": [*OTHERS, ALICE]})
    (folder / "b.parquet").write_bytes(b"PAR1 and no more")
    assert places(audit(folder)) >= {"rows", "unchecked"}
    before = program.snapshot(folder.parent)
    assert "b.parquet" in program.refusal("forget", folder, *WHERE)
    assert program.snapshot(folder.parent) == before


def test_staged_files_of_a_crashed_change_are_found_and_removed(folder):
    write(folder / "a.parquet", {"email": OTHERS})
    write(folder.parent / "table.pcow" / "staged" / "0", {"email": [ALICE]})
    assert "rows" in places(audit(folder))
    forget(folder)
    assert not traces.found(folder.parent, [MARK])


def test_redaction_rewrites_only_its_columns(folder):
    users = [{"email": email, "age": n} for n, email in enumerate([*OTHERS, ALICE])]
    columns = {"id": range(21), "user": users, "name": [*OTHERS, "QX7Z"], "fare": range(21)}
    old = Layout(path := write(folder / "a.parquet", columns, max_rows_per_page=5))
    report = forget(path, "--where", "id=20", "--redact", r"user.email,name=gone\, for good")
    assert (report["rows_updated"], report["rows_deleted"]) == (1, 0)
    last = {"id": 20, "user": {"email": None, "age": 20}, "name": "gone, for good", "fare": 20}
    assert readers.read_pyarrow(path).to_pylist() == [*pa.table(columns).to_pylist()[:-1], last]
    assert not traces.found(path, [MARK])
    for name in ("id", "user.age", "fare"):
        bodies = [[page.body for page in file.chunk(name).pages] for file in (old, Layout(path))]
        assert bodies[0] == bodies[1]


def test_a_dry_run_shows_what_would_go_and_writes_nothing(folder):
    write(folder / "a.parquet", {"email": categories([ALICE, OTHERS[0]], [ALICE, OTHERS[0]])})
    write(folder / "b.parquet", {"email": categories(OTHERS, [ALICE, *OTHERS])})
    before = program.snapshot(folder.parent)
    plan = forget(folder, "--dry-run")
    assert program.snapshot(folder.parent) == before
    done = forget(folder)
    for field in ("rows_deleted", "files_rewritten", "cleaned"):
        assert plan[field] == done[field]


@pytest.mark.parametrize("rows", [OTHERS, [*OTHERS, ALICE]])
def test_an_output_leaves_the_source_alone(folder, rows):
    before = (path := write(folder / "a.parquet", {"email": rows})).read_bytes()
    forget(path, "--output", output := folder.parent / "clean.parquet")
    assert path.read_bytes() == before
    assert pq.read_table(output)["email"].to_pylist() == OTHERS


def test_no_subjects_change_nothing(folder):
    write(folder / "a.parquet", {"email": OTHERS})
    (batch := folder.parent / "none.csv").write_text("email\n")
    report = forget(folder, "--key", "email", "--from", batch)
    assert (report["subjects"], report["files_rewritten"], report["complete"]) == (0, 0, True)


@pytest.mark.parametrize("command", [["forget"], ["verify", "--absent"]])
@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("id", "id\n1\nQX7Z\n", "line 3"),
        ("email", f"{ALICE}\nbob\n", "lacks this column"),
        ("email", '{"email": "a"}\n{"email": QX7Z}\n', "line 2"),
        ("email", '{"email": "a"}\n"it\'s" QX7Z\n', "line 2"),
        ("email", '{"email": "a"} QX7Z\n', "line 1"),
        ("born", "born\n03/04/1987\n", "--date-order"),
    ],
)
def test_an_error_names_the_line_and_not_the_value(folder, command, key, text, words):
    write(folder / "a.parquet", {"id": [1], "email": ["a"], "born": [datetime.date(2000, 1, 1)]})
    said = program.refusal(*command, folder, "--key", key, "--from", "-", input=text.encode())
    assert words in said
    assert "QX7Z" not in said
    assert "1987" not in said


def checksum(path):
    data = path.read_bytes()
    return {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def test_the_receipt_is_as_its_golden_file(folder):
    plain = {"use_dictionary": False, "write_statistics": False}
    write(folder / "a.parquet", {"email": [ALICE, *OTHERS, ALICE]}, **plain)
    write(folder / "b.parquet", {"email": [ALICE]}, **plain)
    write(folder / "c.parquet", {"email": OTHERS}, {"owner": ALICE}, **plain)
    write(folder / "d.parquet", {"email": OTHERS}, **plain)
    leave_a_note(folder)
    (folder.parent / "request.csv").write_text(f"email\n{ALICE}\nnobody\n{ALICE}\n")
    before = {path: checksum(path) for path in folder.iterdir()}
    start = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(seconds=2)
    request = ["--key", "email", "--from", "request.csv", "--receipt", "receipt.json"]
    program.run("forget", "table", *request, cwd=folder.parent, status=3)

    receipt, golden = (json.loads(p.read_text()) for p in (folder.parent / "receipt.json", GOLDEN))
    time = datetime.datetime.strptime(receipt["time"], "%Y-%m-%dT%H:%M:%S%z")
    assert start <= time <= datetime.datetime.now(datetime.timezone.utc)
    golden |= {"time": receipt["time"], "library": program.run("--version").stdout.split()[1]}
    for file in golden["files"]:
        path = folder.parent / file["path"]
        file |= {"before": before[path], "after": file["after"] and checksum(path)}
    assert {name: receipt[name] for name in golden} == golden
    assert (receipt["table"], receipt["snapshot"]) == (None, None)


@pytest.mark.parametrize(
    "words",
    [
        ["verify", "--where", "a=1"],
        ["verify", "--absent"],
        ["forget"],
        ["forget", "--where", "a=1", "--dry-run", "--receipt", "r"],
        ["forget", "--where", "a=1", "--redact", "a,,b"],
    ],
)
def test_wrong_usage(folder, words):
    assert "--help" in program.run(*words, folder, status=2).stderr

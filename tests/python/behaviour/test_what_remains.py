"""An erasure is not complete while a subject remains in another spelling, column or file."""

import base64
import bz2
import gzip
import json
import unicodedata
import urllib.parse

import pyarrow as pa
import pytest
from support.targets import DIRECTORY, IN_PLACE, NUMBERED, PARTITIONS, READS

needs = pytest.mark.needs

ANN, MARK = "ann.qx7z@example.org", "qx7z"
SUBJECT = {"email": [ANN]}
OTHERS = [f"rider{n}@example.org" for n in range(5)]


def assert_remains(target, subjects, expected, **options):
    """`expected` has the subjects' rows for each place. The receipt and an audit agree."""

    def by_place(traces):
        found = {}
        for trace in traces:
            found.setdefault(trace.place, set()).update(trace.subjects)
        return found

    report = target.forget(subjects, receipt=True, **options)
    left, receipt = by_place(report.remaining), json.loads(report.receipt)
    assert set(left) == set(expected)
    assert left == expected or NUMBERED not in target.has
    assert {trace["place"] for trace in receipt["remaining"]} == set(expected)
    assert report.complete == receipt["complete"] == (not expected)
    assert MARK not in (report.receipt + repr(report.remaining)).lower()
    if READS in target.has and not options:
        assert by_place(target.audit(subjects)) == expected


ALIKE = [
    (ANN, ANN.upper()),
    (ANN, f" {ANN}\t"),
    (ANN, f"{ANN}\u00a0"),
    (ANN, f"\ufeff{ANN[:3]}\u200b{ANN[3:]}"),
    (ANN, f"<{ANN}>,"),
    ("555 0100", "5550100"),
    ("al", "Al"),
    ("Zoë", unicodedata.normalize("NFD", "ZOË")),
    ("straße", "STRASSE"),
    ("Οδυσσεύς", "ΟΔΥΣΣΕΎΣ"),
    ("ışık irem", "IŞIK İREM"),
    ("ab12", "\uff41\uff42\uff11\uff12"),
    ("e\u0323\u0302", "\u00ea\u0323"),
]


@pytest.fixture(params=[True, False], ids=["dictionary", "plain"])
def encoded(target, parquet, request):
    """Makes the target of one file whose bounds and Bloom filters rule a subject out."""
    options = {"bloom_filter_options": {"email": {"ndv": 100}}, "write_page_index": True}
    return lambda rows: target.adopt(parquet(rows, use_dictionary=request.param, **options))


@pytest.mark.parametrize("side", [0, 1])
def test_a_near_match_is_reported_and_kept(target, encoded, side):
    def apart(n, text):
        return (
            text.replace("nn.", f"nn{n}.")
            .replace("NN.", f"NN{n}.")
            .replace("nn\u200b", f"nn{n}\u200b")
        )

    typed, stored = ([apart(n, p[s]) for n, p in enumerate(ALIKE)] for s in (side, 1 - side))
    before = encoded({"email": OTHERS + stored}).contents()
    near = {"near_match": set(range(1, len(ALIKE) + 1))}
    assert_remains(target, {"email": ["nobody", *typed]}, near)
    assert target.contents() == before


def test_other_letters_are_not_near(target):
    target.make({"email": ["zoe", f"jo{ANN}", f"{ANN}.uk", ANN.replace(".", "")]})
    assert_remains(target, {"email": ["zoë", ANN]}, {})


def test_an_address_among_other_text_in_the_request_is_near(target, encoded):
    typed = [f"Ann <{ANN.upper()}>", f"mailto:{ANN}", f"jo@example.org; {ANN}", f'="{ANN}"']
    encoded({"email": [*OTHERS, ANN]})
    for subject in typed:
        assert_remains(target, {"email": [f"jo.{ANN}", subject]}, {"near_match": {1}})


def test_an_index_and_an_exact_match_hide_no_near_one(target):
    target.make({"email": [ANN, *OTHERS]}).append([{"email": e} for e in ("A", ANN.upper(), "B")])
    target.build_index("email")
    assert_remains(target, SUBJECT, {"near_match": {0}})
    assert_remains(target, {"email": [ANN, ANN.upper()]}, {})


def test_a_key_of_several_columns_is_near_only_as_a_whole(target):
    target.make({"first": ["ann", "ANN", "bo"], "n": [1, 2, 1], "last": ["Ng", "lee", "LEE"]})
    lees = {"first": ["Ann"] * 2, "n": [1, 2], "last": ["Lee"] * 2}
    assert_remains(target, lees, {"near_match": {1}})


@needs(PARTITIONS)
def test_a_partition_that_is_near_is_reported_until_it_is_named(target):
    target.make({"id": [1, 2], "email": ["bo", ANN.upper()]}, ["email"])
    # A table's partitions are what its metadata says, whatever their directories are called.
    named = {"path": {0}} if IN_PLACE in target.has else {}
    assert_remains(target, SUBJECT, {"near_match": {0}} | named)
    assert_remains(target, {"email": [ANN, ANN.upper()]}, {})


def test_a_redaction_that_misses_a_near_match_is_incomplete(target):
    target.make({"email": [ANN, ANN.upper()], "name": ["a", "b"]})
    assert_remains(target, SUBJECT, {"near_match": {0}}, redact="name")


def test_a_key_in_another_column_is_reported_until_that_is_changed(target, encoded):
    who = [f"{name}.qx7z@example.org" for name in ("al", "bo", "cy", "di", "ed", "fi")]
    notes = [who[0], f"Ask {who[1].title()}.", f"jo.{who[4]}", f"{who[5]}.uk"]
    rows = {"id": range(4), "email": OTHERS[:4], "note": notes}
    encoded(rows | {"cc": [["x", who[2]]] * 4, "sent": [{"by": who[3]}] * 4})
    assert_remains(target, {"email": who}, {"other_column": {0, 1, 2, 3}})
    target.update({"id": [0], "note": ["nobody"]})
    assert_remains(target, {"email": who[:1]}, {})


@pytest.mark.parametrize("redact", [None, "email", ["email", "login"]], ids=str)
def test_the_subjects_own_row_is_a_trace_only_if_it_stays(target, redact):
    target.make({"email": [ANN, "bo"], "login": [ANN, "bo"]})
    left = {"other_column": {0}} if redact == "email" else {}
    assert_remains(target, SUBJECT, left, redact=redact)


def test_a_number_or_a_word_is_a_trace_only_under_the_keys_name(target):
    rows = {"user_id": [12345678, 77, 2], "n": [0, 0, 12345678], "userId": [0, 0, 77]}
    target.make(rows | {"team": ["", "", "12345678"], "t": ["", "", "ask marketing"]})
    assert_remains(target, {"user_id": [12345678, 77]}, {"other_column": {1}})
    assert_remains(target, {"team": ["marketing"]}, {})


ENCODINGS = {
    "plain": bytes,
    "capitals": bytes.upper,
    "gzip": lambda text: gzip.compress(b"first\n") + gzip.compress(bytes(100_000) + text),
    "zstd": lambda text: pa.compress(text + str(7**999).encode(), "zstd", asbytes=True),
    "utf-16": lambda text: text.decode().encode("utf-16"),
    "utf-16-be": lambda text: text.decode().encode("utf-16-be"),
    "url": lambda text: urllib.parse.quote(text).encode(),
    "base64": lambda text: b'{"blob": "%s"}' % base64.b64encode(b"\xff" + text),
    "mime": lambda text: base64.encodebytes(b"-" * 45 + text),
    "packed base64": lambda text: base64.b64encode(gzip.compress(text)),
}


@needs(DIRECTORY)
def test_other_files_are_searched_in_every_encoding_and_left(target):
    target.make({"email": OTHERS})
    who = [f"user{n}.qx7z@example.org" for n in range(len(ENCODINGS))]
    for n, encode in enumerate(ENCODINGS.values()):
        target.put(f"export-{n}", encode(f"to {who[n]}\n".encode()))
    before = target.contents()
    assert_remains(target, {"email": [*who, ANN]}, {"other_file": set(range(len(who)))})
    assert target.contents() == before


def test_what_metadata_holds_in_another_encoding_is_reported(target, parquet):
    who = [f"user{n}.qx7z@example.org" for n in range(len(ENCODINGS))]
    texts = (encode(f"to {who[n]}\n".encode()) for n, encode in enumerate(ENCODINGS.values()))
    entries = dict(zip(ENCODINGS, texts, strict=True))
    target.adopt(parquet(pa.table({"email": OTHERS}, metadata=entries)))
    assert_remains(target, {"email": [*who[1:], ANN]}, {"near_match": set(range(len(who) - 1))})


@needs(DIRECTORY)
def test_a_file_that_cannot_be_searched_is_not_called_clean(target):
    target.make({"email": OTHERS}).put("export", b"ORCID,PARENT\n")
    assert_remains(target, SUBJECT, {})
    for packed in [bz2.compress(b"x"), gzip.compress(bytes(999))[:-9], b"PK\3\4\0", b"ORC\0\1"]:
        target.put("export", packed)
        assert_remains(target, SUBJECT, {"unchecked": set()})


def test_a_column_that_is_named_after_a_subject_is_reported(target, parquet):
    target.adopt(parquet({"email": OTHERS, "ann_qx7z_1234": OTHERS}))
    assert_remains(target, {"email": ["ann_qx7z_1234"]}, {"schema": {0}})


@needs(DIRECTORY)
def test_a_file_that_is_named_after_a_subject_is_reported_without_the_name(target):
    target.make({"email": [*OTHERS, ANN]}).put(f"_{ANN}.txt", b"hello")
    assert_remains(target, SUBJECT, {"path": {0}})

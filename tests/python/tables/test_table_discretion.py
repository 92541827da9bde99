"""No error or log line of an erasure shows a subject."""

import logging
import os
import traceback

import pytest
from parquet_cow._tables.history import History
from support.program import pcow_table

import parquet_cow

# A traceback quotes the lines of the test, so they do not spell it.
NAME = "leaves"
ROWS = {"id": [1, 2], "user": ["stays", NAME], "n": [5, 6]}


def failure(lake, subjects, raised):
    with pytest.raises(raised) as caught:
        lake.forget(subjects, list(subjects))
    error = caught.value
    assert NAME not in "".join(traceback.format_exception(error)) + repr([error, vars(error)])
    return error


def test_a_subject_that_does_not_fit_is_named_by_its_row(lake):
    error = failure(lake.create(ROWS), {"id": ["1", NAME]}, parquet_cow.BadBatchError)
    assert (error.column, error.batch_row) == ("id", 1)
    assert str(error).endswith(
        'column "id", batch row 1: the subject is null, or does not fit the column\'s type'
    )


@pytest.mark.parametrize(
    ("spoil", "raised"),
    [(os.remove, OSError), (lambda path: os.truncate(path, 99), parquet_cow.CorruptError)],
)
def test_a_fault_in_a_subjects_partition_is_told_without_its_name(lake, spoil, raised):
    (path,) = (path for path in lake.create(ROWS, ["user"]).live_files() if NAME in path)
    spoil(path)
    assert path.replace(NAME, "***") in str(failure(lake, {"user": [NAME]}, raised))


def test_a_number_is_masked_in_a_partition_of_the_key(lake):
    (path,) = (path for path in lake.create(ROWS, ["id"]).live_files() if "/id=2/" in path)
    os.remove(path)
    assert path.replace("/id=2/", "/id=***/") in str(failure(lake, {"id": [2]}, OSError))


def test_the_errors_of_other_libraries_their_causes_and_the_log_are_masked(
    lake, monkeypatch, caplog
):
    def fail(*_):
        logging.getLogger("parquet_cow").warning("cannot read %s.txt", NAME)
        raise RuntimeError("no luck") from KeyError(NAME)

    def fail_aloud(*_):
        raise RuntimeError(f"no {NAME}.txt")

    monkeypatch.setattr(History, "judge", fail)
    error = failure(lake.create(ROWS), {"user": [NAME]}, parquet_cow.CommitUnknownError)
    assert str(error).endswith("RuntimeError: no luck")
    assert caplog.messages == ["cannot read ***.txt"]
    monkeypatch.setattr(History, "judge", fail_aloud)
    assert str(failure(lake, {"user": [NAME]}, parquet_cow.Error)) == "RuntimeError: no ***.txt"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"id\n{NAME}\n", "does not fit"),
        (f"id\n1\n{NAME},2\n", "line 3"),
        (f'{{"id": [1]}}\n{{"id": "{NAME}"}}\n', "found an array"),
    ],
)
def test_the_command_quotes_no_line_of_the_request(lake, tmp_path, capfd, text, said):
    (tmp_path / "request").write_text(text)
    request = ["--key", "id", "--from", str(tmp_path / "request")]
    assert pcow_table(["forget", *lake.create(ROWS).command_line, *request]) == 1
    printed = capfd.readouterr().err.replace(str(tmp_path), "")
    assert said in printed
    assert NAME not in printed

"""The README's commands run as they stand, and do what they say."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import manual

TRIPS = pa.table(
    {
        "trip_uuid": ["333", "111", "222"],
        "rider_email": ["cy@x.org", "ann@x.org", "bob@x.org"],
        "tip": [3.0, 1.0, 2.0],
    }
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "trips").mkdir()
    pq.write_table(TRIPS, tmp_path / "trips.parquet")
    pq.write_table(TRIPS, tmp_path / "trips/part-0.parquet")
    (tmp_path / "changes.csv").write_text("trip_uuid,tip\n111,9\n444,4\n")
    (tmp_path / "subjects.csv").write_text("rider_email\nbob@x.org\n")
    return tmp_path


def tips(path):
    return {row["trip_uuid"]: row["tip"] for row in pq.read_table(path).to_pylist()}


def test_the_shell_commands(folder):
    manual.run_blocks(manual.read("README.md"), folder, "sh")
    assert tips(folder / "trips.parquet") == {"111": 5, "222": 2, "333": 3}
    assert tips(folder / "trips") == {"111": 9, "333": 3, "444": 4}
    assert json.loads((folder / "receipt.json").read_text())


def test_the_python_example(folder):
    manual.run_blocks(manual.read("README.md"), folder, "python")
    assert tips(folder / "trips.parquet") == {"111": 7.5, "222": 2, "333": 3}

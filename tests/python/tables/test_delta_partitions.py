"""How a Delta table's log and its symlink manifests spell partitions."""

from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from support.delta_log import actions, create_mapped, entry, queried

import parquet_cow

NOON = datetime(2024, 1, 1, 12, 0, 0, 5)


def test_mapped_partition_columns_keep_their_own_values(delta):
    types = {"id": "long", "a": "string", "z": "string", "n": "long"}
    files = [({"id": [1, 2], "n": [0, 0]}, ("z1", "a1")), ({"id": [3], "n": [0]}, ("z2", "a2"))]
    create_mapped(delta, types, ["z", "a"], files)
    delta.upsert({"id": [1, 3, 4], "a": ["a1", "a3", "a4"], "n": [5, 6, 7]})
    assert queried(delta) == [
        (1, "a1", "z1", 5),
        (2, "a1", "z1", 0),
        (3, "a3", "z2", 6),
        (4, "a4", None, 7),
    ]


@pytest.mark.parametrize("text", ["2024-01-01 12:00:00", "2024-01-01T12:00:00.000000Z"])
def test_a_replaced_file_hands_on_its_partitions_text(delta, text):
    delta.create({"id": [1, 2], "p": [NOON.replace(tzinfo=timezone.utc)] * 2}, ["p"])
    written = actions(delta, 0, "add")[0]["partitionValues"]["p"]
    entry(delta, 0).write_text(entry(delta, 0).read_text().replace(f'"{written}"', f'"{text}"'))
    delta.delete({"id": [1]})
    for kind in ("add", "remove"):
        assert actions(delta, 1, kind)[0]["partitionValues"] == {"p": text}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (NOON.replace(tzinfo=timezone.utc), "2024-01-01T12:00:00.000005Z"),
        (NOON, "2024-01-01 12:00:00.000005"),
        (date(33, 1, 2), "0033-01-02"),
        (Decimal("0.00000001"), "0.00000001"),
        (False, "false"),
        (float("-inf"), "-Infinity"),
        (1e-300, "1e-300"),
        ("007", "007"),
    ],
)
def test_a_new_files_partition_is_spelt_as_the_protocol_says(delta, value, text):
    delta.create({"id": [1], "p": pa.nulls(1, pa.scalar(value).type)}, ["p"])
    delta.upsert({"id": [2, 3], "p": [value] * 2})
    assert actions(delta, 1, "add")[0]["partitionValues"] == {"p": text}
    assert delta.delete({"id": [3], "p": [value]}, ["id", "p"]).rows_deleted == 1
    assert queried(delta) == [(1, None), (2, value)]


def test_a_day_that_no_reader_could_parse_is_no_partition(delta):
    delta.create({"id": [1], "p": [date.max]}, ["p"])
    with pytest.raises(parquet_cow.BadBatchError, match="years 1 to 9999"):
        delta.upsert({"id": [2], "p": pa.array([3_000_000], pa.date32())})


def manifests(lake):
    home = Path(lake.directory, "_symlink_format_manifest")
    found = (path for path in home.rglob("*") if path.is_file())
    return {str(path.relative_to(home)): path.read_text().splitlines() for path in found}


def test_manifests_that_were_generated_follow_a_change(delta):
    delta.create({"id": [1, 2, 3], "p": ["a b", "a b", "gone"]}, ["p"]).table().generate()
    Path(delta.directory, "_symlink_format_manifest/p=a%20b/.manifest.crc").write_text("Hadoop's")
    delta.upsert({"id": [1, 3, 4], "p": ["x:y", None, "a b"]})
    found = manifests(delta)
    assert {name: len(lines) for name, lines in found.items()} == {
        "p=a%20b/manifest": 1,
        "p=x%3Ay/manifest": 1,
        "p=__HIVE_DEFAULT_PARTITION__/manifest": 1,
    }
    assert set().union(*found.values()) == delta.live_files()


def test_the_tables_setting_asks_for_manifests_and_an_empty_table_has_one(delta):
    setting = {"delta.compatibility.symlinkFormatManifest.enabled": "true"}
    table = delta.create({"id": [1, 2]}).table()
    table.alter.set_table_properties(setting, raise_if_not_exists=False)
    delta.delete({"id": [1]})
    assert manifests(delta) == {"manifest": [f"file:{path}" for path in delta.live_files()]}
    delta.delete({"id": [2]})
    assert manifests(delta) == {"manifest": []}


def test_a_purge_leaves_no_manifest_of_a_file_that_it_removes(delta):
    delta.create({"id": [1, 2], "p": ["stays", "departs"]}, ["p"]).table().generate()
    delta.remove("id", 2)
    assert delta.forget({"p": ["departs"]}, "p", purge=True).complete
    assert manifests(delta) == {"p=stays/manifest": list(delta.live_files())}

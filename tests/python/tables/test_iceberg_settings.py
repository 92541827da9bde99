"""The properties by which an Iceberg table asks for its own upkeep."""

from pathlib import Path

import pytest

MERGING = {"commit.manifest.min-count-to-merge": "4"}


def manifests(lake):
    table = lake.target
    return table.current_snapshot().manifests(table.io)


def add_partitions(lake, properties, count=7):
    """Each commit adds a file, and touches no other. Gives the number of manifests after each."""
    lake.create({"id": [0]}, ["id"], properties)
    return [lake.upsert({"id": [key]}) and len(manifests(lake)) for key in range(1, count + 1)]


@pytest.mark.parametrize(
    ("properties", "counts"),
    [
        ({}, [2, 3, 2, 3, 2, 3, 2]),
        ({"commit.manifest-merge.enabled": "false"}, [2, 3, 4, 5, 6, 7, 8]),
        ({"commit.manifest.target-size-bytes": "1"}, [2, 3, 4, 5, 6, 7, 8]),
        ({"format-version": "1"}, [2, 3, 2, 3, 2, 3, 2]),
    ],
)
def test_manifests_are_merged_as_the_table_asks(iceberg, properties, counts):
    assert add_partitions(iceberg, MERGING | properties) == counts
    assert iceberg.column("id") == list(range(8))


def test_merged_entries_keep_their_age(iceberg):
    iceberg.create({"id": [1, 2], "p": [0, 0]}, ["p"], MERGING)
    iceberg.delete_by_value({"id": [1, 3]}, spec=0)
    for key in range(3, 7):
        iceberg.upsert({"id": [key], "p": [key]})
    assert len(manifests(iceberg)) < 5
    assert iceberg.delete({"id": [1, 2, 3]}).rows_deleted == 2
    assert iceberg.column("id") == [4, 5, 6]


@pytest.mark.parametrize(("is_on", "left"), [("true", 3), ("false", 7)])
def test_old_metadata_is_removed_as_the_table_asks(iceberg, is_on, left):
    properties = {
        "write.metadata.delete-after-commit.enabled": is_on,
        "write.metadata.previous-versions-max": "2",
    }
    add_partitions(iceberg, properties, 4)
    assert len(list(Path(iceberg.directory).rglob("*.metadata.json"))) == left
    assert iceberg.column("id") == list(range(5))

"""Rules of the specification that pyiceberg's own parts do not keep."""

import math
import struct

import pyarrow as pa
import pytest


def test_position_deletes_apply_in_the_partition_of_nan(iceberg):
    iceberg.create({"id": [1, 2, 3], "p": [1.0] * 3, "n": [0] * 3}, ["p"])
    iceberg.update({"id": [1, 2], "p": [math.nan] * 2})
    (file,) = (entry for entry in iceberg.entries() if math.isnan(entry.partition[0]))
    iceberg.delete_by_position(file.file_path, [0])
    iceberg.update({"id": [3], "n": [1]})
    assert len(iceberg.target.inspect.delete_files()) == 1
    iceberg.update({"id": [1, 2], "n": [1, 1]})
    assert iceberg.column("id") == [2, 3]


@pytest.mark.parametrize("value", [True, "a"])
def test_a_required_field_of_a_null_struct_has_a_null_partition(iceberg, value):
    user = pa.struct([pa.field("k", pa.scalar(value).type, nullable=False)])
    iceberg.create({"id": [1], "u": pa.array([{"k": value}], user)}, ["u.k"])
    iceberg.upsert({"id": [2], "u": pa.array([None], user)})
    assert {entry.partition[0] for entry in iceberg.entries()} == {value, None}


@pytest.mark.parametrize("zeros", [(0.0, -0.0), (-0.0, 0.0)])
def test_the_bounds_of_a_manifest_take_in_both_zeros(iceberg, zeros):
    merging = {"commit.manifest.min-count-to-merge": "2"}
    iceberg.create({"id": [1], "p": zeros[:1]}, ["p"], merging)
    iceberg.append({"id": [2], "p": zeros[1:]})
    iceberg.upsert({"id": [3], "p": [1.0]})
    table = iceberg.target
    (merged,) = (m for m in table.current_snapshot().manifests(table.io) if m.existing_files_count)
    bounds = merged.partitions[0].lower_bound + merged.partitions[0].upper_bound
    assert bounds == struct.pack("<2d", -0.0, 0.0)


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "ZSTD"])
def test_any_codec_of_avro_files_allows_a_commit(iceberg, codec):
    iceberg.create({"id": [1], "n": [0]})
    iceberg.target.transaction().set_properties(
        {"write.avro.compression-codec": codec}
    ).commit_transaction()
    iceberg.update({"id": [1], "n": [1]})
    assert iceberg.column("n") == [1]


def test_a_purge_spares_a_tag_that_is_made_as_it_expires_the_snapshot(iceberg, monkeypatch):
    first = iceberg.create({"id": [1, 2]}).version
    catalog = type(iceberg.catalog)
    real = catalog.commit_table

    def commit(self, table, requirements, updates):
        if any(first in getattr(update, "snapshot_ids", ()) for update in updates):
            monkeypatch.setattr(catalog, "commit_table", real)
            iceberg.target.manage_snapshots().create_tag(first, "audit").commit()
        return real(self, table, requirements, updates)

    monkeypatch.setattr(catalog, "commit_table", commit)
    report = iceberg.adapter.forget(iceberg.target, pa.table({"id": [1]}), key="id", purge=True)
    assert "audit" in iceberg.target.refs()
    assert len(iceberg.read(first)) == 2
    assert any('"audit"' in (trace.detail or "") for trace in report.remaining)

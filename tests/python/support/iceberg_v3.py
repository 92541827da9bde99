"""Iceberg tables of format version 3, which pyiceberg does not write, and the ids of their rows."""

import io
import json
from copy import copy
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
from pyiceberg.avro.file import AvroFile

from . import lakes, shared


class Iceberg3(lakes.Iceberg):
    @property
    def target(self):
        return self.adapter.load_table(self.catalog, self.name)

    @property
    def metadata_path(self):
        return Path(self.target.metadata_location.removeprefix("file:"))

    def upgrade(self, **columns):
        """Also gives these columns the fields of their dicts, and adds those that are new."""
        path = self.metadata_path
        metadata = {"next-row-id": 0} | json.loads(path.read_text()) | {"format-version": 3}
        fields = metadata["schemas"][-1]["fields"]
        for name, given in columns.items():
            if name not in (field["name"] for field in fields):
                metadata["last-column-id"] += 1
                fields.append({"id": metadata["last-column-id"], "name": name, "required": False})
            next(field for field in fields if field["name"] == name).update(given)
        path.write_text(json.dumps(metadata))
        return self


def copy_of_javas(s3, folder, name):
    """Gives the table, at the place that its metadata names, its bucket and its rows."""
    source, bucket = shared.require(f"tables/iceberg/{name}"), copy(s3)
    bucket.name = "fixtures"
    # The proxy is a thread, which cannot answer while pyarrow holds the GIL.
    bucket.options = s3.options | {"endpoint": f"http://127.0.0.1:{s3.server.port}"}
    bucket.server.send("PUT", "/fixtures/")
    for key in bucket.keys(""):
        bucket.send("DELETE", key)
    for path in filter(Path.is_file, (source / "table").rglob("*")):
        bucket.put(f"{name}/{path.relative_to(source / 'table')}", path.read_bytes())
    lake = Iceberg3(folder, bucket)
    lake.catalog.register_table(
        lake.name, bucket.url(max(key for key in bucket.keys("") if key.endswith(".json")))
    )
    return lake, bucket, pq.read_table(source / "rows.parquet").to_pylist()


def _records(table, location):
    """By the names in the file's own schema, and one level of structs likewise."""

    def named(struct, record):
        return {
            f.name: named(f.field_type, record[i]) if f.name == "data_file" else record[i]
            for i, f in enumerate(struct.fields)
        }

    # pyiceberg knows no Avro type of nanoseconds, and gives microseconds as bare numbers.
    with table.io.new_input(location).open() as stream:
        data = stream.read().replace(b': "timestamp-nanos"', b':"timestamp-micros"')
    with AvroFile(SimpleNamespace(open=lambda: io.BytesIO(data))) as file:
        return [named(file.schema, record) for record in file]


def live_entries(table, branch="main"):
    """With the numbers that the specification has them inherit."""
    for manifest in _records(table, table.snapshot_by_name(branch).manifest_list):
        following = manifest.get("first_row_id")
        for entry in _records(table, manifest["manifest_path"]):
            file, number = entry["data_file"], entry["sequence_number"]
            if entry["status"] == 2:
                continue
            if following is not None and file.get("first_row_id") is None:
                file["first_row_id"], following = following, following + file["record_count"]
            yield file | {"number": manifest["sequence_number"] if number is None else number}


def lineage(lake):
    """By the `id` of each live row, its row id and the sequence number of its last change."""
    table, found, live = lake.target, {}, set(lake.column("id"))
    for file in (file for file in live_entries(table) if file["content"] == 0):
        with table.io.new_input(file["file_path"]).open() as stream:
            rows = pq.ParquetFile(stream).read().to_pylist()
        for place, row in enumerate(rows):
            own, version = row.get("_row_id"), row.get("_last_updated_sequence_number")
            pair = (file["first_row_id"] + place if own is None else own, version or file["number"])
            if row["id"] in live and pair[1] >= found.get(row["id"], pair)[1]:
                found[row["id"]] = pair
    return found

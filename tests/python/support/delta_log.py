"""Reads and writes a Delta table's log by hand, for what deltalake cannot show or commit."""

import json
import shutil
from pathlib import Path

from . import shared

_OF_READERS = ("deletionVectors", "newToRead", "timestampNtz", "typeWidening", "v2Check", "variant")


def entry(lake, version):
    return Path(lake.directory, "_delta_log", f"{version:020}.json")


def actions(lake, version, kind):
    lines = map(json.loads, entry(lake, version).read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def write_entry(lake, version, lines):
    entry(lake, version).parent.mkdir(parents=True, exist_ok=True)
    entry(lake, version).write_text("\n".join(map(json.dumps, lines)))


def physical(name):
    return f"col-{name}"


def mapped_metadata(columns, partition_by=()):
    """Under column mapping. `columns` has each one's name, its first name and its type."""
    fields = [
        {
            "name": name,
            "type": datatype,
            "nullable": True,
            "metadata": {
                "delta.columnMapping.id": sum(first.encode()),
                "delta.columnMapping.physicalName": physical(first),
            },
        }
        for name, first, datatype in columns
    ]
    settings = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "9999"}
    return {
        "metaData": {
            "id": "00000000-0000-0000-0000-000000000001",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps({"type": "struct", "fields": fields}),
            "partitionColumns": list(partition_by),
            "configuration": settings,
        }
    }


def create_mapped(lake, types, partition_by, files):
    """Each file is its columns and its partition's values. No path tells of those."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    metadata = mapped_metadata([(name, name, kind) for name, kind in types.items()], partition_by)
    lines = [{"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}}, metadata]
    Path(lake.directory).mkdir()
    for number, (columns, values) in enumerate(files):
        path = Path(lake.directory, f"{number}.parquet")
        pq.write_table(pa.table({physical(name): held for name, held in columns.items()}), path)
        texts = dict(zip(map(physical, partition_by), values, strict=True))
        add = {"path": path.name, "partitionValues": texts, "size": path.stat().st_size}
        lines.append({"add": add | {"modificationTime": 0, "dataChange": True}})
    write_entry(lake, 0, lines)
    return lake


def queried(lake):
    """As tuples, by the one reader of deltalake that knows column mapping."""
    import deltalake
    import pyarrow as pa

    query = deltalake.QueryBuilder().register("t", lake.table())
    rows = pa.table(query.execute("SELECT * FROM t ORDER BY id")).to_pylist()
    return [tuple(row.values()) for row in rows]


def alter(lake, *, features=None, settings=None, fields=None):
    """Commits what deltalake cannot. `fields` has, by name, what to change in a column or add."""
    version = lake.version
    metadata = [m for number in range(version + 1) for m in actions(lake, number, "metaData")][-1]
    columns = {field["name"]: field for field in json.loads(metadata["schemaString"])["fields"]}
    for name, change in (fields or {}).items():
        columns[name] = columns.get(name, {"name": name, "nullable": True, "metadata": {}}) | change
    schema = json.dumps({"type": "struct", "fields": [*columns.values()]})
    lines = [{"metaData": metadata | {"configuration": settings or {}, "schemaString": schema}}]
    if features:
        both = [name for name in features if name.startswith(_OF_READERS)]
        versions = {"minReaderVersion": 3, "minWriterVersion": 7}
        lines.append({"protocol": versions | {"readerFeatures": both, "writerFeatures": features}})
    write_entry(lake, version + 1, lines)
    return lake


def copy_of_sparks(lake, name):
    """Makes the table one that Spark wrote, and gives its rows."""
    import pyarrow.parquet as pq

    folder = shared.require(f"tables/delta/{name}")
    shutil.copytree(folder / "table", lake.directory)
    for path in (Path(lake.directory), *Path(lake.directory).rglob("*")):
        path.chmod(0o755)
    return pq.read_table(folder / "rows.parquet").sort_by("id")


def widened_rows(lake):
    """The same for a plain table with `typeWidening`, whose rows deltalake does not read."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema(lake.table().schema().to_arrow())
    rows = pa.concat_tables(pq.read_table(path).cast(schema) for path in lake.live_files())
    return [tuple(row.values()) for row in rows.sort_by("id").to_pylist()]

"""Iceberg's side of a history of turns."""

import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from . import lakes
from .turns import Turns

ON_READ = [f"write.{verb}.mode = 'merge-on-read'" for verb in ("delete", "update", "merge")]


class IcebergTurns(Turns):
    format = lakes.Iceberg
    source = "{t}"
    branch = "main"

    @property
    def java(self):
        return self.spark.session._jvm.org.apache.iceberg

    def java_table(self):
        session = self.spark.session._jsparkSession
        return self.java.spark.Spark3Util.loadIcebergTable(session, self.spark.name)

    def create(self):
        if "v3" in self.features:
            self.row_numbers["row_id"] = "_row_id"
            self.row_version = "_last_updated_sequence_number"
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        properties = [f"'format-version' = {3 if 'v3' in self.features else 2}"]
        properties += ON_READ if "merge_on_read" in self.features else []
        self.sql(
            f"CREATE TABLE {{t}} ({columns}) USING iceberg PARTITIONED BY (p) "
            f"TBLPROPERTIES ({', '.join(properties)})"
        )

    def spark_loads(self):
        super().spark_loads()
        if "branch" in self.features:
            self.sql("ALTER TABLE {t} CREATE BRANCH work")
            self.branch, self.source = "work", "{t}.branch_work"
            self.options = {"branch": "work"}
            self.main = self.lake.version

    def step(self, action):
        super().step(action)
        if "branch" in self.features:
            assert self.lake.version == self.main

    def purge(self):
        """With no branch named, it erases from each."""
        if "branch" not in self.features:
            return super().purge()
        self.sql(f"ALTER TABLE {{t}} REPLACE BRANCH main AS OF VERSION {self.version()}")
        options, self.options = self.options, {}
        super().purge()
        self.options, self.main = options, self.lake.version
        return self.expect("{t}", self.rows.values())

    def snapshot(self):
        return self.lake.target.snapshot_by_name(self.branch)

    def version(self):
        return (snapshot := self.snapshot()) and snapshot.snapshot_id

    def sequence_number(self):
        return self.snapshot().sequence_number

    def as_of(self, version):
        return f"VERSION AS OF {version}"

    def check_feed(self, before, since):
        """Iceberg derives it from whole files, and cannot where there are delete files."""
        if self.features or since == self.version():
            return
        self.spark.sql(
            f"CALL test.system.create_changelog_view(table => '{self.lake.name}', "
            f"options => map('start-snapshot-id', '{since}'), changelog_view => 'feed')"
        )
        changes = self.changes_since(before)
        for row in changes:
            added = row["_change_type"] in ("insert", "update_postimage")
            row["_change_type"] = "INSERT" if added else "DELETE"
        self.expect("(SELECT * EXCEPT (_change_ordinal, _commit_snapshot_id) FROM feed)", changes)

    def spark_delete(self):
        if "equality" not in self.features:
            return super().spark_delete()
        ids = self.some_ids()
        name = self.rng.choice(["id", "s"])
        named = {self.rows[n][name] for n in ids}
        ids = [n for n, row in self.rows.items() if row[name] in named]
        print("    equality deletes by", name, ids)
        delta = self.java_table().newRowDelta()
        for place in sorted({self.rows[n].get("p") for n in ids}, key=str):
            keys = [self.rows[n][name] for n in ids if self.rows[n].get("p") == place]
            delta.addDeletes(self.equality_file(name, keys, place))
        delta.toBranch(self.branch).commit()
        self.gone |= {n: self.rows[n] for n in ids}
        return self.remove(ids)

    def equality_file(self, name, keys, place):
        """Spark has no statement that writes these, so they go through the Java API, as Flink's."""
        table, session = self.java_table(), self.spark.session
        number = table.schema().findField(name).fieldId()
        kind = self.lake.target.schema().as_arrow().field(name).type
        field = pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})
        path = Path(self.lake.directory, "data", f"{uuid.uuid4()}-deletes.parquet")
        pq.write_table(pa.table([keys], schema=pa.schema([field])), path)
        gateway = session.sparkContext._gateway
        numbers = gateway.new_array(gateway.jvm.int, 1)
        numbers[0] = number
        partition = self.java.data.GenericRecord.create(table.spec().partitionType())
        partition.setField("p", place)
        file = self.java.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(numbers)
        file.withPath(path.as_uri()).withFormat("parquet").withPartition(partition)
        return file.withRecordCount(len(keys)).withFileSizeInBytes(path.stat().st_size).build()

    def spark_alters(self):
        for name in ("id", "n"):
            self.sql(f"ALTER TABLE {{t}} ALTER COLUMN {name} TYPE bigint")
            self.columns[name] = "bigint"
        self.last_id += 1 << 33
        self.sql("ALTER TABLE {t} RENAME COLUMN n TO m")
        self.columns["m"], self.columns["n"] = "bigint", "string"
        default = "unset" if "v3" in self.features else None
        self.reshape(lambda row: row | {"m": row.get("n"), "n": default})
        self.defaults = {"n": default}
        text = self.java.types.Types.StringType.get()
        literal = default and self.java.expressions.Literal.of(default)
        self.java_table().updateSchema().addColumn("n", text, None, literal).commit()
        if "equality" not in self.features:
            self.sql("ALTER TABLE {t} ADD PARTITION FIELD bucket(2, id)")
            self.most_partitions *= 3

    def call_procedure(self, name, arguments=""):
        self.sql(f"CALL test.system.{name}(table => '{self.lake.name}'{arguments})")

    def spark_optimize(self):
        options = "options => map('min-input-files', '2')"
        self.call_procedure("rewrite_data_files", f", branch => '{self.branch}', {options}")

    def spark_checkpoint(self):
        self.call_procedure("rewrite_manifests")
        self.main = self.lake.version

    def spark_vacuum(self):
        self.call_procedure("expire_snapshots", ", older_than => TIMESTAMP '9999-01-01'")
        self.lose_history()

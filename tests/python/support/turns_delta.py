"""Delta's side of a history of turns."""

from pathlib import Path

from . import lakes, spark_tables
from .turns import Turns

PROPERTIES = {
    "vectors": "delta.enableDeletionVectors = true",
    "feed": "delta.enableChangeDataFeed = true",
    "tracking": "delta.enableRowTracking = true",
    "timestamps": "delta.enableInCommitTimestamps = true",
    "checkpoints": "delta.checkpointPolicy = 'v2'",
    "widening": "delta.enableTypeWidening = true",
    "mapping": "delta.columnMapping.mode = 'name'",
    "rules": "delta.feature.allowColumnDefaults = 'supported'",
}
FEATURES = [*PROPERTIES, "clustering", "variant"]
INTERVAL = 5


class DeltaTurns(Turns):
    format = lakes.Delta
    source = "{t}"

    def create(self):
        if "tracking" in self.features:
            self.row_numbers["row_id"] = "_metadata.row_id"
            self.row_version = "_metadata.row_commit_version"
        if "variant" in self.features:
            self.columns["v"] = "variant"
        columns = {name: f"{name} {kind}" for name, kind in self.columns.items()}
        if "rules" in self.features:
            self.columns["c"], self.defaults = "int", {"c": 42}
            columns["c"] = "c int DEFAULT 42"
            columns["g"] = "g int GENERATED ALWAYS AS (c * 2 + 1)"
            columns["k"] = "k bigint GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 3)"
            self.row_numbers["identity"] = "k"
        layout = "CLUSTER BY (id, at)" if "clustering" in self.features else "PARTITIONED BY (p)"
        properties = [text for name, text in PROPERTIES.items() if name in self.features]
        self.sql(
            f"CREATE TABLE {{t}} ({', '.join(columns.values())}) USING delta {layout} "
            f"TBLPROPERTIES ({', '.join([f'delta.checkpointInterval = {INTERVAL}', *properties])})"
        )
        if "rules" in self.features:
            self.sql("ALTER TABLE {t} ADD CONSTRAINT small CHECK (c IS NULL OR c < 1000)")

    def computed(self, row):
        if "rules" not in self.features:
            return row
        return row | {"g": None if row.get("c") is None else row["c"] * 2 + 1}

    def version(self):
        entries = Path(self.lake.directory, "_delta_log").glob("[0-9]" * 20 + ".json")
        return max(int(path.stem) for path in entries)

    sequence_number = version

    def select(self, source, more=""):
        """The writer chooses identities, so the model has none."""
        rows = super().select(source, more)
        for row in rows if "rules" in self.features else ():
            assert row.pop("k") in range(10, 1 << 63, 3)
        return rows

    def as_of(self, version):
        if "timestamps" not in self.features:
            return f"VERSION AS OF {version}"
        history = self.spark.sql("DESCRIBE HISTORY {t}")
        times = [entry["timestamp"].astimezone() for entry in history]
        assert times == sorted(set(times), reverse=True)
        return f"TIMESTAMP AS OF '{times[history[0]['version'] - version].isoformat()}'"

    def check_feed(self, before, since):
        if "feed" not in self.features or since == self.version():
            return
        changes = f"table_changes('{{t}}', {since + 1})"
        source = f"(SELECT * EXCEPT (_commit_version, _commit_timestamp) FROM {changes})"
        self.expect(source, self.changes_since(before))

    def lose_history(self):
        super().lose_history()
        spark_tables.forget_delta_logs(self.spark.session)

    def spark_alters(self):
        if "widening" in self.features:
            for name, kind in {"id": "bigint", "n": "bigint", "d": "decimal(22,4)"}.items():
                self.sql(f"ALTER TABLE {{t}} ALTER COLUMN {name} TYPE {kind}")
                self.columns[name] = kind
            self.last_id += 1 << 33
        if "mapping" in self.features:
            self.sql("ALTER TABLE {t} RENAME COLUMN n TO m")
            self.columns["m"] = self.columns.pop("n")
            self.reshape(lambda row: row | {"m": row.get("n"), "n": None})
        name = "n" if "mapping" in self.features else "added"
        self.sql(f"ALTER TABLE {{t}} ADD COLUMN {name} string")
        self.columns[name] = "string"

    def spark_optimize(self):
        self.sql("OPTIMIZE {t}")

    def spark_checkpoint(self):
        delta = self.spark.session._jvm.org.apache.spark.sql.delta
        delta.DeltaLog.forTable(self.spark.session._jsparkSession, self.lake.directory).checkpoint()

    def spark_vacuum(self):
        self.sql("VACUUM {t} RETAIN 0 HOURS")
        self.lose_history()

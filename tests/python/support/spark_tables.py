"""Spark's view of a table of `lakes`, through Delta's and Iceberg's own code."""

import os

import pytest

# With a few rows, planning, compiling and scheduling are all that a query costs.
CHEAP = {
    "spark.databricks.delta.merge.materializeSource": "none",
    "spark.databricks.delta.retentionDurationCheck.enabled": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.maxPlanStringLength": "100",
    # It would keep equality deletes in the types of the query that first read them.
    "spark.sql.iceberg.executor-cache.enabled": "false",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
}


def session_for(spark, folder=None):
    """A new session. Its catalog `test` is the one that `lakes.Iceberg(folder)` has."""
    if "PCOW_JARS" not in os.environ:
        pytest.skip("PCOW_JARS is not set: run under scripts/with-python")
    catalog = {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "jdbc",
        ".uri": f"jdbc:sqlite:{folder}/catalog.db",
        ".warehouse": f"file://{folder}",
        ".cache-enabled": "false",
    }
    session = spark.newSession()
    for name, value in CHEAP.items():
        session.conf.set(name, value)
    for name, value in catalog.items() if folder else ():
        session.conf.set("spark.sql.catalog.test" + name, value)
    return session


def forget_delta_logs(spark):
    """Spark's next query reads each log anew, from its checkpoint, as a new reader would."""
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


class SparkTable:
    """In a statement, `{t}` stands for the table, which need not exist yet."""

    def __init__(self, spark, lake):
        self.session = session_for(spark, lake.folder)
        self.name = f"delta.`{lake.directory}`" if lake.kind == "delta" else f"test.{lake.name}"

    def sql(self, statement):
        """The rows of the result, as dicts."""
        found = self.session.sql(statement.replace("{t}", self.name)).collect()
        return [row.asDict(recursive=True) for row in found]

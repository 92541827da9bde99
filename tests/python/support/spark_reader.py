"""Spark on this machine alone, with the jars of Delta and Iceberg, set up for small data."""

import os
import sys

# With only its first compiler, the JVM would keep too little code for Spark's planner.
QUICK_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Xms2g -Xmn1g "
    "-XX:MetaspaceSize=512m"
)
TABLE_FORMATS = {
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
}


def set_environment():
    """The JVM takes these when it starts, and a cluster that it runs later needs the last."""
    os.environ.update(
        PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_SCALA_VERSION="2.13"
    )


def start(scratch):
    from pyspark.sql import SparkSession

    set_environment()
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraClassPath": os.environ.get("PCOW_JARS", "") + "/*",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.driver.memory": "3g",
        "spark.local.dir": str(scratch),
        "spark.log.level": "ERROR",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.codegen.cache.maxEntries": "2000",
        "spark.sql.parquet.enableVectorizedReader": "true",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    } | (TABLE_FORMATS if "PCOW_JARS" in os.environ else {})
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def read_spark(spark, path, where="true"):
    """The rows that pass a SQL filter, which Spark pushes down to the file, as an Arrow table."""
    return spark.read.parquet(str(path)).where(where).toArrow()

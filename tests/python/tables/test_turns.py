"""The short form of engines_turns.py."""

from support.turns_delta import DeltaTurns
from support.turns_iceberg import IcebergTurns


def test_spark_reads_our_change_of_its_delta_table(spark, tmp_path):
    turns = DeltaTurns(spark, tmp_path, ["vectors", "feed", "tracking"], 0)
    turns.begin()
    turns.step(turns.upsert)


def test_spark_goes_on_from_our_changes_of_its_iceberg_table(spark, tmp_path):
    features = ["v3", "merge_on_read", "equality"]
    IcebergTurns(spark, tmp_path, features, 0).play(["upsert", "compact"], [])

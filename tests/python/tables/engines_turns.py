"""Spark and we take turns at tables with each feature. Run by `make test-engines`."""

import random

import pytest
from support.generate import seeds
from support.turns_delta import FEATURES, DeltaTurns
from support.turns_iceberg import IcebergTurns

OURS = ["upsert", "update", "delete", "forget", "redact", "purge", "compact"]
THEIRS = ["alters", "merge", "merge", "delete", "insert", "optimize", "checkpoint", "vacuum"]

ICEBERG = {
    "copy_on_write": [],
    "merge_on_read": ["merge_on_read"],
    "v3": ["v3", "merge_on_read"],
    "equality": ["equality"],
    "branch": ["branch", "merge_on_read"],
    "all": ["v3", "merge_on_read", "equality", "branch"],
}


@pytest.mark.parametrize("seed", seeds(1))
def test_spark_and_we_take_turns_at_delta_with_all_features(spark, tmp_path, seed):
    DeltaTurns(spark, tmp_path, FEATURES, seed).play(OURS, THEIRS)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("feature", ["plain", *FEATURES])
def test_spark_and_we_take_turns_at_delta(spark, tmp_path, feature, seed):
    """Spark needs seconds for each step on Delta, so a seed plays only some."""
    rng = random.Random(f"{feature} {seed}")
    ours = ["upsert", *rng.sample(OURS[1:], 2)]
    needed = "checkpoint" if feature == "checkpoints" else "alters"
    DeltaTurns(spark, tmp_path, [feature], seed).play(ours, [needed, *rng.sample(THEIRS[1:], 2)])


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("case", ICEBERG)
def test_spark_and_we_take_turns_at_iceberg(spark, tmp_path, case, seed):
    IcebergTurns(spark, tmp_path, ICEBERG[case], seed).play(OURS, THEIRS)

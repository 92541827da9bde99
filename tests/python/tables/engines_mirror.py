"""A long stream of Debezium, into every target. Run by `make test-engines`."""

import pytest
from support import debezium, targets


@pytest.mark.parametrize("exists", [False, True], ids=["created", "existing"])
@pytest.mark.parametrize("kind", ["file", "directory", "s3", "delta", "iceberg"])
def test_200_batches_with_replays_late_events_and_a_new_column(request, tmp_path, kind, exists):
    debezium.mirror(targets.KINDS[kind](tmp_path, request), 200, exists=exists, check_every=10)

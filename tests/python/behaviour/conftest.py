"""Runs each rule of docs/datasets.md and docs/erasure.md on every target that it can apply to.

A Spark job takes seconds, so every rule runs on its tasks with no JVM, and on a cluster only for
the targets that its `on_spark` names.
PCOW_TARGETS=delta,spark_iceberg runs every rule on just those.
PCOW_MEMORY=1 makes their batches spill.
"""

import os

import pytest
from support import targets

USUAL = {"file", "directory", "s3", "delta", "iceberg", "tasks_directory", "tasks_delta"}


def pytest_generate_tests(metafunc):
    if "target" not in metafunc.fixturenames:
        return

    def marked(name):
        return {each for mark in metafunc.definition.iter_markers(name) for each in mark.args}

    def marks(name):
        # That mark sanitizes only the program. `make test` has another run for the package.
        is_program = name == "directory" and targets.COMMAND in marked("needs")
        return [pytest.mark.cluster] * (name in on_spark) + [pytest.mark.sanitized] * is_program

    on_spark = {name for name in targets.KINDS if name.startswith("spark_")}
    chosen = USUAL | {f"spark_{name}" for name in marked("on_spark")}
    if named := os.environ.get("PCOW_TARGETS"):
        chosen = set(named.split(","))
        assert chosen <= set(targets.KINDS)
    kinds = [
        pytest.param(name, marks=marks(name))
        for name, kind in targets.KINDS.items()
        if name in chosen and marked("needs") <= kind.has
    ]
    if not kinds:
        kinds = [pytest.param(None, marks=pytest.mark.on_no_target)]
    metafunc.parametrize("target", kinds, indirect=True)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not item.get_closest_marker("on_no_target")]


@pytest.fixture
def target(request, tmp_path):
    """A place for data, which `make` or `adopt` fills."""
    (tmp_path / "target").mkdir()
    made = targets.KINDS[request.param](tmp_path / "target", request)
    if memory := os.environ.get("PCOW_MEMORY"):
        made.allow(int(memory))
    return made

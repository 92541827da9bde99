"""Fixtures that every test may ask for. The helpers that need no fixture are in support/."""

import os
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytest.register_assert_rewrite("support")

from support import program, shared, spark_cluster, spark_reader  # noqa: E402
from support import s3 as object_store  # noqa: E402

# The tests, and the processes that they start, import the package from the build. Python can load
# a sanitized one only under scripts/with-asan, and else takes that of the release build above it.
CAN_LOAD = program.BUILD.name != "asan" or "libasan" in os.environ.get("LD_PRELOAD", "")
PACKAGE = str((program.BUILD if CAN_LOAD else program.BUILD.parent) / "python")
sys.path.insert(0, PACKAGE)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PACKAGE, os.environ.get("PYTHONPATH")]))
# There `pcow` finds `pcow-table` too, and that finds this Python.
os.environ["PATH"] = os.pathsep.join([PACKAGE, os.path.dirname(sys.executable), os.environ["PATH"]])


@pytest.fixture
def parquet(tmp_path):
    """Writes a table, or a dict of columns, with pyarrow's options, and returns the path."""

    def write(columns, name="table.parquet", **options):
        pq.write_table(pa.table(columns), tmp_path / name, **options)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def pqaudit():
    """The outside judge, as a module: `faults(path)`, `residue(path, needles)`, `kept(a, b)`."""
    return shared.require_judge()


@pytest.fixture(scope="session")
def corpus():
    """The folder of files by many real writers."""
    return shared.require("corpus")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One local Spark session, which takes several seconds to start."""
    session = spark_reader.start(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A Spark session with two executor processes. It ends the session of `spark`."""
    session = spark_cluster.start(tmp_path_factory.mktemp("cluster"))
    yield session
    session.stop()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    server = object_store.Server(tmp_path_factory.mktemp("minio"))
    yield server
    server.stop()


@pytest.fixture
def s3(minio, monkeypatch):
    """A new bucket on 127.0.0.1. For the length of the test, the AWS_* variables lead there."""
    bucket = object_store.Bucket(minio)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in bucket.env.items():
        monkeypatch.setenv(name, value)
    yield bucket
    bucket.proxy.stop()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `--dist loadgroup`, one worker takes all tests of Spark, and so starts it once."""

    def uses(item, name):
        return name in item.fixturenames or item.get_closest_marker(name) is not None

    items.sort(key=lambda item: uses(item, "cluster"))
    for item in items:
        if uses(item, "spark") or uses(item, "cluster"):
            item.add_marker(pytest.mark.xdist_group("spark"))

"""parquet_cow.spark on separate executor processes, for each kind of target."""

import os
import pickle
import random
import traceback
import zlib
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from parquet_cow.spark import _job, _stages
from py4j.protocol import Py4JError
from pyspark import RDD, TaskContext
from pyspark.errors import PySparkException
from support import lakes
from support.program import snapshot
from support.stored_index import make_newer

import parquet_cow
from parquet_cow import parts
from parquet_cow import spark as cow

KINDS = ["directory", "s3", "delta", "iceberg"]
SCHEMA = pa.schema({"id": pa.int64(), "email": pa.string(), "city": pa.string()})
CITIES = ["Lima", "Oslo", "São Paulo"]


def person(number, city=None, email=None):
    email = email or f"person-{number}@example.org"
    return {"id": number, "email": email, "city": city or CITIES[number % 3]}


def table_of(people):
    return pa.Table.from_pylist(people, SCHEMA)


class Directory:
    def __init__(self, request, tmp_path):
        self.target = self.root = tmp_path / "people"
        self.files = None

    def append(self, people):
        name = f"{people[0]['id']}-{{i}}.parquet"
        where = {"filesystem": self.files, "basename_template": name}
        pq.write_to_dataset(table_of(people), self.root, ["city"], **where)

    def read(self):
        return ds.dataset(self.root, filesystem=self.files, partitioning="hive").to_table()

    def contents(self):
        """All that is stored, but for the indexes."""
        everything = snapshot(self.root.parent).items()
        return {name: data for name, data in everything if data and "-of-" not in name}


class Bucket(Directory):
    def __init__(self, request, tmp_path):
        self.s3 = s3 = request.getfixturevalue("s3")
        self.root, self.files = f"{s3.name}/people", s3.fs
        storage = parquet_cow.Storage(**s3.options)
        self.target = parquet_cow.Dataset(s3.url("people"), storage=storage)

    def contents(self):
        everything = self.s3.snapshot().items()
        return {name: data for name, data in everything if data and "-of-" not in name}


class Delta(Directory):
    def append(self, people):
        from deltalake import write_deltalake

        write_deltalake(self.root, table_of(people), partition_by="city", mode="append")

    def read(self):
        from deltalake import DeltaTable

        return DeltaTable(self.root).to_pyarrow_dataset().to_table()


class Iceberg(Directory):
    def __init__(self, request, tmp_path):
        from pyiceberg.catalog.sql import SqlCatalog

        self.root = tmp_path / "warehouse" / "people"
        self.catalog = SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db")
        self.catalog.create_namespace("db")
        self.target = self.catalog.create_table("db.people", SCHEMA, self.root.as_uri())
        with self.target.update_spec() as spec:
            spec.add_identity("city")

    def append(self, people):
        self.catalog.load_table("db.people").append(table_of(people))

    def read(self):
        return self.catalog.load_table("db.people").scan().to_arrow()


@pytest.fixture(params=KINDS)
def lake(request, tmp_path):
    """Sixty people in six files, in no order, with a `model` of them by id."""
    kinds = {"directory": Directory, "s3": Bucket, "delta": Delta, "iceberg": Iceberg}
    made = kinds[request.param](request, tmp_path)
    people = [person(number) for number in random.Random(1).sample(range(60), 60)]
    made.append(people[:30])
    made.append(people[30:])
    made.model = {row["id"]: row for row in people}
    return made


def only(*kinds):
    return pytest.mark.parametrize("lake", [k for k in KINDS if k in kinds] or KINDS, indirect=True)


def assert_as_modelled(lake):
    rows = sorted(lake.read().to_pylist(), key=lambda row: row["id"])
    assert rows == [lake.model[number] for number in sorted(lake.model)]


def frame(cluster, rows):
    return cluster.createDataFrame(pa.Table.from_pylist(rows))


def upsert_some(cluster, lake):
    """Ten updates, one of which moves to a new partition, and five inserts."""
    rows = [person(number, email=f"new-{number}") for number in range(51, 65)]
    rows.append(person(7, city="Rome"))
    report = cow.upsert(lake.target, frame(cluster, rows), key="id")
    lake.model |= {row["id"]: row for row in rows}
    assert_as_modelled(lake)
    return report


def data_files(lake):
    return [name for name in lake.contents() if name.endswith(".parquet")]


def test_changes_equal_a_model(cluster, lake):
    report = upsert_some(cluster, lake)
    assert (report.rows_updated, report.rows_moved, report.rows_inserted) == (10, 1, 5)
    assert (report.files_indexed, report.keys_unmatched) == (6, 0)
    written = report.files_rewritten + report.files_added

    changes = [{"id": number, "email": "again"} for number in (7, 62, 999)]
    report = cow.update(lake.target, frame(cluster, changes), key=["id"])
    lake.model[7]["email"] = lake.model[62]["email"] = "again"
    assert (report.rows_updated, report.keys_unmatched, report.files_rewritten) == (2, 1, 2)
    assert report.files_indexed == written

    keys = [person(3), person(3), person(4, city="Rome"), person(7, city="Rome")]
    report = cow.delete(lake.target, frame(cluster, keys), key=["city", "id"])
    del lake.model[3], lake.model[7]
    assert (report.rows_deleted, report.keys_unmatched, report.files_removed) == (2, 1, 1)
    assert_as_modelled(lake)


def test_a_task_that_fails_once_or_runs_twice_does_no_harm(
    cluster, lake, monkeypatch, tmp_path_factory
):
    log = tmp_path_factory.mktemp("failures")

    def unreliably(stage, messages):
        task, messages = TaskContext.get(), list(messages)
        list(stage(messages))
        if task.partitionId() == task.attemptNumber() == 0:
            (log / stage.__name__).touch()
            raise OSError("the disk fell off")
        return stage(messages)

    @dataclass(frozen=True)
    class Unreliable(_stages.Stages):
        def rewrite(self, messages):
            return unreliably(super().rewrite, messages)

        def settle(self, messages):
            return unreliably(super().settle, messages)

    monkeypatch.setattr(_job, "Stages", Unreliable)
    report = upsert_some(cluster, lake)
    assert sorted(os.listdir(log)) == ["rewrite", "settle"]
    assert (report.rows_updated, report.rows_inserted) == (10, 5)
    superseded = report.files_rewritten if report.snapshot else 0
    assert len(data_files(lake)) == 6 + report.files_added + superseded


def test_a_failed_job_leaves_nothing_behind(cluster, lake, monkeypatch):
    @dataclass(frozen=True)
    class Doomed(_stages.Stages):
        def settle(self, messages):
            raise OSError("the disk fell off")

    before = lake.contents()
    monkeypatch.setattr(_job, "Stages", Doomed)
    with pytest.raises(Exception, match="the disk fell off"):
        upsert_some(cluster, lake)
    assert lake.contents() == before


@only("directory", "delta")
def test_a_key_that_another_writer_adds_meanwhile_is_not_doubled(cluster, lake, monkeypatch):
    commit, rivals = parts.Snapshot.commit, [[person(62)]]

    def lose(*arguments):
        if rivals:
            lake.append(rivals.pop())
        return commit(*arguments)

    monkeypatch.setattr(parts.Snapshot, "commit", lose)
    report = upsert_some(cluster, lake)
    assert (report.rows_updated, report.rows_inserted, report.races_lost) == (11, 4, 1)


@only("delta")
def test_two_spellings_of_a_key_hide_no_other_key(cluster, lake):
    keys = [{"id": zeros + str(number)} for number in range(12) for zeros in ("", "0")]
    cow.delete(lake.target, frame(cluster, [*keys, {"id": "59"}]), key="id")
    lake.model = {number: row for number, row in lake.model.items() if 12 <= number < 59}
    assert_as_modelled(lake)


@only("directory", "delta")
def test_no_changes_commit_nothing(cluster, lake):
    before = lake.contents()
    report = cow.upsert(lake.target, frame(cluster, [person(1)]).where("id < 0"), key="id")
    assert report == cow.TableReport(files_indexed=6)
    assert lake.contents() == before


@only("directory", "delta")
def test_a_key_of_partition_columns_needs_no_index(cluster, lake):
    report = cow.delete(lake.target, frame(cluster, [{"city": "Oslo"}]), key="city")
    lake.model = {number: row for number, row in lake.model.items() if row["city"] != "Oslo"}
    assert (report.rows_deleted, report.files_removed) == (20, 2)
    # Iceberg's files store their partition columns.
    assert report.files_indexed == (6 if isinstance(lake, Iceberg) else 0)
    assert_as_modelled(lake)


@only("directory")
def test_a_damaged_index_is_built_again(cluster, lake):
    states = [cow.build_index(lake.target, key="id", shards=n) for n in (None, 3, None)]
    assert [(state.rows, state.files_added) for state in states] == [(60, 6), (60, 6), (60, 0)]
    shards = sorted(Path(f"{lake.root}.pcow").glob("*/*-of-*"))
    assert [shard.name[-6:] for shard in shards] == ["0-of-3", "1-of-3", "2-of-3"]
    for shard in shards:
        for path in shard.iterdir():
            path.write_bytes(path.read_bytes()[:-3])
    assert upsert_some(cluster, lake).files_indexed == 6


@only("directory", "delta")
def test_what_executors_write_is_no_more_open_than_the_data(cluster, lake):
    for path in (lake.root, *lake.root.rglob("*")):
        path.chmod(0o750 if path.is_dir() else 0o640)
    upsert_some(cluster, lake)
    for path in lake.root.parent.rglob("*"):
        assert path.stat().st_mode & 0o777 == (0o750 if path.is_dir() else 0o640), path


@only("directory", "delta")
def test_shards_have_the_names_and_files_that_later_releases_look_for(cluster, lake):
    home = Path(cow.build_index(lake.target, key=["id", "email"], shards=2).directory)
    folder = "shards" if type(lake) is Directory else "index"
    key = "1+2" if type(lake) is Iceberg else "email+id"
    shards = [Path(f"{lake.root}.pcow/{folder}/{key}@{n}-of-2") for n in range(2)]
    assert sorted(home.iterdir()) == shards
    files = list(map(str, lake.root.rglob("*.parquet")))
    for number, shard in enumerate(shards):
        with parquet_cow.Index(shard, key.split("+")) as index:
            held = {file.name for file in index.describe().files}
        assert held == {path for path in files if zlib.crc32(path.encode()) % 2 == number}


@only("delta")
def test_an_index_of_a_newer_format_is_left_alone_until_it_is_built_again(cluster, lake):
    shard_home = Path(cow.build_index(lake.target, key="id", shards=1).directory)
    (shard,) = shard_home.iterdir()
    make_newer(shard)
    before = snapshot(shard)
    report = upsert_some(cluster, lake)
    assert (report.rows_updated, report.files_indexed) == (10, 0)
    assert snapshot(shard) == before
    assert cow.build_index(lake.target, key="id").rows == 65


@pytest.fixture
def received(monkeypatch):
    """All that the tasks hand to the driver, pickled."""
    collect, results = RDD.collect, bytearray()

    def record(rdd):
        result = collect(rdd)
        results.extend(pickle.dumps(result))
        return result

    monkeypatch.setattr(RDD, "collect", record)
    return results


@only("directory")
def test_the_changes_stay_off_the_driver(cluster, lake, received):
    noise = "concat_ws('', transform(sequence(1, 20), i -> sha2(string(id * 100 + i), 256)))"
    changes = cluster.range(2000).selectExpr("id", f"{noise} AS email", "'Oslo' AS city")
    report = cow.upsert(lake.target, changes, key="id")
    assert (report.rows_updated, report.rows_inserted) == (60, 1940)
    assert 0 < len(received) < 2000 * 1280 / 20


@pytest.mark.parametrize("kind", lakes.FORMATS, ids=lambda kind: kind.kind)
def test_a_table_in_a_bucket_is_reached_with_its_own_settings(cluster, s3, tmp_path, kind):
    """The executors have no AWS_* variables."""
    # The proxy is a thread, which cannot answer while deltalake holds the GIL.
    s3.options["endpoint"] = f"http://127.0.0.1:{s3.server.port}"
    s3.keep_versions()
    lake = kind(tmp_path, s3).create(table_of(list(map(person, range(6)))), ["city"])
    rows = [person(1, email="new"), person(2, city="Rome"), person(6)]
    cow.upsert(lake.target, frame(cluster, rows), key="id")
    report = cow.forget(lake.target, frame(cluster, [person(3)]), key="email", purge=True)
    assert lake.rows() == [person(0), *rows[:2], person(4), person(5), rows[2]]
    assert report.remaining == ()
    assert not [key for key, version in s3.versions() if b"person-3@" in s3.get(key, version)]


def test_a_target_of_another_kind_is_told_what_to_pass(cluster):
    with pytest.raises(TypeError, match="a path, a Dataset"):
        cow.build_index(cluster, key="id")


def test_forget_leaves_no_trace_and_keeps_the_subjects_off_the_driver(cluster, lake, received):
    subjects = [{"email": f"person-{number}@example.org"} for number in (5, 6, 999)]
    # With more shards than files, one is empty.
    cow.build_index(lake.target, key="email", shards=7)
    report = cow.forget(lake.target, frame(cluster, subjects), key="email", purge=True)
    del lake.model[5], lake.model[6]
    assert_as_modelled(lake)
    assert (report.change.rows_deleted, report.change.keys_unmatched) == (2, 1)
    assert report.remaining == ()
    assert b"person-999@" not in received
    for name, data in lake.contents().items():
        assert b"person-5@" not in data
        if name.endswith(".parquet") and "_delta_log" not in name:
            emails = pq.read_table(pa.BufferReader(data), read_dictionary=["email"])["email"]
            assert not any("person-5@" in str(chunk.dictionary.tolist()) for chunk in emails.chunks)


@only("directory", "delta")
def test_forget_redacts_and_says_what_it_cannot_vouch_for(cluster, lake):
    (lake.root / "_notes.txt").write_text("person-5@example.org")
    subjects = frame(cluster, [{"email": "person-5@example.org"}])
    report = cow.forget(lake.target, subjects, key="email", redact={"email": "gone"})
    (lake.root / "_notes.txt").unlink()
    lake.model[5]["email"] = "gone"
    assert_as_modelled(lake)
    assert "other_file" in {trace.place for trace in report.remaining}


def printed_by_forget(cluster, target, subject):
    with pytest.raises((parquet_cow.Error, OSError, Py4JError, PySparkException)) as caught:
        cow.forget(target, frame(cluster, [subject]), key=list(subject))
    return "".join(traceback.format_exception(caught.value))


@only("directory", "delta")
def test_a_subject_that_does_not_fit_is_not_quoted(cluster, lake):
    printed = printed_by_forget(cluster, lake.target, {"id": CITIES[1]})
    assert 'BadBatchError: column "id": the subject' in printed.replace(f"{lake.root}: ", "")
    assert CITIES[1] not in printed


@only("directory", "delta")
def test_a_task_that_fails_in_a_subjects_partition_does_not_name_it(cluster, lake):
    """A directory's fault comes as a refusal, and a table's as a failure of Spark's."""
    path = next(lake.root.rglob(f"city={CITIES[1]}/*.parquet"))
    if type(lake) is Directory:
        os.truncate(path, 99)
    else:
        path.unlink()
    printed = printed_by_forget(cluster, lake.target, {"city": CITIES[1], "id": 1})
    assert "/city=***/" in printed
    assert CITIES[1] not in printed


@only("delta")
def test_the_driver_does_not_name_a_file_that_is_called_after_a_subject(cluster, lake, monkeypatch):
    def refuse(history, taint):
        raise PermissionError(13, "Permission denied", f"{lake.root}/{person(5)['email']}.txt")

    monkeypatch.setattr("parquet_cow.delta._history.DeltaHistory.traces", refuse)
    printed = printed_by_forget(cluster, lake.target, {"email": person(5)["email"]})
    assert f"is committed, but then: [Errno 13] Permission denied: '{lake.root}/***.txt'" in printed
    assert "person-5@" not in printed


if "directory" in KINDS:

    @only("directory")
    @pytest.mark.parametrize("on_spark", [True, False])
    def test_any_erasure_clears_every_index(cluster, lake, on_spark):
        cow.build_index(lake.target, key="id")
        parquet_cow.build_index(lake.target, key="id")
        if on_spark:
            cow.forget(lake.target, frame(cluster, [{"id": 5}]), key="id")
        else:
            parquet_cow.forget(lake.target, pa.table({"id": [5]}), key="id")
        assert not list(Path(f"{lake.root}.pcow").glob("*/*-of-*"))
        (state,) = parquet_cow.index_status(lake.target)
        assert (state.damage, state.files_replaced) == (None, 0)
        with parquet_cow.Index(state.directory) as index:
            assert index.describe().rows < 60

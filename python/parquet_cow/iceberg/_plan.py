"""Reads an Iceberg table's live files, and commits their replacements."""

from __future__ import annotations

import errno
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from copy import copy

from pyiceberg.exceptions import CommitFailedException, ValidationError
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import CommitTableResponse, Table
from pyiceberg.table.delete_file_index import DeleteFileIndex
from pyiceberg.table.refs import MAIN_BRANCH
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.table.update import (
    AddSnapshotUpdate,
    AssertCurrentSchemaId,
    AssertDefaultSpecId,
    AssertRefSnapshotId,
    AssertTableUUID,
    SetSnapshotRefUpdate,
)
from pyiceberg.typedef import Record

from parquet_cow._arguments import instance
from parquet_cow._tables.layout import DataFile, Outcome
from parquet_cow._tables.plan import LostRace, Plan, back_off
from parquet_cow._tables.store import S3, Store, path_of
from parquet_cow.delta._log import log_files
from parquet_cow.errors import (
    CommitUnknownError,
    InvalidArgumentError,
    StorageError,
    UnsupportedError,
)
from parquet_cow.iceberg._catalog import commit, has_landed
from parquet_cow.iceberg._columns import Alteration
from parquet_cow.iceberg._equality import EqualityFiles
from parquet_cow.iceberg._history import IcebergHistory
from parquet_cow.iceberg._layout import IcebergLayout, data_file_of, partition_of, store_of
from parquet_cow.iceberg._manifests import ContentFile, is_live, manifests_of, read_entries
from parquet_cow.iceberg._metrics import Describer
from parquet_cow.iceberg._snapshot import Manifests, SnapshotWriter

OPERATION = "parquet-cow.operation"
OPERATION_ID = "parquet-cow.operation-id"
_LOOKS_AFTER_A_FAILURE = 4
_DIRECTORIES = (
    "write.data.path",
    "write.metadata.path",
    "write.object-storage.path",
    "write.folder-storage.path",
)
_REFUSED_ON_S3 = ("s3.role-arn", "client.role-arn", "s3.signer", "s3.proxy-uri", "s3.sse.md5")


def _scope(file: ContentFile) -> Record:
    return Record(partition_of(file))


class IcebergPlan(Plan):
    layout: IcebergLayout
    _is_alone = False
    """A branch was named, so an erasure visits no other."""

    def __init__(self, table: Table, store: Store) -> None:
        """Refreshes `table`, now, at each reading and after a commit."""
        if not isinstance(table, Table):
            raise TypeError(
                "the target must be a pyiceberg Table, as catalog.load_table(name) gives, "
                f"not {type(table).__name__}"
            )
        self._callers = table
        self.location = path_of(table.refresh().location())
        super().__init__(store_of(table, store))

    @property
    def ref(self) -> str:
        return MAIN_BRANCH if self.branch is None else self.branch

    def on(self, branch: str) -> IcebergPlan:
        plan = copy(self)
        Plan.__init__(plan, self.store)
        plan.branch = None if instance(branch, str, "branch") == MAIN_BRANCH else branch
        plan._is_alone = True
        return plan

    def other_branches(self) -> list[IcebergPlan]:
        refs = {} if self._is_alone else self._callers.refs()
        names = (name for name, ref in refs.items() if ref.snapshot_ref_type == "branch")
        return [self.on(name) for name in names if name != MAIN_BRANCH]

    def _head(self) -> Snapshot | None:
        ref = self.table.refs().get(self.ref)
        if self.branch is not None and not (ref and ref.snapshot_ref_type == "branch"):
            what = "a tag, which never moves" if ref else "no branch of the table"
            raise InvalidArgumentError(f'{self.location}: "{self.branch}" is {what}')
        return self.table.snapshot_by_name(self.ref)

    def _load(self) -> Table:
        return copy(self._callers.refresh())

    def _read(self) -> None:
        self.table = table = self._load()
        self._alteration: Alteration | None = None
        self.location = path_of(table.location())
        self._refuse_features()
        self.layout = IcebergLayout(table, store_of(table, self.store))
        self.shape = repr((self.layout.root, self.layout.spec))
        named = map(path_of, filter(None, map(self.table.properties.get, _DIRECTORIES)))
        self.other_directories = [d for d in named if not f"{d}/".startswith(f"{self.location}/")]
        self.head, self.layout.branch = self._head(), self.branch
        # One that only records removals is not carried over, and matters to an erasure alone.
        needs_all = self.operation not in ("update", "upsert", "delete", "compact", "alter")
        self.manifests: Manifests = {
            manifest: read_entries(table.io, manifest)
            for manifest in manifests_of(table.io, self.head)
            if needs_all or manifest.has_added_files() or manifest.has_existing_files()
        }
        self.files = self._live_files()

    def _alter(self) -> None:
        former = self.layout
        self._alteration = Alteration(self.table, former, self.changes)
        self.layout = IcebergLayout(self._alteration.table, former.store)
        self.layout.branch, self.layout.equality = former.branch, former.equality
        self.shape = repr((self.layout.root, self.layout.spec))

    def _refuse(self, feature: str) -> UnsupportedError:
        return UnsupportedError(f"{self.location}: the table has {feature}, which is not supported")

    def _refuse_features(self) -> None:
        if self.table.format_version > 3:
            raise self._refuse(f"format version {self.table.format_version}")
        if "encryption.key-id" in self.table.properties:
            raise self._refuse("encryption")
        for setting in _REFUSED_ON_S3:
            if self.location.startswith(S3) and self.table.io.properties.get(setting):
                raise self._refuse(f"the storage setting {setting}")

    def _live_files(self) -> list[DataFile]:
        deletes, data, by_value = DeleteFileIndex(), [], []
        vectors = defaultdict[str, list[ContentFile]](list)
        for entries in self.manifests.values():
            for entry in filter(is_live, entries):
                file = entry.data_file
                if file.is_vector:
                    vectors[file.referenced_data_file].append(file)
                elif file.file_format != FileFormat.PARQUET:
                    raise self._refuse(f"a file in the {file.file_format.name} format")
                elif file.content == DataFileContent.DATA:
                    data.append((entry.sequence_number or 0, file))
                elif file.content == DataFileContent.EQUALITY_DELETES:
                    by_value.append(entry)
                else:
                    deletes.add_delete_file(entry, _scope(file))
        equality = EqualityFiles(self.table, by_value)
        self.layout.equality = equality.columns

        def listed(number: int, file: ContentFile) -> DataFile:
            # A vector has all the positions that were deleted before it.
            own = vectors.get(file.file_path) or deletes.for_data_file(number, file, _scope(file))
            return equality.apply(data_file_of(file, number, own), number)

        return [listed(number, file) for number, file in data]

    def history(self) -> IcebergHistory:
        return IcebergHistory(self)

    def check_purge(self) -> None:
        if self.table.properties.get("gc.enabled", "true").lower() == "false":
            raise UnsupportedError(
                f"{self.location}: gc.enabled is false, so other tables may share the files "
                "that a purge would remove"
            )
        super().check_purge()

    def _others_metadata(self) -> Iterator[str]:
        yield from (file.path for file in log_files(self.layout.store, self.location))
        # A table that was renamed stays where it was, and a new one of its name joins it there.
        versions = (path for path in self.metadata_files() if ".metadata.json" in path)
        yield from filter(self._is_another_tables, versions)

    def metadata_files(self) -> list[str]:
        return self.layout.store.files(path_of(self.table.location_provider().metadata_path))

    def _is_another_tables(self, path: str) -> bool:
        ours = self.table.metadata.table_uuid
        try:
            if str(ours).encode() in self.layout.store.storage.read(path):
                return False
            metadata = FromInputFile.table_metadata(self.table.io.new_input(path))
        except (FileNotFoundError, ValueError, ValidationError):
            return False
        return bool(metadata.table_uuid != ours)

    def _stage(self, outcomes: Sequence[Outcome]) -> Callable[[], int]:
        replaced = {outcome.old for outcome in outcomes if outcome.old}
        removed = {file.name for file in replaced} | self.spent_deletes(replaced)
        table = self._alteration.table if self._alteration else self.table
        describer, writer = (
            Describer(self.layout),
            SnapshotWriter(table, self.layout.store, self.ref),
        )
        writer.add(describer.describe(o.new, self._sort_order(o)) for o in outcomes if o.new)
        writer.carry(self.manifests, removed)
        return self.stage_snapshot(writer)

    def spent_deletes(self, replaced: Set[DataFile] = frozenset()) -> set[str]:
        """The names of the live files of deletes that apply to no data file but these."""
        applied = set().union(*(file.deletes for file in self.files if file not in replaced))
        files = (e.data_file for held in self.manifests.values() for e in filter(is_live, held))
        deletes = (file.file_path for file in files if file.content != DataFileContent.DATA)
        return {name for name in deletes if path_of(name) not in applied}

    def _sort_order(self, outcome: Outcome) -> int | None:
        """The old file's, if no column that it sorts by was set."""
        order_id = outcome.old.entry.sort_order_id if outcome.old and not outcome.merged else None
        order = self.table.sort_orders().get(order_id)
        if order is None:
            return None
        steady = {
            n for n, route in self.layout.routes.items() if route[0].name not in outcome.columns
        }
        return order_id if all(field.source_id in steady for field in order.fields) else None

    def stage_snapshot(self, writer: SnapshotWriter) -> Callable[[], int]:
        metadata = self.table.metadata
        snapshot = writer.finish(
            {OPERATION: self.operation, OPERATION_ID: self.operation_id},
            changes_rows=self.operation not in ("compact", "alter"),
        )
        branch = metadata.refs.get(self.ref)
        requirements = (
            AssertTableUUID(uuid=metadata.table_uuid),
            AssertRefSnapshotId(ref=self.ref, snapshot_id=snapshot.parent_snapshot_id),
            AssertCurrentSchemaId(current_schema_id=metadata.current_schema_id),
            AssertDefaultSpecId(default_spec_id=metadata.default_spec_id),
            *(self._alteration.requirements if self._alteration else ()),
        )
        retention = ("max_ref_age_ms", "max_snapshot_age_ms", "min_snapshots_to_keep")
        updates = (
            *(self._alteration.updates if self._alteration else ()),
            AddSnapshotUpdate(snapshot=snapshot),
            SetSnapshotRefUpdate(
                ref_name=self.ref,
                type="branch",
                snapshot_id=snapshot.snapshot_id,
                **{name: getattr(branch, name, None) for name in retention},
            ),
        )

        def publish() -> int:
            try:
                made = self._commit(requirements, updates)
            except Exception as failure:
                self._settle(snapshot, failure, writer.written)
            else:
                callers = self._callers
                callers.metadata, callers.metadata_location = made.metadata, made.metadata_location
            return int(snapshot.snapshot_id)

        return publish

    def _commit(
        self, requirements: tuple[object, ...], updates: tuple[object, ...]
    ) -> CommitTableResponse:
        return commit(self.table, self.layout.store, requirements, updates)

    def _settle(self, snapshot: Snapshot, failure: Exception, manifests: list[str]) -> None:
        """Returns if a commit that reported a failure has happened all the same."""
        is_full = isinstance(failure, OSError) and failure.errno in (errno.ENOSPC, errno.EDQUOT)
        was_refused = is_full or isinstance(failure, CommitFailedException)
        for look in range(_LOOKS_AFTER_A_FAILURE):
            landed = None
            with suppress(Exception):
                landed = has_landed(
                    snapshot, self._callers.refresh(), self.ref, was_refused=was_refused
                )
            if landed:
                return
            if landed is False:
                for name in manifests:
                    self.layout.store.storage.remove(path_of(name))
                raise (
                    StorageError(f"{self.location}: {failure}") if is_full else LostRace
                ) from failure
            back_off(look + 2)
        raise CommitUnknownError(
            f"{self.location}: the catalog did not confirm the commit ({failure}). It has happened "
            f"if a snapshot's {OPERATION_ID} is {self.operation_id}"
        ) from failure

"""What the one process does that lists the files, and commits what the others have staged."""

from __future__ import annotations

import logging
import os
import re
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from parquet_cow import _native, dataset
from parquet_cow._arguments import seconds
from parquet_cow._tables import adapter
from parquet_cow._tables.failures import own_errors
from parquet_cow.dataset import Dataset
from parquet_cow.errors import InvalidArgumentError
from parquet_cow.parts._staging import Parts, Request, Staged
from parquet_cow.reports import (
    TableForgetReport,
    TableReport,
    _Snapshot,
)
from parquet_cow.storage import Storage
from parquet_cow.table import Commit


class _Committing(adapter.Part):
    """A whole table as it was listed, for the library to remember deletes along with its commit."""

    is_part = False
    publish: Callable[[], int | None]

    def commit(self, commit: Commit) -> None:
        commit.snapshot = self.publish()


class Snapshot:
    """The files as they are now. Leaving its `with` block removes all that was not committed."""

    def __init__(self, target: Dataset, request: Request) -> None:
        if target.path is None or target.files is not None:
            raise InvalidArgumentError("parts are of a whole directory, and not a list of files")
        self._target, self._storage = target, target.storage or Storage()
        self._live: Collection[str | None] = ()
        period = request.remember_deletes
        remembers = period is None or seconds(period, "remember_deletes") > 0
        self._heeds = request.operation == "forget" or (bool(request.order_by) and remembers)
        self.request, self._table, self._listed = request, None, target
        if isinstance(table := target.table, adapter.Adapter):
            table.list("redact" if request.redact is not None else request.operation)
            if request.purge:
                table.plan.check_purge()
            self._table, self._plan = table, table.plan
            self._committing = _Committing(table.layout, table.files, table.operation_id)
            self._listed = replace(target, table=self._committing)
        elif table:
            raise InvalidArgumentError("of tables, only Delta's and Iceberg's have parts")
        if self._heeds or not table:
            self._seen = _native.dataset_snapshot(
                dataset._open(self._listed), dry_run=request.dry_run
            )
        self.parts = self._parts_of(self._table or self._seen)

    def _parts_of(self, seen: adapter.Part | _Snapshot) -> Parts:
        whole = replace(self._target, progress=None)
        if isinstance(seen, adapter.Part):
            part = seen.part(seen.files)
            return Parts(self.request, replace(whole, table=part), [f.path for f in part.files])
        files, versions = [f.name for f in seen.files], [f.version for f in seen.files]
        state = os.path.dirname(seen.shard_directory)
        return Parts(
            self.request,
            replace(whole, path=seen.root, index_directory=state, files=files, versions=versions),
            [f"{seen.root}/{name}" for name in files],
            f"{seen.stage_directory}/{uuid.uuid4().hex}",
        )

    def shards(self) -> tuple[str, dict[str, int]] | None:
        """Where the key's shards lie, and each that is there with its index's count of them."""
        if not (state := self.parts.shard(0, 1, "check")):
            return None
        home = os.path.dirname(state.directory)
        pattern = re.compile(
            re.escape(state.directory.removesuffix("0-of-1")) + r"\d+-of-([1-9]\d*)"
        )
        found = map(pattern.fullmatch, self._storage.directories(home))
        return home, {match[0]: int(match[1]) for match in found if match}

    def remove(self, directory: str) -> None:
        """A shard, or another directory that has only files."""
        for file in self._storage.files(directory):
            self._storage.remove(file.path)
        self._storage.remove_directory(directory)

    def leaves_no_file(self, staged: Staged) -> bool:
        """If so, stage again with all files in one part, which keeps one for its schema."""
        counts = staged.counts
        is_emptied = counts["files_removed"] == len(self.parts.paths) and not counts["files_added"]
        return is_emptied and not self._table

    def commit(self, staged: Staged, holds_keys: Callable[[Parts], bool]) -> TableReport:
        """Raises `ConflictError`, with nothing changed, if other writers have spoilt the work.

        holds_keys: asks the parts that it is given so, of the whole batch.
        """
        report = staged.report
        if self.request.dry_run:
            return report
        if not (table := self._table):
            self._commit(staged.files, staged.deletes)
            return report

        def publish() -> int | None:
            with own_errors(self._plan.done):
                snapshot = table.commit_parts(
                    staged.in_table, lambda new: holds_keys(self._parts_of(new))
                )
            feed = (o.feed.path for part in staged.in_table for o in part.outcomes if o.feed)
            self._live = {*staged.files.values(), *feed}
            return snapshot

        # A table's lock is only for its remembered deletes.
        if self._heeds and (self.request.order_by or self._seen.deletes_version):
            self._committing.publish = publish
            self._commit({}, staged.deletes)
        else:
            publish()
        return replace(report, snapshot=self._plan.committed, races_lost=self._plan.races_lost)

    def _commit(self, files: Mapping[str, str | None], deletes: Sequence[bytes]) -> None:
        erase, seen = self.request.operation == "forget", self._seen
        if files or deletes or erase or self._table:
            _native.dataset_commit(
                dataset._open(self._listed),
                version=seen.version,
                deletes_version=seen.deletes_version if self._heeds else None,
                names=[path.removeprefix(f"{seen.root}/") for path in files],
                staged_paths=files.values(),
                deletes=b"".join(deletes),
                erase=erase,
            )

    def finish_forget(
        self,
        staged: Staged,
        holds_keys: Callable[[Parts], bool],
        answer: Callable[[Parts, int, Sequence[str]], list[int]],
    ) -> TableForgetReport:
        """Commits, and sees to all outside the live files. `answer` has `Parts.answer` called."""
        request, table = self.request, self._table
        staged.counts["keys_unmatched"] = len(staged.unmatched or ())
        change = staged.report

        def commit() -> int | None:
            nonlocal change
            change = self.commit(staged, holds_keys)
            self._sweep()
            return change.snapshot

        def ask(question: int, items: Sequence[str]) -> list[int]:
            now = table or _native.dataset_snapshot(dataset._open(self._target), dry_run=True)
            return answer(self._parts_of(now), question, items)

        rest = _native.dataset_forget_finish(
            dataset._open(self._target),
            **vars(request),
            receipts=staged.receipts,
            replaced=list(staged.files),
            subjects=staged.subjects,
            subjects_unmatched=change.keys_unmatched,
            commit=commit,
            ask=ask,
        )
        cleaned, paths = (*staged.cleaned, *rest.cleaned), tuple(staged.masked_paths)
        audit = replace(rest.audit, traces=(*staged.traces, *rest.remaining))
        rest = replace(rest, audit=audit, cleaned=cleaned, masked_paths=paths)
        return TableForgetReport._of(change, rest)

    def _sweep(self) -> None:
        """Attempts that failed, or that nobody heard of, have left files too."""
        if stage := self.parts.stage_directory:
            self.remove(stage)
            self._storage.remove_directory(os.path.dirname(stage))
        elif self._live or not self._plan.may_have_committed:
            ours = re.compile(rf".*/{self._plan.operation_id}-[^/]*\.parquet")
            for path in filter(ours.fullmatch, self._plan.stored_files()):
                if path not in self._live:
                    self._storage.remove(path)

    def __enter__(self) -> Snapshot:
        return self

    def __exit__(self, *failure: object) -> None:
        """A failure here must neither hide another, nor pass for a failure of the commit."""
        try:
            if not self.request.dry_run:
                self._sweep()
        except OSError as error:
            logging.getLogger("parquet_cow").warning("unused files remain: %s", error)

"""One snapshot of a table, and the commit that follows it."""

from __future__ import annotations

import random
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import suppress
from copy import copy
from typing import TypeVar

from parquet_cow._tables.columns import Change
from parquet_cow._tables.history import History
from parquet_cow._tables.layout import DataFile, Layout, Outcome
from parquet_cow._tables.store import S3, Store, in_parallel
from parquet_cow.errors import CommitUnknownError, ConflictError, Error, UnsupportedError

_Self = TypeVar("_Self", bound="Plan")
Judge = Callable[[Sequence[DataFile]], bool]
ATTEMPTS = 20


class LostRace(Exception):
    """Another commit came first, so ours certainly did not happen."""


def back_off(attempt: int) -> None:
    time.sleep(random.uniform(0, min(0.02 * 2**attempt, 2)))


class Plan(ABC):
    """A new one only knows where the table is. `again` gives one that has read a snapshot."""

    location: str
    """The table's directory."""
    store: Store
    """The caller's settings, with the table's storage."""
    operation = "read"
    operation_id: str
    """Starts the name of each new file, and stands in the commit."""
    layout: Layout
    files: list[DataFile]
    shape: str
    """Files that were written for one plan suit another of the same shape."""
    other_directories: Sequence[str] = ()
    """Outside its own, those to which the table's files are written. Others may share them."""
    branch: str | None = None
    """None for the main one."""
    changes: Sequence[Change] = ()
    """To the columns. The layout and the shape have them already, and the commit makes them."""
    _former_shape = ""
    is_absent = False
    """The table does not exist. Its columns are the `changes`, and rows make it."""
    races_lost = 0
    may_have_committed = False
    committed: int | None = None

    def __init__(self, store: Store) -> None:
        self.store, self.operation_id = store, str(uuid.uuid4())
        self.done: list[str] = []
        """What the call has done for good so far, as a failure has to tell it."""

    def again(self: _Self, operation: str | None = None) -> _Self:
        """On the table as it is now. It writes nothing, and refuses what cannot be honoured.

        An operation that is named after a commit is a new one, with its own id.
        """
        plan = copy(self)
        plan.operation = operation or self.operation
        if operation and (self.done or self.may_have_committed):
            Plan.__init__(plan, self.store)
        plan.races_lost, plan.may_have_committed, plan.committed = 0, False, None
        plan.changes = ()
        plan._read()
        store = plan.layout.store
        plan.layout.store = store.for_table(plan.location, (file.path for file in plan.files))
        return plan

    def altered(self: _Self, changes: Sequence[Change]) -> _Self:
        """On the same snapshot. It writes nothing, and refuses what would break the table."""
        plan = copy(self)
        plan.changes, plan._former_shape = changes, self.shape
        plan._alter()
        return plan

    def on(self: _Self, branch: str) -> _Self:
        """A new one, for this branch alone."""
        raise UnsupportedError(f"{self.location}: only an Iceberg table has branches")

    def other_branches(self: _Self) -> Sequence[_Self]:
        """New ones, for those that an erasure has to visit."""
        return ()

    @abstractmethod
    def _read(self) -> None:
        """Sets the layout, the files and the shape."""

    @abstractmethod
    def _alter(self) -> None:
        """Sets the layout and the shape as the `changes` make them, alike for one operation."""

    @abstractmethod
    def history(self) -> History: ...

    @abstractmethod
    def _stage(self, outcomes: Sequence[Outcome]) -> Callable[[], int]:
        """Prepares a commit on top of this very snapshot, and gives the call that makes it.

        That call gives the new snapshot, or raises. There is surely none after `LostRace`, and
        after any `Error` but a `CommitUnknownError`.
        """

    def after_commit(self, snapshot: int | None) -> None:  # noqa: B027
        """Updates what follows from the snapshots. None means that there was nothing to commit."""

    @abstractmethod
    def _others_metadata(self) -> Iterable[str]:
        """The files by which another table, of either format, has this one's directory."""

    def check_purge(self) -> None:
        """Refuses, where others may need the files."""
        for path in self._others_metadata():
            raise UnsupportedError(
                f"{path} belongs to another table, whose files a purge would take for this one's. "
                "If that table was dropped, remove its metadata files"
            )

    def stored_files(self) -> list[str]:
        """All that lie in the table's directories, whatever they are."""
        directories = (self.location, *self.other_directories)
        return sorted(set().union(*map(self.layout.store.files, directories)))

    def commit(
        self, outcomes: Sequence[Outcome], may_hold_keys: Judge, matched: Iterable[DataFile] = ()
    ) -> int | None:
        """Makes one snapshot. `may_hold_keys` judges the files that other writers add meanwhile.

        The files in which keys `matched` must still be live, even if they needed no change.
        After `ConflictError` nothing has changed, and the files are still the caller's to discard.
        """
        if outcomes or (self.changes and not self.is_absent):
            relied_on = {*matched, *(outcome.old for outcome in outcomes if outcome.old)}
            self.committed = self._publish(outcomes, relied_on, may_hold_keys)
            self.done.append(f"{self.location}: snapshot {self.committed} is committed")
        self.after_commit(self.committed)
        return self.committed

    def _publish(
        self, outcomes: Sequence[Outcome], relied_on: Set[DataFile], may_hold_keys: Judge
    ) -> int:
        base: Plan = self
        new_paths = [file.path for o in outcomes for file in (o.new, o.feed) if file]
        each = in_parallel if self.location.startswith(S3) else map
        for attempt in range(ATTEMPTS):
            # A vacuum, a purge or a restore takes files that no snapshot has.
            if not all(each(self.layout.store.storage.stat, new_paths)):
                raise ConflictError(f"{self.location}: another program removed the new files")
            publish = base._stage(outcomes)
            # Stays set if anything at all interrupts the commit, Ctrl-C included.
            self.may_have_committed = True
            try:
                return publish()
            except LostRace:
                self.may_have_committed = False
            except Error as failure:
                self.may_have_committed = isinstance(failure, CommitUnknownError)
                raise
            except Exception as failure:
                raise CommitUnknownError(f"{self.location}: {failure!r}") from failure
            self.races_lost += 1
            back_off(attempt)
            latest = base.again()
            if base.changes and latest.shape == base._former_shape:
                latest = latest.altered(base.changes)
            base._validate(latest, relied_on, may_hold_keys)
            base = latest
        raise ConflictError(f"{self.location}: other writers came first {ATTEMPTS} times")

    def _validate(self, latest: Plan, relied_on: Set[DataFile], may_hold_keys: Judge) -> None:
        before = set(self.files)
        # A file whose deletes differ counts as both removed and added.
        added = [file for file in latest.files if file not in before]
        now = {(file, file.first_row_id) for file in latest.files}
        if self.shape != latest.shape:
            cause = "changed the table's schema or settings"
        elif any((file, file.first_row_id) not in now for file in relied_on):
            cause = "changed a file that holds some of the keys"
        elif added and may_hold_keys(added):
            cause = "added a file that holds some of the keys"
        else:
            return
        raise ConflictError(f"{self.location}: another writer {cause}")

    def discard(self, paths: Iterable[str]) -> None:
        """Removes new files, unless a snapshot may have them."""
        for path in () if self.may_have_committed else paths:
            with suppress(OSError):
                self.layout.store.storage.remove(path)

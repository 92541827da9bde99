"""Reads all the metadata that an Iceberg table keeps, and what its directory keeps besides.

Expiring a snapshot with pyiceberg leaves its files there.
"""

from __future__ import annotations

import gzip
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from sys import intern

from pyiceberg.manifest import DataFileContent, ManifestEntry
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot

from parquet_cow._tables.store import Store, path_of
from parquet_cow.iceberg._avro import Avro
from parquet_cow.iceberg._catalog import all_snapshots
from parquet_cow.iceberg._manifests import Manifest, is_live, read_entries, read_list

Notes = set[tuple[str, str]]
"""Names and values in summaries and properties, but for counts and our own."""
_SETTINGS = ("commit.", "gc.", "history.", "read.", "schema.", "write.")


def notes_of(summary: dict[str, str]) -> Notes:
    names = (n for n in summary if n != "operation" and not n.startswith("parquet-cow."))
    # Every version repeats the summaries of the one before.
    notes = ((intern(name), intern(str(summary[name]))) for name in names)
    return {(name, text) for name, text in notes if not text.isdigit()}


def order_of(snapshot: Snapshot) -> tuple[int, int]:
    return snapshot.sequence_number or 0, snapshot.timestamp_ms


class Records:
    """Each kind of file goes by its path."""

    def __init__(self, table: Table, store: Store, listed: list[str]) -> None:
        """`listed` are the files of the metadata directory."""
        self._io, self._store = table.io, store
        self.snapshots = {
            snapshot.snapshot_id: snapshot
            for snapshot in sorted(all_snapshots(table).values(), key=order_of)
        }
        self.lists: dict[str, dict[str, Manifest]] = {}
        self.entries: dict[str, list[ManifestEntry]] = {}
        self.versions: dict[str, Notes] = {}
        self.statistics = {path_of(s.statistics_path) for s in table.metadata.partition_statistics}
        """Of partitions."""
        self.unreadable: list[str] = []
        for snapshot in self.snapshots.values():
            self._read_list(path_of(snapshot.manifest_list))
        names = {path: path.rpartition("/")[2] for path in listed}
        self.statistics |= {path for path in listed if names[path].startswith("partition-stats-")}
        for path in listed:
            if ".metadata.json" in names[path] and not path.endswith(".crc"):
                self._try(self._read_version, path)
        for path in sorted(listed, key=lambda path: not names[path].startswith("snap-")):
            is_known = path in self.lists or path in self.entries or path in self.statistics
            if path.endswith(".avro") and not is_known:
                self._try(self._read_stray, path)

    def _try(self, read: Callable[[str], None], path: str) -> None:
        try:
            read(path)
        except FileNotFoundError:
            pass
        except Exception:  # A damaged file fails in any number of ways.
            self.unreadable.append(path)

    def _read_list(self, path: str) -> None:
        manifests = read_list(self._io, path)
        self.lists[path] = {path_of(manifest.manifest_path): manifest for manifest in manifests}
        for name, manifest in self.lists[path].items():
            if name not in self.entries:
                with suppress(FileNotFoundError):
                    self.entries[name] = read_entries(self._io, manifest)

    def _read_stray(self, path: str) -> None:
        header = Avro(self._io.new_input(path)).header.meta
        if "partition-spec" not in header:
            self._read_list(path)
            return
        spec = int(header.get("partition-spec-id", 0))
        manifest = Manifest.from_args(
            3, manifest_path=path, sequence_number=0, partition_spec_id=spec
        )
        self.entries[path] = read_entries(self._io, manifest)

    def _read_version(self, path: str) -> None:
        data = self._store.storage.read(path)
        content = json.loads(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
        summaries = (snapshot.get("summary") or {} for snapshot in content.get("snapshots") or ())
        properties = (content.get("properties") or {}).items()
        labels = {name: text for name, text in properties if not name.startswith(_SETTINGS)}
        labels |= {f"refs.{name}": name for name in content.get("refs") or () if name != "main"}
        self.versions[path] = set().union(*map(notes_of, (labels, *summaries)))
        files = content.get("partition-statistics") or ()
        self.statistics |= {path_of(file["statistics-path"]) for file in files}

    def manifests(self, snapshots: Iterable[Snapshot]) -> set[str]:
        return {path for s in snapshots for path in self.lists[path_of(s.manifest_list)]}

    def live(self, manifests: Iterable[str]) -> Iterator[ManifestEntry]:
        return (e for path in manifests for e in self.entries.get(path, ()) if is_live(e))

    def data(self, snapshots: Iterable[Snapshot]) -> set[str]:
        """The data files of any of these."""
        files = (entry.data_file for entry in self.live(self.manifests(snapshots)))
        return {path_of(f.file_path) for f in files if f.content == DataFileContent.DATA}

    def reach(self, snapshots: list[Snapshot]) -> set[str]:
        """Every file that reading these takes."""
        manifests = self.manifests(snapshots)
        files = (path_of(entry.data_file.file_path) for entry in self.live(manifests))
        return {*(path_of(snapshot.manifest_list) for snapshot in snapshots), *manifests, *files}

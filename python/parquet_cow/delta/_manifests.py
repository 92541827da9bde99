"""Keeps a table's symlink manifests true: the lists of live files that Athena and Presto read."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

from parquet_cow._tables.store import S3, in_parallel
from parquet_cow.delta._layout import DeltaLayout
from parquet_cow.delta._log import State, log_files, replay
from parquet_cow.errors import BadBatchError
from parquet_cow.table import NULL_PARTITION

_SETTING = "delta.compatibility.symlinkFormatManifest.enabled"
_HIVE_ESCAPES = re.compile(r"""[\x01-\x1f"#%'*/:=?\\\x7f{\[\]^]""")
_SCHEME = re.compile(r"s3[an]?://|file:(?://)?|")

Texts = tuple[str | None, ...]


def refresh_manifests(layout: DeltaLayout) -> None:
    """If the table has any, or asks for them."""
    store, home = layout.store, f"{layout.location}/_symlink_format_manifest"
    if layout.settings.get(_SETTING, "").lower() != "true" and not store.storage.is_directory(home):
        return
    # A later writer's manifests may have come before ours.
    while True:
        state = replay(store, layout.location)
        _Manifests(layout, home).follow(state)
        entries = (file for file in log_files(store, layout.location) if file.is_entry)
        if all(file.version <= state.version for file in entries):
            return


class _Manifests:
    """Each keeps its directory's spelling, by which a metastore knows the partition."""

    def __init__(self, layout: DeltaLayout, home: str) -> None:
        self._layout, self._home = layout, home
        paths = [path for path in layout.store.files(home) if path.endswith("/manifest")]
        self._held = dict(zip(paths, in_parallel(self._read, paths), strict=True))
        self._by_texts = {texts: p for p in paths if (texts := self._texts_of(p)) is not None}
        for texts, path in list(self._by_texts.items()):
            with suppress(BadBatchError):
                self._by_texts.setdefault(self._canonical(texts), path)
        line = next((lines[0] for lines in self._held.values() if lines), None)
        usual = S3 if home.startswith(S3) else "file:"
        self._scheme = usual if line is None else _SCHEME.findall(line)[0]

    def _read(self, path: str) -> list[str]:
        with suppress(FileNotFoundError):
            return sorted(map(os.fsdecode, self._layout.store.storage.read(path).splitlines()))
        return []

    def _texts_of(self, path: str) -> Texts | None:
        pairs = [part.partition("=") for part in path[len(self._home) :].split("/")[1:-1]]
        names = [field.name for field in self._layout.partition_fields.values()]
        if [unquote(name) for name, _, _ in pairs] != names:
            return None
        return tuple(None if text == NULL_PARTITION else unquote(text) for _, _, text in pairs)

    def _canonical(self, texts: Texts) -> Texts:
        layout = self._layout
        (partition,) = layout.parse_partitions(
            [dict(zip(layout.partition_fields, texts, strict=True))]
        )
        return tuple(layout.partition_texts(partition).values())

    def _place(self, texts: Texts) -> str:
        if texts not in self._by_texts:
            pairs = zip(self._layout.partition_fields.values(), texts, strict=True)
            folders = (f"{_escaped(f.name)}={_escaped(t or NULL_PARTITION)}/" for f, t in pairs)
            fresh = f"{self._home}/{''.join(folders)}manifest"
            self._by_texts[texts] = self._by_texts.setdefault(self._canonical(texts), fresh)
        return self._by_texts[texts]

    def follow(self, state: State) -> None:
        layout, store = self._layout, self._layout.store
        wanted = defaultdict[str, list[str]](
            list, {} if layout.partition_fields else {self._place(()): []}
        )
        for add in state.adds:
            texts = tuple(add["partitionValues"].get(n) or None for n in layout.partition_fields)
            line = self._scheme + layout.path_of(add["path"]).removeprefix(S3)
            wanted[self._place(texts)].append(line)
        for path, lines in wanted.items():
            if sorted(lines) != self._held.get(path):
                store.make_directory(os.path.dirname(path))
                store.write(path, _text(lines))
        for path in self._held.keys() - wanted.keys():
            store.remove_with_partition(path)


def _escaped(text: str) -> str:
    return _HIVE_ESCAPES.sub(lambda match: f"%{ord(match[0]):02X}", text)


def _text(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(line + "\n" for line in lines))

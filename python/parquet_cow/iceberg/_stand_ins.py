"""Loads a table with types that pyiceberg cannot parse: variant, and geometry with a CRS.

Each travels through pyiceberg as the CRS of a geometry, which may be any text. It is hidden there
as metadata is read, and revealed in whatever is written.
"""

from __future__ import annotations

import gzip
import json
import re
from copy import copy
from typing import Any

import pyarrow as pa
import pydantic
from pyiceberg.catalog import Catalog, MetastoreCatalog
from pyiceberg.exceptions import ValidationError
from pyiceberg.io import PY_IO_IMPL, InputFile
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO
from pyiceberg.table import Table
from pyiceberg.types import GeometryType

from parquet_cow.errors import UnsupportedError

_UNPARSED = re.compile(r"variant|(geometry|geography)\([^'\"]+\)")
_STAND_IN = re.compile(r"geometry\('parquet-cow:([^'\"]+)'\)")
VARIANT = GeometryType("parquet-cow:variant")
_NOT_PARSED = (TypeError, ValidationError, pydantic.ValidationError)
_OF_TYPES = ("metadata", "schemas", "fields", "type", "element", "key", "value")


def reveal(text: str) -> str:
    return _STAND_IN.sub(r"\1", text)


def _hidden(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _hidden(part) if key in _OF_TYPES else part for key, part in node.items()}
    if isinstance(node, list):
        return [*map(_hidden, node)]
    is_unparsed = isinstance(node, str) and _UNPARSED.fullmatch(node)
    return f"geometry('parquet-cow:{node}')" if is_unparsed else node


def _hide(document: bytes) -> bytes:
    return json.dumps(_hidden(json.loads(document))).encode()


class _MetadataFile(PyArrowFile):  # type: ignore[misc]
    def open(self, seekable: bool = True) -> pa.NativeFile:
        with super().open(seekable) as stream:
            data = stream.read()
        if self.location.endswith(".gz.metadata.json"):
            return pa.BufferReader(gzip.compress(_hide(gzip.decompress(data)), 0))
        return pa.BufferReader(_hide(data))


class HidingFileIO(PyArrowFileIO):  # type: ignore[misc]
    def new_input(self, location: str) -> InputFile:
        file = super().new_input(location)
        if location.endswith(".metadata.json"):
            return _MetadataFile(location, file._path, file._filesystem)
        return file


class _HidingSession:
    """Of a REST catalog."""

    def __init__(self, session: Any) -> None:
        self._session = session

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    def get(self, url: str, **options: Any) -> Any:
        return self._answer(self._session.get(url, **options))

    def post(self, url: str, data: Any = None, **options: Any) -> Any:
        body = reveal(data.decode()).encode() if isinstance(data, bytes) else data
        return self._answer(self._session.post(url, data=body, **options))

    @staticmethod
    def _answer(response: Any) -> Any:
        if response.ok and b'"schemas"' in response.content:
            response._content = _hide(response.content)
        return response


def hiding(catalog: Catalog, refusal: str) -> Catalog:
    """The other catalogs keep a list of columns of their own, which would get the stand-ins."""
    own = copy(catalog)
    own.properties = {**catalog.properties, PY_IO_IMPL: f"{__name__}.{HidingFileIO.__name__}"}
    if not isinstance(catalog, MetastoreCatalog) and hasattr(catalog, "_session"):
        own._session = _HidingSession(catalog._session)
    elif not hasattr(catalog, "engine"):
        raise UnsupportedError(refusal)
    return own


def _refusal(name: object, cause: Exception) -> str:
    reasons = re.findall(r"Value error, (.*?) \[type=", str(cause)) or [str(cause)]
    return f"pyiceberg cannot load {name}: {reasons[0]}"


def load_table(catalog: Catalog, name: str | tuple[str, ...]) -> Table:
    """As `catalog.load_table`, which fails on a variant, or a geometry or geography with a CRS.

    A table with those must be in a SQL or REST catalog, and serves this library's calls only.
    """
    try:
        return catalog.load_table(name)
    except _NOT_PARSED as cause:
        catalog = hiding(catalog, _refusal(name, cause))
    try:
        return catalog.load_table(name)
    except _NOT_PARSED as cause:
        raise UnsupportedError(_refusal(name, cause)) from cause

"""pyiceberg's Avro files, in a fraction of its time.

It works out a reader anew for each file, and makes several calls for each byte of a number that it
writes. The records and the bytes are the same.
"""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pyiceberg.avro import writer as base
from pyiceberg.avro.decoder import new_decoder
from pyiceberg.avro.encoder import BinaryEncoder
from pyiceberg.avro.file import META_SCHEMA, AvroFile, AvroFileHeader, AvroOutputFile
from pyiceberg.avro.resolver import construct_reader, resolve_reader
from pyiceberg.io import InputFile
from pyiceberg.schema import Schema
from pyiceberg.utils.schema_conversion import AvroSchemaConversion

_Encode = Callable[[Any], bytes]
_HEADER = construct_reader(META_SCHEMA, {-1: AvroFileHeader})


class Avro(AvroFile):  # type: ignore[misc]
    """It has read its `header`, and gives its records once it has a `reader`."""

    def __init__(self, file: InputFile) -> None:
        super().__init__(file)
        with file.open() as stream:
            self.decoder = new_decoder(stream.read())
        self.header = _HEADER.read(self.decoder)


def reader_of(
    schema: Schema, types: dict[int, Any], enums: dict[int, Any]
) -> Callable[[InputFile], list[Any]]:
    """Gives all the records of a file, with the fields of `schema`."""

    @lru_cache(32)
    def resolved(stored: str) -> Any:
        # pyiceberg knows no partition of nanoseconds. Either unit is read as a bare number.
        fields = json.loads(stored.replace('"timestamp-nanos"', '"timestamp-micros"'))
        return resolve_reader(AvroSchemaConversion().avro_to_iceberg(fields), schema, types, enums)

    def read(file: InputFile) -> list[Any]:
        avro = Avro(file)
        avro.reader = resolved(avro.header.meta.get("avro.schema", ""))
        return list(avro)

    return read


@lru_cache(1 << 12)
def _number(value: int) -> bytes:
    rest, encoded = (value << 1) ^ (value >> 63), bytearray()
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    encoded.append(rest)
    return bytes(encoded)


def _bytes(value: bytes) -> bytes:
    return _number(len(value)) + value


def _block(items: list[bytes]) -> bytes:
    return b"".join([_number(len(items)), *items, b"\0"]) if items else b"\0"


def _as_pyiceberg(writer: base.Writer, value: Any) -> bytes:
    writer.write(BinaryEncoder(output := io.BytesIO()), value)
    return output.getvalue()


def _encoder(writer: base.Writer) -> _Encode:
    match writer:
        case base.IntegerWriter():
            return _number
        case base.BinaryWriter():
            return _bytes
        case base.OptionWriter():
            given = _encoder(writer.option)
            return lambda value: b"\0" if value is None else b"\2" + given(value)
        case base.ListWriter():
            element = _encoder(writer.element_writer)
            return lambda values: _block([*map(element, values)])
        case base.MapWriter():
            key, item = _encoder(writer.key_writer), _encoder(writer.value_writer)
            return lambda pairs: _block([key(k) + item(v) for k, v in pairs.items()])
        case base.StructWriter():
            fields = [(place, _encoder(field)) for place, field in writer.field_writers]
            return lambda record: b"".join(
                [field(None if place is None else record[place]) for place, field in fields]
            )
    return lambda value: _as_pyiceberg(writer, value)


class _Writer:
    def __init__(self, writer: base.Writer) -> None:
        self._encode = _encoder(writer)

    def write(self, output: BinaryEncoder, record: Any) -> None:
        output.write(self._encode(record))


class AvroOutput(AvroOutputFile):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.writer: Any = _Writer(self.writer)

"""Reads an index's files as docs/index.md describes them, without the library."""

import ctypes
import ctypes.util
import struct
from pathlib import Path

from . import thrift

_xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits_withSeed
_xxh3.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
_xxh3.restype = ctypes.c_uint64


def xxh3(data, seed=0):
    return _xxh3(data, len(data), seed)


def make_newer(folder):
    """Gives an index the format version 2."""
    manifest = folder / "manifest"
    body = b"PCOWINDX\2" + manifest.read_bytes()[9:-8]
    manifest.write_bytes(body + xxh3(body).to_bytes(8, "little"))


class Cursor:
    def __init__(self, data, at=0):
        self.data, self.at = data, at

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self):
        (byte,) = self.take(1)
        return byte if byte < 128 else byte - 128 + (self.number() << 7)

    def checksum(self):
        return int.from_bytes(self.take(8), "little")

    def text(self):
        return self.take(self.data.index(0, self.at) - self.at + 1)[:-1].decode()

    def each(self, read):
        return [read() for _ in range(self.number())]


class StoredIndex:
    """`runs` has each run's (fingerprint, slot) pairs, and `rows` leads from (run, slot) to
    (file, row). `lanes` lists the names of sorted files."""

    def __init__(self, folder):
        self.folder = Path(folder)
        data = (self.folder / "manifest").read_bytes()
        self._in = cursor = Cursor(data)
        assert (cursor.take(8), cursor.number()) == (b"PCOWINDX", 1)
        _, self.hash_bits = cursor.number(), cursor.number()
        self.key = cursor.each(self._column)
        self.runs = cursor.each(self._run)
        self._maps = cursor.each(lambda: self._part("rows"))
        self.rows, self.versions = {}, []
        self.files = cursor.each(self._file)
        self.lanes = [lane for lane in cursor.each(self._lane) if lane]
        assert cursor.checksum() == xxh3(data[:-8])
        assert cursor.at == len(data)

    def fingerprint(self, *key):
        """Of texts and whole numbers."""
        state = 1
        for value in key:
            is_text = isinstance(value, str)
            data = value.encode() if is_text else value.to_bytes(16, "little", signed=True)
            state = xxh3(data, state) | 1
        return state >> 64 - self.hash_bits

    @property
    def fingerprints(self):
        """Those of rows that are gone too."""
        return {fingerprint for run in self.runs for fingerprint, _ in run}

    @property
    def entries(self):
        """Each row's (file, row, fingerprint), sorted."""
        return sorted(
            (*self.rows[number, slot], fingerprint)
            for number, run in enumerate(self.runs)
            for fingerprint, slot in run
            if (number, slot) in self.rows
        )

    def _column(self):
        name = self._in.text()
        if self._in.number():
            _, self._in.at = thrift.decode(self._in.data, self._in.at)
        return name

    def _part(self, kind):
        data = (self.folder / f"{self._in.number():08}.{kind}").read_bytes()
        assert len(data) == self._in.number()
        return data

    def _run(self):
        data = self._part("run")
        slot_bits = (self._in.number() - 1).bit_length()
        bucket_bits = min(slot_bits, self.hash_bits)
        remainder_bits = self.hash_bits - bucket_bits
        buckets, width = 1 << min(bucket_bits, 9), remainder_bits + slot_bits
        directory = data[-8 - 16 * ((1 << bucket_bits) // buckets) : -8]
        assert xxh3(directory) == self._in.checksum()
        pairs = []
        for block, (offset, count, checksum) in enumerate(struct.iter_unpack("<QII", directory)):
            middle = offset + (buckets + count + 7) // 8
            end = middle + (count * width + 7) // 8
            assert xxh3(data[offset:end], block << 32 | count) % 2**32 == checksum
            counts = int.from_bytes(data[offset:middle], "little")
            packed = int.from_bytes(data[middle:end], "little")
            for i, one in enumerate(at for at in range(buckets + count) if counts >> at & 1):
                remainder, slot = divmod((packed >> i * width) % 2**width, 2**slot_bits)
                pairs.append(((block * buckets + one - i) << remainder_bits | remainder, slot))
        return pairs

    def _file(self):
        name, version, _ = self._in.text(), self._in.text(), self._in.number()
        self.versions.append(version)
        self._in.each(lambda: self._segment(name))
        return name

    def _segment(self, name):
        run, slot, count, row_map = (self._in.number() for _ in range(4))
        row = 0
        for slot_gap, row_gap, size in self._extents(row_map, count):
            slot, row = slot + slot_gap, row + row_gap
            self.rows.update({(run, slot + i): (name, row + i) for i in range(size)})
            slot, row = slot + size, row + size

    def _extents(self, row_map, count):
        if not row_map:
            yield 0, self._in.number(), count
            return
        data = Cursor(self._maps[row_map - 1], self._in.number()).take(self._in.number())
        assert xxh3(data) == self._in.checksum()
        cursor = Cursor(data)
        while cursor.at < len(data):
            yield cursor.number(), cursor.number(), cursor.number()

    def _lane(self):
        self._in.number()
        pairs = self._in.each(lambda: (self._in.number(), self._in.number()))
        return [self.files[file] for file, _ in pairs]

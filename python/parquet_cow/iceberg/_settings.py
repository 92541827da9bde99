"""A table's properties that bear only on cost. One that cannot be read has its default."""

from collections.abc import Mapping


def number(properties: Mapping[str, str], name: str, default: int) -> int:
    try:
        value = int(properties.get(name, default))
    except ValueError:
        return default
    return value if abs(value) < 2**63 else default


def is_on(properties: Mapping[str, str], name: str, default: bool) -> bool:
    return str(properties.get(name, default)).lower() == "true"


def avro_codec(properties: Mapping[str, str]) -> str:
    """For manifests. Snappy takes a package that neither we nor a reader may have."""
    codec = properties.get("write.avro.compression-codec", "").lower()
    return {"uncompressed": "null", "null": "null", "zstd": "zstd"}.get(codec, "gzip")

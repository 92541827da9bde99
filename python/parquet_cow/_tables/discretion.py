"""Keeps the subjects of an erasure out of the errors that it raises and the lines that it logs."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Callable, Sequence
from types import TracebackType
from urllib.parse import quote

from parquet_cow.errors import BadBatchError, Error

_log = logging.getLogger("parquet_cow")
# Whose exceptions can be made from a text alone.
_PLAIN_MODULES = ("builtins", Error.__module__)
_UNFIT = "the subject is null, or does not fit the column's type"


class Discretion:
    """A `with` block. An error that tells of no subject leaves it as it is, with its causes."""

    def __init__(self, key: Sequence[str], spared: tuple[type[Exception], ...] = ()) -> None:
        """`spared` are errors that were masked where they arose."""
        self.mask_values: Callable[[str], str] = str
        """To be set once the subjects are known. The key's partitions are masked without it."""
        names = "|".join(re.escape(text) for name in key for text in (name, quote(name, safe="")))
        # Iceberg names a partition by its column and its transform: "email_trunc_4".
        self._partition = re.compile(rf"(?<!\w)((?:{names})(?:_\w+)?=)[^/]*")
        self._spared = spared
        self._thread = threading.get_ident()

    def __enter__(self) -> Discretion:
        _log.addFilter(self._mask_record)
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        _log.removeFilter(self._mask_record)
        if not isinstance(error, Exception) or isinstance(error, self._spared):
            return
        masked = self._masked(error)
        if masked or any(map(self._masked, _causes(error))):
            raise (masked or error).with_traceback(traceback) from None

    def _mask(self, text: str) -> str:
        return self.mask_values(self._partition.sub(r"\1***", text))

    def _mask_record(self, record: logging.LogRecord) -> bool:
        if record.thread == self._thread:
            record.msg, record.args = self._mask(record.getMessage()), ()
        return True

    def _masked(self, error: BaseException) -> Exception | None:
        """None if it needs no mask."""
        if isinstance(error, Error) and error.message:
            return self._masked_by_parts(error, error.message)
        if (text := self._mask(str(error))) == str(error):
            return None
        if isinstance(error, Error | OSError) and type(error).__module__ in _PLAIN_MODULES:
            return type(error)(text)
        return Error(f"{type(error).__name__}: {text}")

    def _masked_by_parts(self, error: Error, said: str) -> Error | None:
        is_unfit = isinstance(error, BadBatchError) and error.batch_row is not None
        file = error.file and self._mask(error.file)
        message = _UNFIT if is_unfit else self._mask(said)
        if (file, message) == (error.file, said):
            return None
        whole = re.fullmatch(f"{re.escape(error.file or '')}(.*){re.escape(said)}", str(error))
        place = whole[1] if whole else ": " if file else ""
        masked = type(error)(f"{file or ''}{place}{message}")
        vars(masked).update(vars(error), file=file, message=message)
        return masked


def _causes(error: BaseException) -> list[BaseException]:
    """Those that a traceback would print. They may form a ring."""
    chain = [error]
    while True:
        last = chain[-1]
        cause = last.__cause__ or (None if last.__suppress_context__ else last.__context__)
        if cause is None or cause in chain:
            return chain[1:]
        chain.append(cause)

"""Keeps the subjects of an erasure out of errors and logs."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from parquet_cow import _native
from parquet_cow._arguments import Columns, names
from parquet_cow.arrow import Batch
from parquet_cow.errors import Error

_log = logging.getLogger("parquet_cow")
# Whose exceptions can be made from a text alone.
_PLAIN_MODULES = ("builtins", Error.__module__)
_SAID = ("message", "file")


@contextmanager
def masked(
    key: Columns, subjects: Batch | None = None, spared: tuple[type[Exception], ...] = ()
) -> Iterator[None]:
    """Keeps the subjects, and each partition of the key, out of errors and this library's log.

    `subjects` is read again for each text. An error that tells of none stays as it is, with its
    causes, and so do the `spared` ones.
    """
    columns, thread = names(key), threading.get_ident()

    def mask(text: str) -> str:
        data = text.replace("\0", " ").encode(errors="backslashreplace")
        with suppress(Error):
            return _native.mask_subjects(subjects=subjects, key=columns, text=data)
        return _native.mask_subjects(key=columns, text=data)

    def mask_record(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            record.msg, record.args = mask(record.getMessage()), ()
        return True

    _log.addFilter(mask_record)
    try:
        yield
    except spared:
        raise
    except Exception as error:
        if all(_text(each, mask) == str(each) for each in _with_causes(error)):
            raise
        raise _copy(error, mask).with_traceback(error.__traceback__) from None
    finally:
        _log.removeFilter(mask_record)


def _text(error: BaseException, mask: Callable[[str], str]) -> str:
    """The numbers of rows and pages in one of our own stay."""
    text = str(error)
    for part in filter(None, map(vars(error).get, _SAID if isinstance(error, Error) else ())):
        text = text.replace(part, mask(part))
    return text if isinstance(error, Error) and error.message else mask(text)


def _copy(error: Exception, mask: Callable[[str], str]) -> Exception:
    if not isinstance(error, Error | OSError) or type(error).__module__ not in _PLAIN_MODULES:
        return Error(f"{type(error).__name__}: {_text(error, mask)}")
    copy = type(error)(_text(error, mask))
    vars(copy).update({n: mask(v) if v and n in _SAID else v for n, v in vars(error).items()})
    return copy


def _with_causes(error: BaseException) -> list[BaseException]:
    """Those that a traceback would print. They may form a ring."""
    chain = [error]
    while True:
        last = chain[-1]
        cause = last.__cause__ or (None if last.__suppress_context__ else last.__context__)
        if cause is None or cause in chain:
            return chain
        chain.append(cause)

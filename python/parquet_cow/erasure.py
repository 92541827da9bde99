"""For an erasure whose subjects and files are spread over many machines.

Each part calls `parquet_cow.forget` on its own files, and the driver then calls `finish`.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from parquet_cow import _native
from parquet_cow._arguments import Columns, Path, Redact, names
from parquet_cow.arrow import Batch
from parquet_cow.dataset import Target, _open
from parquet_cow.errors import Error
from parquet_cow.reports import ForgetReport

_log = logging.getLogger("parquet_cow")
# Whose exceptions can be made from a text alone.
_PLAIN_MODULES = ("builtins", Error.__module__)
_SAID = ("message", "file")


def finish(
    target: Target,
    *,
    key: Columns,
    commit: Callable[[], int | None],
    ask: Callable[[int, Sequence[str]], Sequence[int]],
    subjects: int,
    subjects_unmatched: int = 0,
    receipts: Iterable[str] = (),
    replaced: Iterable[Path] = (),
    redact: Redact = None,
    receipt: bool | Path | None = False,
    purge: bool = False,
    dry_run: bool = False,
) -> ForgetReport:
    """Has the parts' files committed, searches all but the live files, and makes one receipt.

    commit: commits them, and gives a table's new snapshot.
    ask: gives for each item the OR of what this module's `ask` answers in each part.
    receipts, replaced: the parts' own, and the paths of the files that they replace or remove.

    The report's `change` is empty, and only its receipt repeats the traces of the parts.
    """
    return _native.dataset_forget_finish(_open(target), **locals())


def ask(
    target: Target,
    subjects: Batch,
    *,
    key: Columns,
    question: int,
    items: Sequence[str],
    redact: Redact = None,
) -> list[int]:
    """Answers a question of `finish`. A file is read as the table's if `target` lists it."""
    return _native.dataset_ask(_open(target), **locals())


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

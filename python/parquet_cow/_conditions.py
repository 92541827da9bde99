"""Turns `where=` and `set_sql=` into what the library takes. It compares; others evaluate.

pyarrow and DuckDB are imported only for the expressions that need them.
"""

from __future__ import annotations

import datetime
import importlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, reduce
from numbers import Real
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias
from uuid import UUID

from parquet_cow import _duckdb
from parquet_cow._arguments import instance, wrong_type
from parquet_cow.arrow import Batch, Rows
from parquet_cow.errors import Error, InvalidArgumentError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.compute as pc

Clause: TypeAlias = "tuple[str, str, object] | str | pc.Expression"
"""A comparison such as `("fare", ">", 10)`, a condition in SQL, or a pyarrow expression."""
Where: TypeAlias = "Clause | list[Clause]"

# As pcow_comparator numbers them.
_COMPARATORS = {"=": 0, "==": 0, "!=": 1, "<": 2, "<=": 3, ">": 4, ">=": 5}
# A query costs a millisecond however few rows it has, and files may be small.
_LEAST_ROWS = 50_000


def _load(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as cause:
        advice = "pip install 'parquet_cow[sql]'"
        raise UnsupportedError(f"this needs the package {cause.name}: {advice}") from cause


@dataclass(frozen=True)
class _Comparison:
    column: str
    comparator: int
    value: bytes


def _spelt(value: object) -> bytes:
    value = value.as_py() if hasattr(value, "as_py") else value
    if isinstance(value, bytes):
        return value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().encode()
    if not isinstance(value, str | Real | Decimal | UUID):
        raise wrong_type("the value of a comparison", "text, a number, a time or a UUID", value)
    return str(value).encode(errors="surrogateescape")


def _comparison(clause: tuple[Any, ...]) -> _Comparison:
    if len(clause) != 3 or not isinstance(clause[1], str) or clause[1] not in _COMPARATORS:
        raise InvalidArgumentError(
            "a comparison is a column, one of = != < <= > >=, and a value: give any other in SQL"
        )
    return _Comparison(clause[0], _COMPARATORS[clause[1]], _spelt(clause[2]))


class _Session:
    """What the expressions of one call share."""

    @cached_property
    def cursor(self) -> Any:
        """In one transaction now() is one time. As in a batch, a time with no zone is in UTC."""
        _load("duckdb")
        cursor = _duckdb.engine().cursor()
        cursor.execute("SET TimeZone = 'UTC'; BEGIN").fetchall()
        return cursor


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _nodes(part)


class _Sql:
    def __init__(self, text: str, session: _Session) -> None:
        self._text, self._session = text, session

    def _relation(self, rows: pa.Table) -> Any:
        if not rows.num_columns:
            rows = rows.append_column("no column", _load("pyarrow").nulls(len(rows)))
        return self._session.cursor.from_arrow(rows)

    @cached_property
    def _parsed(self) -> Any:
        return _load("duckdb").SQLExpression(self._text)

    def reads(self, empty: pa.Table) -> set[str]:
        # Aggregates, windows and unnest would see only some of the rows. A filter refuses them.
        check = self._parsed.isnull()
        query = self._session.cursor.execute(
            "SELECT json_serialize_sql(?)", [f"SELECT {self._text}"]
        )
        nodes = [*_nodes(json.loads(query.fetchall()[0][0]))]
        words = {word.lower() for node in nodes for word in node.get("column_names", ())}
        reads_all = any(node.get("class") == "POSITIONAL_REFERENCE" for node in nodes) or any(
            node.get("class") == "STAR" and node.get("columns") for node in nodes
        )
        names = [name for name in empty.column_names if reads_all or name.lower() in words]
        try:
            self._relation(empty.select(names)).filter(check)
        except _load("duckdb").BinderException:
            self._relation(empty).filter(check)  # its error suggests among all the columns
            raise
        return set(names)

    def evaluate(self, rows: pa.Table) -> pa.ChunkedArray:
        result = self._relation(rows).project(self._parsed).to_arrow_table()
        if result.num_columns != 1:
            raise InvalidArgumentError("an expression in SQL must give one value for a row")
        return result.column(0)


class _Arrow:
    def __init__(self, expression: pc.Expression) -> None:
        self._expression = expression

    def reads(self, empty: pa.Table) -> set[str]:
        """pyarrow does not tell. A column counts if its name is there, and is missed when gone."""
        text = str(self._expression)
        self.evaluate(empty)
        if "FieldPath(" in text:
            return set(empty.column_names)
        return {
            name
            for name in empty.column_names
            if name in text and not self._binds(empty.drop_columns(name))
        }

    def _binds(self, empty: pa.Table) -> bool:
        try:
            self.evaluate(empty)
        except ValueError:
            return False
        return True

    def evaluate(self, rows: pa.Table) -> pa.ChunkedArray:
        acero = _load("pyarrow.acero")
        steps = [
            acero.Declaration("table_source", acero.TableSourceNodeOptions(rows)),
            acero.Declaration("project", acero.ProjectNodeOptions([self._expression])),
        ]
        return acero.Declaration.from_sequence(steps).to_table(use_threads=False).column(0)


@dataclass(frozen=True)
class _Schema:
    capsule: object

    def __arrow_c_schema__(self) -> object:
        return self.capsule


def _tables(rows: Rows) -> Iterator[pa.Table]:
    """At least one."""
    pa = _load("pyarrow")
    reader, batches, count = pa.RecordBatchReader.from_stream(rows), list[Any](), 0
    for batch in reader:
        if count >= _LEAST_ROWS:
            yield pa.Table.from_batches(batches)
            batches, count = [], 0
        batches.append(batch)
        count += len(batch)
    yield pa.Table.from_batches(batches, reader.schema)


@dataclass(frozen=True)
class _Expression:
    """A pcow_expression. Its formulas give the columns `names`, or with none must all be true."""

    formulas: Sequence[_Sql | _Arrow]
    names: Sequence[str] | None
    is_discreet: bool

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except (Error, MemoryError):
            raise
        except Exception as cause:
            what = f"cannot evaluate the {'new values' if self.names else 'condition'}"
            if not self.is_discreet:
                raise InvalidArgumentError(f"{what}: {' '.join(str(cause).split())}") from cause
            advice = "the cause may show a subject, so try the condition with get"
            raise InvalidArgumentError(f"{what} ({type(cause).__name__}); {advice}") from None

    def choose_columns(self, schema: object) -> bytes:
        pa = _load("pyarrow")
        with self._own_errors():
            empty = pa.Table.from_batches([], pa.schema(_Schema(schema)))
            read = {name for formula in self.formulas for name in formula.reads(empty)}
        return bytes(name in read for name in empty.column_names)

    def evaluate(self, rows: object) -> Batch:
        with self._own_errors():
            results: Batch = _load("pyarrow").concat_tables(map(self._of, _tables(Rows(rows))))
        return results

    def _of(self, rows: pa.Table) -> pa.Table:
        pa, columns = _load("pyarrow"), [formula.evaluate(rows) for formula in self.formulas]
        if self.names:
            return pa.table(columns, [*self.names])
        if any(column.type != pa.bool_() for column in columns):
            raise InvalidArgumentError("a condition must be true or false, and this is not")
        return pa.table([reduce(lambda a, b: _load("pyarrow.compute").and_(a, b), columns)], [""])


def _is_arrow(clause: object) -> bool:
    return type(clause).__module__.startswith("pyarrow") and type(clause).__name__ == "Expression"


def compared(where: Where) -> list[str]:
    """The columns of the comparisons."""
    clauses = where if isinstance(where, list) else [where]
    return [_comparison(clause).column for clause in clauses if isinstance(clause, tuple)]


def prepare(
    where: Where, set_sql: Mapping[str, str] | None = None, is_discreet: bool = False
) -> dict[str, object]:
    """The extension's keywords. With `is_discreet`, no error repeats another library's words."""
    clauses: Iterable[Any] = where if isinstance(where, list) else [where]
    session, comparisons, formulas = _Session(), [], list[_Sql | _Arrow]()
    for clause in clauses:
        if isinstance(clause, tuple):
            comparisons.append(_comparison(clause))
        elif isinstance(clause, str) or _is_arrow(clause):
            formulas.append(_Sql(clause, session) if isinstance(clause, str) else _Arrow(clause))
        else:
            raise wrong_type("where", "a comparison, SQL, a pyarrow expression or a list", clause)
    if not isinstance(set_sql, Mapping | None):
        raise wrong_type("set_sql", "a mapping of columns to SQL", set_sql)
    values = [_Sql(instance(text, str, "SQL"), session) for text in (set_sql or {}).values()]
    return {
        "comparisons": comparisons,
        "predicate": _Expression(formulas, None, is_discreet) if formulas else None,
        "computed": _Expression(values, [*set_sql], is_discreet) if set_sql else None,
    }


def keywords(arguments: dict[str, Any], *refused: str, is_discreet: bool = False) -> dict[str, Any]:
    """Those of a call, with its `where` prepared. The `refused` ones do not go with that."""
    where, values, set_sql = map(arguments.get, ("where", "set", "set_sql"))
    if where is None:
        if values is not None or set_sql is not None:
            raise InvalidArgumentError("set and set_sql need where; for all rows, where='true'")
        return arguments
    for name in (*refused, *("changes",) * (values is not None)):
        if arguments[name] is not None and arguments[name] is not False:
            raise InvalidArgumentError(
                f"{name} does not go with {'set' if name not in refused else 'where'}"
            )
    if not isinstance(values, Mapping | None):
        raise wrong_type("set", "a mapping of columns to values", values)
    row = {"changes": _load("pyarrow").table({n: [v] for n, v in values.items()})} if values else {}
    return arguments | row | prepare(where, set_sql, is_discreet)

"""Reads an expression of Spark's SQL, and has DuckDB evaluate the same."""

from __future__ import annotations

import re
from collections.abc import Callable, Set
from datetime import datetime, timezone
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from parquet_cow._duckdb import engine
from parquet_cow.delta import _sql_terms as sql
from parquet_cow.delta._sql_terms import BOOLEAN, Term, Terms, Unmatched
from parquet_cow.errors import BadBatchError, Error, UnsupportedError

_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|`(?:[^`]|``)*`"""
    r"|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\w*|\w+|<=>|[<>=!]=|<>|\|\||--|\S",
    re.ASCII | re.DOTALL,
)
_NUMBER = re.compile(r"(-?(\d*)(\.\d*)?(E[+-]?\d+)?)(|[YSLFD]|BD)")
_ESCAPES = {"\\": "\\", "'": "'", '"': '"', "n": "\n", "t": "\t"}
_TYPES = {
    **dict.fromkeys(("TINYINT", "BYTE"), pa.int8()),
    **dict.fromkeys(("SMALLINT", "SHORT"), pa.int16()),
    **dict.fromkeys(("INT", "INTEGER"), sql.INT),
    **dict.fromkeys(("BIGINT", "LONG"), sql.LONG),
    "FLOAT": pa.float32(),
    "DOUBLE": sql.DOUBLE,
    "STRING": sql.TEXT,
    "DATE": sql.DATE,
    "TIMESTAMP": sql.INSTANT,
    "TIMESTAMP_NTZ": sql.LOCAL,
}
_SUFFIXES = {"Y": pa.int8(), "S": pa.int16(), "L": sql.LONG, "F": pa.float32(), "D": sql.DOUBLE}
_COMPARISONS = ("=", "==", "<=>", "<>", "!=", "<", "<=", ">", ">=")

Route = tuple[str, ...]


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def _text(token: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        if match[0][0] == "\\" and match[0][1] not in _ESCAPES:
            raise Unmatched(f"the escape {match[0]}")
        return _ESCAPES[match[0][1]]

    if len(token) < 2 or "\0" in token:
        raise Unmatched("this text")
    return re.sub(rf"\\.|{token[0] * 2}", unescape, token[1:-1], flags=re.DOTALL)


def _number(token: str) -> Term:
    match = _NUMBER.fullmatch(token.upper())
    if (
        not match
        or (match[5] in ("Y", "S", "L") and match[3])
        or (match[4] and match[5] not in "FD")
    ):
        raise Unmatched(f"the number {token}")
    text, whole, fraction, exponent, suffix = match.groups()
    if exponent or suffix in _SUFFIXES:
        return sql.literal(text, _SUFFIXES[suffix or "D"])
    for datatype in () if fraction or suffix else (sql.INT, sql.LONG):
        if int(text) in range(-(2 ** (datatype.bit_width - 1)), 2 ** (datatype.bit_width - 1)):
            return sql.literal(text, datatype)
    scale = len(fraction or ".") - 1
    return sql.literal(text, sql.decimal(len(whole.lstrip("0")) or int(not scale), scale))


class _Parser(Terms):
    """One method for each level of Spark's precedence, the loosest first."""

    def __init__(self, text: str, schema: pa.Schema, padded: Set[str], is_utc: bool) -> None:
        super().__init__(is_utc)
        self._tokens = ["", *reversed(_TOKEN.findall(text))]
        self._schema, self._padded = schema, padded
        self.routes: list[Route] = []

    def _next(self) -> str:
        if not self._tokens[-1]:
            raise Unmatched("an early end")
        return self._tokens.pop()

    def _take(self, *words: str) -> str:
        return self._tokens.pop().upper() if self._tokens[-1].upper() in words else ""

    def _need(self, word: str) -> None:
        if self._tokens[-1].upper() != word:
            raise Unmatched(self._next())
        self._tokens.pop()

    def whole(self) -> Term:
        term = self._either()
        self._need("")
        return term

    def _chain(self, word: str, part: Callable[[], Term]) -> Term:
        terms = [part()]
        while self._take(word):
            terms.append(part())
        return self.connect(word, terms) if terms[1:] else terms[0]

    def _either(self) -> Term:
        return self._chain("OR", lambda: self._chain("AND", self._negation))

    def _not(self, term: Term) -> Term:
        return Term(f"NOT {self.of_type(term, BOOLEAN)}", BOOLEAN)

    def _negation(self) -> Term:
        return self._not(self._negation()) if self._take("NOT", "!") else self._predicate()

    def _predicate(self) -> Term:
        term = self._comparison()
        is_test, is_negated = self._take("IS"), self._take("NOT")
        if is_test and self._take("NULL"):
            term = Term(f"{term} IS NULL", BOOLEAN)
        elif is_test and (truth := self._take("TRUE", "FALSE")):
            term = self.compare("<=>", term, Term(truth, BOOLEAN))
        elif is_test:
            raise Unmatched(f"IS {self._next()}")
        elif self._take("BETWEEN"):
            low = self.compare(">=", term, self._comparison())
            self._need("AND")
            term = self.connect("AND", [low, self.compare("<=", term, self._comparison())])
        elif self._take("IN"):
            term, *others = self.alike(term, *self._list())
            term = Term(f"{term} IN ({', '.join(map(str, others))})", BOOLEAN)
        elif self._take("LIKE"):
            term = self.like(term, self._comparison())
        elif is_negated:
            raise Unmatched(self._next())
        return self._not(term) if is_negated else term

    def _comparison(self) -> Term:
        term = self._sum()
        while sign := self._take(*_COMPARISONS):
            term = self.compare(sign, term, self._sum())
        return term

    def _sum(self) -> Term:
        term = self._product()
        while sign := self._take("+", "-", "||"):
            term = self.calculate(sign, term, self._product())
        return term

    def _product(self) -> Term:
        term = self._atom()
        while sign := self._take("*", "/", "%", "DIV"):
            term = self.calculate(sign, term, self._atom())
        return term

    def _list(self) -> list[Term]:
        self._need("(")
        terms = [self._either()]
        while self._take(","):
            terms.append(self._either())
        self._need(")")
        return terms

    def _atom(self) -> Term:
        token = self._next()
        word, ahead = token.upper(), self._tokens[-1]
        if re.match(r"-?\.?\d", token + ahead if token == "-" else token):
            return _number(token + self._next() if token == "-" else token)
        if token == "-":
            return self.call("negative", [self._atom()])
        if token[0] in "'\"":
            return sql.literal(_text(token), sql.TEXT)
        if token == "(":
            term = self._either()
            self._need(")")
            return term
        if word in ("TRUE", "FALSE", "NULL"):
            return Term(word, sql.NULL if word == "NULL" else BOOLEAN)
        if word in _TYPES and ahead.startswith("'"):
            return self.cast(self._atom(), _TYPES[word])
        if word == "CASE":
            return self._case()
        if word == "CAST" and self._take("("):
            return self._cast()
        if word == "CURRENT_TIMESTAMP" and not self._schema.names:
            if self._take("("):
                self._need(")")
            return sql.literal(str(datetime.now(timezone.utc).replace(tzinfo=None)), sql.INSTANT)
        if ahead == "(":
            return self.call(token.lower(), [] if self._tokens[-2] == ")" else self._list())
        return self._column(token)

    def _case(self) -> Term:
        subject = None if self._tokens[-1].upper() == "WHEN" else self._either()
        tests, results = [], []
        while self._take("WHEN"):
            tests.append(self.compare("=", subject, self._either()) if subject else self._either())
            self._need("THEN")
            results.append(self._either())
        results.append(self._either() if self._take("ELSE") else Term("NULL", sql.NULL))
        self._need("END")
        return self.choose(tests, results)

    def _cast(self) -> Term:
        term = self._either()
        self._need("AS")
        if self._take("DECIMAL"):
            precision, scale = (int(digits.literal or "") for digits in self._list())
            datatype = sql.decimal(precision - scale, scale)
        elif (datatype := _TYPES.get(name := self._next().upper())) is None:
            raise Unmatched(f"a cast to {name}")
        self._need(")")
        return self.cast(term, datatype)

    def _column(self, token: str) -> Term:
        route: Route = ()
        fields = self._schema
        while True:
            found = [f for f in fields if f.name.lower() == _unquoted(token).lower()]
            if len(found) != 1:
                raise Unmatched(token)
            route, datatype = (*route, found[0].name), found[0].type
            if not self._take("."):
                break
            fields, token = datatype if pa.types.is_struct(datatype) else (), self._next()
        if route[0] in self._padded and self._tokens[-1].upper() != "IS":
            raise Unmatched(f"the char column {route[0]}, which Spark pads")
        self.routes.append(route)
        return Term(f"c{len(self.routes) - 1}", datatype)


def at_row(error: Error, row: int) -> Error:
    error.batch_row = row
    return error


class Expression:
    """It is refused only when it has to be evaluated. No error shows a value."""

    def __init__(
        self, title: str, text: str, schema: pa.Schema, padded: Set[str], is_utc: bool
    ) -> None:
        self.title = f"{title} ({text})"
        self._parser = partial(_Parser, text, schema, padded, is_utc)
        words = {_unquoted(token).lower() for token in _TOKEN.findall(text)}
        self.inputs = {name for name in schema.names if name.lower() in words}
        """The columns that it may read."""

    def evaluate(self, rows: pa.Table, datatype: pa.DataType) -> pa.Array:
        parser = self._parser()
        try:
            term = parser.cast(parser.whole(), datatype)
        except (ArithmeticError, RecursionError, Unmatched, ValueError) as cause:
            raise self._refusal(cause) from None
        columns = {f"c{n}": _operand(rows, route) for n, route in enumerate(parser.routes)}
        operands = pa.table(columns or {"none": pa.nulls(len(rows), BOOLEAN)})
        try:
            return _select(term, operands).cast(datatype)
        except ArithmeticError as cause:
            if sql.UNCASED in str(cause):
                raise self._refusal(sql.UNCASED) from None
        except NotImplementedError as cause:
            raise self._refusal(cause) from None
        failure = BadBatchError(f"{self.title} overflows or divides by zero")
        raise at_row(failure, _first_failure(term, operands))

    def _refusal(self, cause: object) -> Error:
        return UnsupportedError(f"{self.title} cannot be evaluated as Spark does, for {cause}")


def _operand(rows: pa.Table, route: Route) -> pa.ChunkedArray:
    column = rows[route[0]]
    for name in route[1:]:
        column = pc.struct_field(column, [name])
    if not sql.has_operators(column.type):
        return pc.if_else(column.is_valid(), True, None)
    return column.cast(sql.LOCAL) if column.type == sql.INSTANT else column


def _select(term: Term, operands: pa.Table) -> pa.Array:
    try:
        import duckdb
    except ImportError:
        raise NotImplementedError("want of the package duckdb") from None

    with engine().cursor() as cursor:
        # It would move constants, and with them where an overflow lies.
        cursor.execute("PRAGMA disable_optimizer").register("operands", operands)
        try:
            result = cursor.sql(f"SELECT {term} FROM operands").to_arrow_table()
            return result.column(0).combine_chunks()
        except (duckdb.BinderException, duckdb.ParserException) as cause:
            raise NotImplementedError(f"DuckDB's {cause}") from None
        except (duckdb.DataError, duckdb.InvalidInputException, OSError) as cause:
            raise ArithmeticError(cause) from None


def _first_failure(term: Term, operands: pa.Table) -> int:
    first, end = 0, len(operands)
    while end - first > 1:
        middle = (first + end) // 2
        try:
            _select(term, operands[first:middle])
            first = middle
        except ArithmeticError:
            end = middle
    return first

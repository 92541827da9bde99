"""The types, operators and functions of Spark's SQL that DuckDB can be made to match.

Spark's ANSI mode counts, in which an overflow or a division by zero is an error. Each operand is
cast as Spark casts it, so that DuckDB coerces nothing by rules of its own.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

import pyarrow as pa
from pyarrow.types import is_decimal, is_floating, is_integer

BOOLEAN, TEXT, DATE, NULL = pa.bool_(), pa.string(), pa.date32(), pa.null()
INT, LONG, DOUBLE = pa.int32(), pa.int64(), pa.float64()
INSTANT, LOCAL = pa.timestamp("us", "UTC"), pa.timestamp("us")
ZONE_SETTING = "parquet_cow.timeZone"
UNCASED = "upper or lower of a letter that Spark may case otherwise"
"""An error that only the values show."""

_NAMES = {
    BOOLEAN: "BOOLEAN",
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT",
    INT: "INTEGER",
    LONG: "BIGINT",
    pa.float32(): "FLOAT",
    DOUBLE: "DOUBLE",
    TEXT: "VARCHAR",
    DATE: "DATE",
    LOCAL: "TIMESTAMP",
    INSTANT: "TIMESTAMP",
}
_DIGITS = {8: 3, 16: 5, 32: 10, 64: 20}
_TIMES = (DATE, LOCAL, INSTANT)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(\.\d{3}|\.\d{6})?(Z|[+-]\d\d:\d\d)?)?")
_PLAIN_LETTERS = r"[\x{0}-\x{de}\x{e0}-\x{12f}\x{400}-\x{45f}\x{3040}-\x{9fff}]*"
_PATTERNS = {"yyyy": "%Y", "MM": "%m", "dd": "%d", "HH": "%H", "-": "-", "/": "/"}
_LONGEST = 1 << 20


class Unmatched(Exception):
    """Names what would not be evaluated as Spark does."""


@dataclass(frozen=True)
class Term:
    sql: str
    """DuckDB's. An instant is a timestamp in UTC."""
    type: pa.DataType
    literal: str | None = None

    def __post_init__(self) -> None:
        if len(self.sql) > _LONGEST:
            raise Unmatched("so much nesting")

    def __str__(self) -> str:
        return f"({self.sql})"


def has_operators(datatype: pa.DataType) -> bool:
    return datatype in _NAMES or is_decimal(datatype)


def literal(text: str, datatype: pa.DataType) -> Term:
    quoted = text.replace("'", "''")
    return Term(f"CAST('{quoted}' AS {_name(datatype)})", datatype, text)


def _name(datatype: pa.DataType) -> str:
    if not has_operators(datatype):
        raise Unmatched(f"a value of type {datatype}")
    return _NAMES.get(datatype) or f"DECIMAL({datatype.precision}, {datatype.scale})"


def _is_exact(datatype: pa.DataType) -> bool:
    return bool(is_integer(datatype) or is_decimal(datatype))


def _is_number(datatype: pa.DataType) -> bool:
    return bool(_is_exact(datatype) or is_floating(datatype))


def _digits(term: Term) -> tuple[int, int]:
    """Before and after the point."""
    if is_decimal(term.type):
        return term.type.precision - term.type.scale, term.type.scale
    return len(term.literal.lstrip("-")) if term.literal else _DIGITS[term.type.bit_width], 0


def decimal(whole: int, scale: int) -> pa.DataType:
    if not 0 < whole + scale <= 38 or whole < 0:
        raise Unmatched("a decimal of over 38 digits, which Spark rounds")
    return pa.decimal128(whole + scale, scale)


class Terms:
    """`is_utc` tells that the table's writers have that time zone."""

    def __init__(self, is_utc: bool) -> None:
        self._is_utc = is_utc

    def _need_zone(self) -> None:
        if not self._is_utc:
            raise Unmatched(
                f"the time zone of Spark's session; if that is UTC, set {ZONE_SETTING} to UTC in "
                "the table's properties"
            )

    def _moment(self, text: str, to: pa.DataType) -> Term:
        match = _MOMENT.fullmatch(text)
        if not match or (match[2] and to != INSTANT):
            raise Unmatched("this spelling of a date or time")
        if to == INSTANT and not match[2]:
            self._need_zone()
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
        moment = moment.astimezone(timezone.utc).replace(tzinfo=None) if match[2] else moment
        return literal(str(moment.date() if to == DATE else moment), to)

    def cast(self, term: Term, to: pa.DataType) -> Term:
        sql, source = str(term), term.type
        if source == to:
            return term
        if source == TEXT and term.literal is not None and to in _TIMES:
            return self._moment(term.literal, to)
        if source in _TIMES and to in _TIMES:
            if INSTANT in (source, to):
                self._need_zone()
        elif is_integer(to) and (is_decimal(source) or is_floating(source)):
            sql = f"trunc{sql}"
        elif is_floating(to) and is_decimal(source):
            # DuckDB's own cast rounds twice.
            sql = f"CAST({sql} AS VARCHAR)"
        elif not (
            source == NULL
            or (is_floating(to) and _is_number(source))
            or (_is_exact(to) and _is_exact(source))
            or (to == TEXT and is_integer(source))
        ):
            raise Unmatched(f"a cast from {source} to {to}")
        return Term(f"CAST({sql} AS {_name(to)})", to)

    def alike(self, *terms: Term) -> list[Term]:
        """In their least common type."""
        typed = [term for term in terms if term.type != NULL]
        types = {term.type for term in typed}
        moments = [t for t in _TIMES if t in types]
        if len(types) <= 1:
            common = types.pop() if types else BOOLEAN
        elif all(map(is_integer, types)):
            common = max(types, key=lambda t: t.bit_width)
        elif all(map(_is_exact, types)):
            common = decimal(*map(max, zip(*map(_digits, typed), strict=True)))
        elif all(map(_is_number, types)):
            common = DOUBLE
        elif moments:
            common = moments[-1]
        else:
            raise Unmatched(f"a mix of {' and '.join(sorted(map(str, types)))}")
        _name(common)
        return [self.cast(term, common) for term in terms]

    def of_type(self, term: Term, datatype: pa.DataType) -> Term:
        if term.type not in (datatype, NULL):
            raise Unmatched(f"{term.type} in the place of {datatype}")
        return self.cast(term, datatype)

    def compare(self, sign: str, left: Term, right: Term) -> Term:
        left, right = self.alike(left, right)
        sign = {"<=>": "IS NOT DISTINCT FROM", "==": "="}.get(sign, sign)
        return Term(f"{left} {sign} {right}", BOOLEAN)

    def connect(self, word: str, terms: Sequence[Term]) -> Term:
        """Spark stops at the first that decides, and so meets no error in the rest."""
        tests = [str(self.of_type(term, BOOLEAN)) for term in terms]
        decides = "TRUE" if word == "OR" else "FALSE"
        early = "".join(f"WHEN {test} = {decides} THEN {decides} " for test in tests)
        return Term(f"CASE {early}ELSE {f' {word} '.join(tests)} END", BOOLEAN)

    def choose(self, tests: Sequence[Term], results: Sequence[Term]) -> Term:
        """There is one result more than tests."""
        *chosen, other = self.alike(*results)
        pairs = zip(tests, chosen, strict=True)
        cases = "".join(f"WHEN {self.of_type(t, BOOLEAN)} THEN {then} " for t, then in pairs)
        return Term(f"CASE {cases}ELSE {other} END", other.type)

    def like(self, text: Term, pattern: Term) -> Term:
        if pattern.literal is None or "\\" in pattern.literal:
            raise Unmatched("a LIKE whose pattern is no literal, or has an escape")
        return Term(f"{self.of_type(text, TEXT)} LIKE {self.of_type(pattern, TEXT)}", BOOLEAN)

    def calculate(self, sign: str, left: Term, right: Term) -> Term:
        if sign == "||":
            return self.call("concat", [left, right])
        a, b = self.alike(left, right)
        if not _is_number(a.type):
            raise Unmatched(f"{sign} on {a.type}")
        if sign in ("/", "%", "DIV"):
            if not (is_integer(a.type) or (sign == "/" and is_floating(a.type))):
                raise Unmatched(f"{sign} on {a.type}")
            datatype = {"/": DOUBLE, "DIV": LONG}.get(sign, a.type)
            a, b = self.cast(a, datatype), self.cast(b, datatype)
            guard = f"WHEN {a} IS NULL THEN NULL WHEN {b} = 0 THEN error('')"
            return Term(f"CASE {guard} ELSE {a} {sign.replace('DIV', '//')} {b} END", datatype)
        if not is_decimal(a.type) or NULL in (left.type, right.type):
            return Term(f"{a} {sign} {b}", a.type)
        (whole, scale), (other_whole, other_scale) = _digits(left), _digits(right)
        if sign == "*":
            datatype = decimal(whole + other_whole + 1, scale + other_scale)
        else:
            datatype = decimal(max(whole, other_whole) + 1, max(scale, other_scale))
        # DuckDB keeps a result within 18 digits if its operands are.
        a, b = (self.cast(t, pa.decimal128(38, _digits(t)[1])) for t in (left, right))
        return Term(f"CAST({a} {sign} {b} AS {_name(datatype)})", datatype)

    def _local(self, term: Term) -> Term:
        if term.type not in _TIMES:
            raise Unmatched(f"{term.type} in the place of a date or time")
        return self.cast(term, LOCAL)

    def call(self, name: str, terms: list[Term]) -> Term:
        match name, terms:
            case "abs" | "negative", [x] if _is_number(x.type):
                return Term(f"{'abs' if name == 'abs' else '-'}{x}", x.type)
            case "isnan", [x] if is_floating(x.type):
                return Term(f"coalesce(isnan{x}, FALSE)", BOOLEAN)
            case "coalesce" | "ifnull" | "nvl", [_, *_]:
                terms = self.alike(*terms)
                return Term(f"coalesce({', '.join(map(str, terms))})", terms[0].type)
            case "if", [test, _, _]:
                return self.choose([test], terms[1:])
            case "length" | "char_length" | "character_length", [x]:
                return Term(f"CAST(length{self.of_type(x, TEXT)} AS INTEGER)", INT)
            case "concat", [_, *_]:
                texts = (self.cast(t, TEXT) for t in terms)
                return Term(" || ".join(map(str, texts)), TEXT)
            case "trim" | "ltrim" | "rtrim", [x]:
                return Term(f"{name}({self.of_type(x, TEXT)}, ' ')", TEXT)
            case "lower" | "upper", [x]:
                guard = f"NOT regexp_full_match({self.of_type(x, TEXT)}, '{_PLAIN_LETTERS}')"
                return Term(f"CASE WHEN {guard} THEN error('{UNCASED}') ELSE {name}{x} END", TEXT)
            case ("substring" | "substr", [x, _] | [x, _, _]) if all(
                t.type == INT and int(t.literal or 0) > 0 for t in terms[1:]
            ):
                places = ", ".join(map(str, terms[1:]))
                return Term(f"substring({self.of_type(x, TEXT)}, {places})", TEXT)
            case "year" | "month" | "day" | "dayofmonth" | "hour", [x]:
                return Term(f"CAST({name}{self._local(x)} AS INTEGER)", INT)
            case "date" | "to_date", [x]:
                return self.cast(self._local(x), DATE)
            case "date_format", [x, Term(literal=str(pattern))]:
                parts = [run[0] for run in re.finditer(r"(.)\1*", pattern, re.DOTALL)]
                if set(parts) <= _PATTERNS.keys():
                    spelt, x = "".join(_PATTERNS[part] for part in parts), self._local(x)
                    guard = f"WHEN year{x} NOT BETWEEN 1 AND 9999 THEN error('')"
                    return Term(f"CASE {guard} ELSE strftime({x}, '{spelt}') END", TEXT)
        raise Unmatched(f"the function {name}({', '.join(str(term.type) for term in terms)})")

"""What a Delta table asks of new and updated rows: defaults, generated columns and constraints."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from parquet_cow._tables.layout import Lane, Rules
from parquet_cow.delta._identity import Identity
from parquet_cow.delta._log import Action
from parquet_cow.delta._sql import Expression, at_row
from parquet_cow.delta._sql_terms import ZONE_SETTING
from parquet_cow.errors import BadBatchError, CorruptError, UnsupportedError

_CONSTRAINT = "delta.constraints."
_TEXT_TYPE = re.compile(r"(?:^|[:<,]) *(?:string|(?:var)?char\((\d+)\))(?=$|[,>])", re.IGNORECASE)


def _invariants(struct: Action) -> Iterator[tuple[str, str]]:
    for field in struct["fields"]:
        if text := (field.get("metadata") or {}).get("delta.invariants"):
            yield (
                f'the invariant of "{field["name"]}"',
                json.loads(text)["expression"]["expression"],
            )
        if isinstance(field["type"], dict) and field["type"]["type"] == "struct":
            yield from _invariants(field["type"])


def _refuse_any(faults: pa.Array, message: str) -> None:
    if (row := pc.index(faults, True).as_py()) >= 0:
        raise at_row(BadBatchError(message), row)


def _differ(a: pa.Array, b: pa.Array) -> pa.Array:
    """Null matches null, and NaN matches NaN."""
    differ = pc.not_equal(a, b)
    if pa.types.is_floating(a.type):
        differ = pc.and_not(differ, pc.and_(pc.is_nan(a), pc.is_nan(b)))
    return pc.coalesce(differ, pc.xor(a.is_null(), b.is_null()))


def _texts(cells: pa.Array, rows: pa.Array) -> Iterator[tuple[pa.Array, pa.Array]]:
    """Each leaf of text, and the row of each of its values."""
    if pa.types.is_struct(cells.type):
        for part in cells.flatten():
            yield from _texts(part, rows)
    elif cells.type.num_fields:
        lists = pa.ListArray.from_arrays(cells.offsets, cells.values)
        yield from _texts(lists.flatten(), rows.take(pc.list_parent_indices(lists)))
    elif cells.type == pa.string():
        yield cells, rows


def _check_lengths(name: str, declared: str, cells: pa.Array) -> None:
    limits, leaves = _TEXT_TYPE.findall(declared), [*_texts(cells, pa.arange(0, len(cells)))]
    if len(limits) != len(leaves):
        raise UnsupportedError(f'column "{name}" has the type {declared}, which is not supported')
    for limit, (texts, rows) in zip(limits, leaves, strict=True):
        if limit and len(long := rows.filter(pc.greater(pc.utf8_length(texts), int(limit)))):
            failure = BadBatchError(f'column "{name}" has a text that is too long for {declared}')
            raise at_row(failure, long[0].as_py())


class DeltaRules(Rules):
    """A rule whose columns a change leaves as they were is not looked at."""

    def __init__(self, schema: Action, settings: Mapping[str, str], types: pa.Schema) -> None:
        notes = {field["name"]: field.get("metadata") or {} for field in schema["fields"]}

        def noted(key: str) -> dict[str, str]:
            return {name: held[key] for name, held in notes.items() if key in held}

        self._lengths = noted("__CHAR_VARCHAR_TYPE_STRING")
        padded = {name for name, text in self._lengths.items() if re.search(r"(?i)\bchar\(", text)}
        is_utc = settings.get(ZONE_SETTING) == "UTC"
        checks = [
            (f'the constraint "{name[len(_CONSTRAINT) :]}"', text)
            for name, text in settings.items()
            if name.lower().startswith(_CONSTRAINT)
        ]
        try:
            self._checks = [
                Expression(title, text, types, padded, is_utc)
                for title, text in (*checks, *_invariants(schema))
            ]
            self._generated = {
                name: Expression(f'the generated column "{name}"', text, types, padded, is_utc)
                for name, text in noted("delta.generationExpression").items()
            }
            self._defaults = {
                name: Expression(f'the default of "{name}"', text, pa.schema([]), padded, is_utc)
                for name, text in noted("CURRENT_DEFAULT").items()
                if text.upper() != "NULL"
            }
            self._identities = {n: Identity(n, notes[n]) for n in noted("delta.identity.start")}
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise CorruptError(f"a rule in the table's schema is damaged: {cause!r}") from cause
        ruled = {*self._lengths, *self._generated, *self._defaults, *self._identities}
        # A constraint that reads no column still has to see new rows.
        for expression in (*self._checks, *self._generated.values()):
            ruled |= expression.inputs or {types.names[0]}
        self.columns = [name for name in types.names if name in ruled]
        self.drawn = {}

    def reader_of(self, column: str) -> str | None:
        """The title of a constraint or a generated column whose expression may read this."""
        readers = (*self._checks, *self._generated.values())
        return next((rule.title for rule in readers if column in rule.inputs), None)

    def apply(
        self, before: pa.Table | None, after: pa.Table, given: pa.Table, lane: Lane | None
    ) -> dict[str, pa.Array]:
        computed: dict[str, pa.Array] = {}

        def put(name: str, cells: pa.Array) -> None:
            nonlocal after
            if cells.type.num_fields:
                raise UnsupportedError(f'column "{name}" is nested, and cannot be computed')
            computed[name] = cells
            after = after.set_column(self.columns.index(name), name, cells)

        def is_due(names: set[str]) -> bool:
            return before is None or any(not before[n].equals(after[n]) for n in names)

        for name, default in self._defaults.items():
            if before is None and not pc.all(given[name]).as_py():
                value = default.evaluate(after[:1], after[name].type)[0]
                put(name, pc.if_else(given[name], after[name], value))
        for name, identity in self._identities.items():
            if before is not None:
                message = f'the identity column "{name}" cannot be updated'
                _refuse_any(_differ(before[name], after[name]), message)
                continue
            is_given = pc.and_(given[name], after[name].is_valid()).combine_chunks()
            if not identity.may_be_given:
                _refuse_any(is_given, f'the identity column "{name}" is always generated')
            if is_given.false_count:
                drawn = identity.draw(is_given.false_count, lane)
                self.drawn[name] = drawn[-1].as_py()
                put(name, pc.replace_with_mask(after[name], pc.invert(is_given), drawn))
        for name, expression in self._generated.items():
            if is_due({name, *expression.inputs}):
                stated = after[name]
                put(name, expression.evaluate(after, stated.type))
                message = f"{expression.title} does not have the value that is given"
                _refuse_any(pc.and_(given[name], _differ(stated, after[name])), message)
        for name, declared in self._lengths.items():
            if is_due({name}):
                _check_lengths(name, declared, after[name].combine_chunks())
        for check in self._checks:
            if is_due(check.inputs):
                holds = check.evaluate(after, pa.bool_())
                _refuse_any(pc.invert(holds.fill_null(False)), f"{check.title} does not hold")
        return computed

"""Holds an interface, as a set of facts, to its record in tests/golden/interface/."""

import inspect
import os
import re

from .program import ROOT

RECORDS = ROOT / "tests/golden/interface"


def follows(old, new):
    """Whether a call that relied on the old fact works under the new: a parameter got a default."""
    calls = [re.fullmatch(r"(\S+)\((.*?)\)( -> .*)?", fact) for fact in (old, new)]
    if not all(calls):
        return old == re.sub(r"^(\S+: \w+)=.* (by name|in place \d+)$", r"\1 \2", new)
    required, still_required = (set(call[2].split(", ")) for call in calls)
    return calls[0].group(1, 3) == calls[1].group(1, 3) and still_required <= required


def check(name, facts):
    """With PCOW_RECORD=1 it adds the new facts. A released one is never taken out."""
    path, facts = RECORDS / f"{name}.txt", set(facts)
    recorded = set(path.read_text().splitlines())
    if os.environ.get("PCOW_RECORD"):
        recorded |= facts
        path.write_text("".join(f"{fact}\n" for fact in sorted(recorded)))
    lost = [old for old in recorded - facts if not any(follows(old, new) for new in facts)]
    assert sorted(lost) == [], "callers rely on these"
    assert sorted(facts - recorded) == [], "these are new: run again with PCOW_RECORD=1"


def field_facts(value, place):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from field_facts(inner, f"{place}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from field_facts(item, f"{place}[]")
    else:
        yield f"{place}: {'null' if value is None else type(value).__name__}"


def call_facts(name, call):
    """An added parameter is a new fact, unless old calls would lack it."""
    signature = inspect.signature(call)
    parameters = [p for p in signature.parameters.values() if p.name != "self"]
    required = [p.name for p in parameters if p.default is p.empty]
    result = "" if inspect.isclass(call) else f" -> {signature.return_annotation}"
    yield f"{name}({', '.join(required)}){result}"
    for place, p in enumerate(parameters):
        how = "by name" if p.kind is p.KEYWORD_ONLY else f"in place {place}"
        yield f"{name}: {p.name}{'' if p.default is p.empty else f'={p.default!r}'} {how}"


def class_facts(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("parquet_cow")]
    if issubclass(kind, Exception):
        yield from (f"{name} is a {base.__name__}" for base in kind.__bases__)
        ours = [kind]
    elif re.fullmatch(r"Credentials|Dataset|Edit|File|Index|Limits|Storage", name):
        # The others are made by the library alone.
        yield from call_facts(name, kind)
    for base in ours:
        for field, annotation in inspect.get_annotations(base).items():
            if not field.startswith("_"):
                yield f"{name}.{field}: {annotation}"
        for member, value in vars(base).items():
            if member.startswith("_") and not member.startswith("__arrow"):
                continue
            if isinstance(value, property):
                yield f"{name}.{member}: {value.fget.__annotations__['return']}"
            elif inspect.isfunction(value) or isinstance(value, classmethod):
                yield from call_facts(f"{name}.{member}", getattr(kind, member))


def check_module(module):
    facts = []
    for name in module.__all__:
        value = getattr(module, name)
        facts += (class_facts if inspect.isclass(value) else call_facts)(name, value)
    check(module.__name__, facts)

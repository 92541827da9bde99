"""What callers rely on: C layouts and prototypes, flags, JSON fields and Python calls."""

import importlib
import re
import subprocess

import pytest
from support import interface, program

INCLUDE = program.ROOT / "include"


def declarations():
    """The headers on one line, without comments and Arrow's own structs."""
    headers = [path for path in INCLUDE.glob("*/*.h") if path.name != "arrow.h"]
    text = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in headers), flags=re.S)
    return " ".join(re.sub(r"^#.*", "", text, flags=re.M).split()).replace("( ", "(")


def without_parameter_names(declaration):
    return re.sub(r"(?<=[\w*]) ?\b(?<!\(\*)(?<!\()\w+(?=[,)])", "", declaration)


def layout_statements(struct, body):
    """Padding is a fact too: a field put there would be read from an old caller's garbage."""
    yield "end = 0;"
    for field in body.split(";")[:-1]:
        name = re.search(r"\(\*(\w+)\)|(\w+)(?=(\[\d+\])?$)", field)
        name, shown = name[1] or name[2], without_parameter_names(field.strip())
        yield f'gap("{struct}", end, offsetof({struct}, {name}));'
        yield f'printf("{struct} at %03zu: {shown}\\n", offsetof({struct}, {name}));'
        yield f"end = offsetof({struct}, {name}) + sizeof(({struct} *)0)->{name};"
    yield f'gap("{struct}", end, sizeof({struct}));'
    if "struct_size" not in body:
        yield f'printf("{struct} has %zu bytes\\n", sizeof({struct}));'


def test_c_layouts_values_and_prototypes_are_as_recorded(tmp_path):
    text, statements = declarations(), []
    for struct, body in re.findall(r"typedef struct (\w+) {(.*?)}", text):
        statements += layout_statements(struct, body)
    for constant in {*re.findall(r"(PCOW_\w+) =", text), "PCOW_ROW_BY_BOUNDS"}:
        statements.append(f'printf("{constant} = %d\\n", {constant});')
    source = """#include <parquet_cow/parquet_cow.h>
        #include <stdio.h>
        static void gap(const char *name, size_t from, size_t to) {
            if (from < to) printf("%s at %03zu: padding\\n", name, from);
        }
        int main(void) { size_t end;"""
    command = ["cc", "-xc", f"-I{INCLUDE}", "-o", tmp_path / "layout", "-"]
    subprocess.run(command, input=source + "\n".join(statements) + "}", text=True, check=True)
    layouts = subprocess.check_output(tmp_path / "layout", text=True).splitlines()
    calls = re.findall(r"(?:PCOW_API |typedef (?=\w+ \(\*))([^;]*);", text)
    interface.check("c", [*layouts, *map(without_parameter_names, calls)])


def flag_facts(command, help_text):
    for flag, value in re.findall(r"^  (--[\w-]+)( [A-Z{])?", help_text, re.M):
        yield f"{command} {flag}{' VALUE' if value else ''}"


def test_commands_and_flags_are_as_recorded():
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", program.run("--help").stdout, re.M)
    facts = []
    for command in commands:
        told = program.run(*command.split(), "--help").stdout
        facts += flag_facts(command, told)
    interface.check("flags", facts)
    manual = (program.ROOT / "docs/cli.md").read_text()
    assert set(re.findall(r"--[a-z][\w-]*", manual)) == {"--version"} | {
        re.search(r"--\S+", fact)[0] for fact in facts
    }


def test_pcow_table_has_the_flags_that_are_recorded():
    recorded = set((interface.RECORDS / "table-flags.txt").read_text().splitlines())
    for name in {fact.split()[0] for fact in recorded}:
        command = ["index", "build"] if name == "index" else [name]
        told = subprocess.check_output(["pcow-table", *command, "--help"], text=True)
        assert told == program.run(*command, "--help").stdout
        recorded -= set(flag_facts(name, told))
    assert not recorded


def test_json_fields_are_as_recorded(parquet, tmp_path):
    path = parquet({"id": [3, 1, 2], "name": ["Annabelle", "Bo", "Cy"]})
    (tmp_path / "damaged").write_bytes(b"PAR1" + bytes(20) + path.read_bytes()[24:])
    (tmp_path / "link").hardlink_to(path)
    ann = ["--where", "name=Annabelle"]
    runs = [
        ("inspect", path),
        ("verify", tmp_path / "damaged"),
        ("verify --absent", path, *ann),
        ("index build", path, "--key", "name"),
        ("index status", path),
        ("index lookup", path, *ann),
        ("get", path, *ann),
        ("update --dry-run", path, *ann, "--set", "id=4"),
        ("forget", path, *ann),
        ("forget", path, "--where", "name=Nobody"),
        ("upsert", path, *ann, "--set", "id=4"),
        ("delete", path, *ann),
        ("recover", path),
    ]
    facts = []
    for command, *arguments in runs:
        facts += interface.field_facts(
            program.report(*command.split(), *arguments, status=None), command + " "
        )
    interface.check("json", facts)


@pytest.mark.parametrize("module", ["parquet_cow", "parquet_cow.delta", "parquet_cow.spark"])
def test_python_calls_and_fields_are_as_recorded(module):
    interface.check_module(importlib.import_module(module))

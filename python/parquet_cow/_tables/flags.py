"""Reads the command line of pcow-table."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import asdict

from parquet_cow import __version__
from parquet_cow.limits import Limits

_ABOUT = "Changes rows of an Iceberg or Delta Lake table by key."
_COMMANDS = {
    "update": "set the batch's columns in the rows that match",
    "upsert": "the same, and insert the rows that match nothing",
    "delete": "remove the rows that match",
    "forget": "erase the rows that match, and say where their values remain",
    "index": "build the row-level index of a key",
    "migrate": "turn a Delta table or a Hive directory into an Iceberg table",
}
_TABLE = "a Delta table's path or s3:// URL, or with --catalog an Iceberg table's name"


def _names(text: str) -> list[str]:
    return text.split(",")


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError("it takes NAME=VALUE")
    return name, value


def _threads(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("it takes a number from 1")
    return int(text)


def _limit(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    if name not in asdict(Limits()) or not number.isdecimal() or not 0 < int(number) < 2**63:
        raise argparse.ArgumentTypeError(
            "it takes footer_size, page_size, columns or depth, then =N"
        )
    return name, int(number)


def _add_options(command: str, parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument

    def pairs(flag: str, form: str, text: str) -> None:
        add(flag, metavar=form, help=text, type=_assignment, action="append", default=[])

    if command == "migrate":
        add("source", metavar="SOURCE", help="a Delta table or a Hive directory")
        add("table", metavar="NAME", help="the new table, such as lake.trips")
        add("--location", metavar="URL", help="where to put it, if not where the catalog would")
        pairs("--partition-type", "COL=TYPE", "such as string or int32, for a Hive directory")
    else:
        if command == "index":
            add("action", choices=["build"])
        add("table", metavar="TABLE", help=_TABLE)
        add(
            "--key",
            metavar="COL[,COL]",
            type=_names,
            action="extend",
            help="the columns that identify a row",
        )
        add("--index", metavar="DIR", help="where the index is, if not beside the table")
    if command not in ("index", "migrate"):
        add(
            "--from",
            dest="batch",
            metavar="BATCH",
            help="Parquet, CSV or JSON Lines; - for standard input",
        )
        pairs("--where", "COL=VALUE", "one key, in place of --key and --from")
        add("--dry-run", action="store_true", help="report what would happen, and write nothing")
    if command in ("update", "upsert"):
        pairs("--set", "COL=VALUE", "with --where: a new value")
        add("--set-null", metavar="COL", action="append", default=[], help="with --where: a null")
        add("--op", metavar="COL", help="a column in which d or delete marks a delete")
    if command in ("update", "upsert", "delete"):
        add("--order-by", metavar="COL", help="a column that orders the events of each key")
    if command == "forget":
        add(
            "--redact",
            metavar="COL[=VALUE],...",
            type=_names,
            action="extend",
            help="keep the rows, and replace these",
        )
        add("--purge", action="store_true", help="also remove the history that holds the values")
        add("--receipt", metavar="FILE", help="write the report here, as JSON")
    add("--catalog", metavar="NAME", help="a catalog as pyiceberg is configured for it")
    pairs(
        "--option", "NAME=VALUE", "a property of the catalog, or a storage option of a Delta table"
    )
    add("--threads", metavar="N", type=_threads, default=0, help="default: one for each core")
    add(
        "--limit",
        metavar="NAME=N",
        type=_limit,
        action="append",
        default=[],
        help="a file's largest footer_size, page_size, columns or depth",
    )
    add("--json", action="store_true", help="print the report as one object")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="pcow-table", description=_ABOUT, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"pcow-table {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for command, text in _COMMANDS.items():
        _add_options(
            command, commands.add_parser(command, help=text, description=text, allow_abbrev=False)
        )
    asked = parser.parse_args(arguments)
    if mistake := _mistake(asked):
        commands.choices[asked.command].error(mistake)
    return asked


def _mistake(asked: argparse.Namespace) -> str | None:
    if asked.command == "migrate":
        return None if asked.catalog else "migrate needs --catalog"
    if asked.command == "index":
        return None if asked.key else "index needs --key"
    sets = [name for name, _ in getattr(asked, "set", [])] + getattr(asked, "set_null", [])
    if not asked.where:
        return (
            None
            if asked.key and asked.batch and not sets
            else "give --key and --from, or else --where"
        )
    named = sets + [name for name, _ in asked.where]
    if asked.key or asked.batch:
        return "--where takes the place of --key and --from"
    if len(set(named)) < len(named):
        return "--where and --set name a column twice"
    return "update needs --set with --where" if asked.command == "update" and not sets else None

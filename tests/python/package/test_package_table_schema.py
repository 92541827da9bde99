"""A table's present schema against files that were written under others."""

import itertools
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parquet_cow.table import PartitionField, Table, TableFile, TableFormat

import parquet_cow
from parquet_cow import BadBatchError, Dataset, File, UnsupportedError
from parquet_cow import table as keys

LONG, TEXT, INSTANT = pa.int64(), pa.string(), pa.timestamp("us", "UTC")
NOON = datetime(2020, 1, 1, 12, tzinfo=timezone.utc)


def field(name, datatype, number=None, *, nullable=True, **notes):
    metadata = {getattr(keys, f"{key.upper()}_KEY"): value for key, value in notes.items()}
    ids = {} if number is None else {"PARQUET:field_id": str(number)}
    return pa.field(name, datatype, nullable, metadata | ids)


ID = field("id", LONG, 1)


class Files(TableFormat):
    """It may be partitioned by one column's identity."""

    def __init__(self, folder):
        self.folder, self.live, self.numbers = folder, {}, itertools.count()
        self.schema, self.matching, self.by, self.codec = None, "id_or_alias", [], "gzip"
        self.dataset = Dataset(folder, table=self)

    def add(self, fields, rows, partition=(), **options):
        path = str(self.place(None, partition))
        pq.write_table(pa.Table.from_pylist(rows, pa.schema(fields)), path, **options)
        self.live[path] = partition

    def list(self, operation):
        files = [TableFile(path, 0, partition=values) for path, values in self.live.items()]
        by = [PartitionField(name, is_identity=True) for name in self.by]
        schema = pa.schema(self.schema)
        return Table(schema, files, codec=self.codec, partition_fields=by, matching=self.matching)

    def partition(self, field, values):
        return pa.table({"text": pa.table(values).column(0).cast(TEXT)})

    def place(self, file, partition):
        return self.folder / f"{next(self.numbers)}.parquet"

    def commit(self, commit):
        for file in commit.change.files:
            self.live.pop(file.path, None)
            if file.staged_path:
                self.live[file.staged_path] = file.partition

    def change(self, call, key="id", order_by=None, **columns):
        return call(self.dataset, pa.table(columns), key=key, order_by=order_by)

    def get(self, key="id", **columns):
        return pa.table(parquet_cow.get(self.dataset, pa.table(columns), key=key))

    def stored(self, number=-1):
        path = sorted(self.live)[number]
        assert File(path).verify() == []
        return pq.ParquetFile(path).read()


@pytest.fixture
def table(tmp_path):
    (tmp_path / "t").mkdir()
    return Files(tmp_path / "t")


def ids_of(fields):
    return {f.name: int(f.metadata[b"PARQUET:field_id"]) for f in fields}


def test_ids_outlast_swapped_names_and_a_dropped_name_that_returns(table):
    old = [ID, field("a", LONG, 2), field("b", LONG, 3), field("c", LONG, 4)]
    table.add(old, [{"id": i, "a": 10 + i, "b": 20 + i, "c": 30 + i} for i in range(2)])
    table.schema = [ID, field("b", LONG, 2), field("a", LONG, 3), field("c", LONG, 5)]
    assert table.get("a", a=[21, 11]).to_pylist() == [{"id": 1, "b": 11, "a": 21, "c": None}]
    assert table.change(parquet_cow.delete, "c", c=[30]).rows_deleted == 0
    assert table.change(parquet_cow.update, id=[0], a=[20]).files_rewritten == 0
    assert table.change(parquet_cow.update, id=[0], a=[7]).pages_copied == 4
    assert table.stored().to_pydict() == {"id": [0, 1], "b": [10, 11], "a": [7, 21]}
    assert ids_of(table.stored().schema) == {"id": 1, "b": 2, "a": 3}


@pytest.mark.parametrize("matching", ["name", "id", "id_or_alias"])
def test_a_file_with_no_ids_is_found_by_alias_or_refused(table, matching):
    table.add({"id": LONG, "Old": LONG}, [{"id": 1, "Old": 2}, {"id": 3, "Old": 4}])
    alias = "OLD" if matching == "name" else "Old"
    table.schema = [ID, field("v", LONG, 2, aliases=f"x\0{alias}\0v-2\0", stored_name="v-2")]
    table.matching = matching
    if matching == "id":
        with pytest.raises(UnsupportedError, match=r"0\.parquet.*no field ids"):
            table.get(id=[1])
        return
    table.change(parquet_cow.delete, "v", v=[2])
    table.change(parquet_cow.update, id=[3], v=[5])
    assert table.stored().to_pylist() == [{"id": 3, "v-2": 5}]
    assert ids_of(table.stored().schema) == {"id": 1, "v-2": 2}


NESTS = {
    "struct": (lambda inner: inner, lambda value: value),
    "list": (lambda inner: pa.list_(field("element", inner, 3)), lambda value: [value, None]),
    "map": (
        lambda inner: pa.map_(field("key", TEXT, 4, nullable=False), field("value", inner, 3)),
        lambda value: [("k", value), ("l", None)],
    ),
}


@pytest.mark.parametrize("nest", NESTS)
def test_fields_at_any_depth_are_renamed_dropped_widened_and_added(table, nest):
    kind, value = NESTS[nest]
    old = pa.struct([field("gone", TEXT, 5), field("x", pa.int32(), 6)])
    rows = [{"id": i, "n": value({"gone": "g", "x": i})} for i in range(3)] + [{"id": 3}]
    table.add([ID, field("n", kind(old), 2)], rows, row_group_size=3)
    new = pa.struct([field("gone", TEXT, 7, initial_default="d"), field("y", LONG, 6)])
    table.schema = [ID, field("m", kind(new), 2)]
    assert table.get(id=[1, 3])["m"].to_pylist() == [value({"gone": "d", "y": 1}), None]
    table.change(parquet_cow.delete, id=[0])
    assert table.stored()["m"].to_pylist() == [value({"y": 1}), value({"y": 2}), None]
    wide = value({"gone": None, "y": 2**40})
    table.change(parquet_cow.update, id=[2], m=pa.array([wide], kind(new)))
    assert table.stored()["m"].to_pylist() == [value({"gone": "d", "y": 1}), wide, None]


def test_a_struct_that_has_lost_all_its_fields_keeps_its_nulls(table):
    rows = [{"id": 0}, {"id": 1, "s": {"x": 1}}, {"id": 2}]
    table.add([ID, field("s", pa.struct([field("x", LONG, 3)]), 2)], rows)
    table.schema = [ID, field("s", pa.struct([field("x", LONG, 4)]), 2)]
    table.change(parquet_cow.delete, id=[0])
    assert table.stored()["s"].to_pylist() == [{"x": None}, None]


@pytest.mark.parametrize(
    ("own", "wanted", "old", "new", "is_kept"),
    [
        (pa.int32(), LONG, 1, 2**40, False),
        (LONG, pa.int32(), 1, 2, True),
        (pa.uint32(), LONG, 2**31, -1, False),
        (pa.float32(), pa.float64(), 0.5, 0.1, False),
        (pa.decimal128(5, 1), pa.decimal128(5, 1), Decimal("1.5"), Decimal("-2.5"), True),
        (pa.decimal128(5, 1), pa.decimal128(20, 2), Decimal("1.5"), Decimal("0.25"), False),
        (pa.timestamp("ms", "UTC"), INSTANT, NOON, NOON.replace(microsecond=1), False),
        (pa.timestamp("ns"), INSTANT, NOON, NOON.replace(microsecond=1), True),
        (pa.date32(), pa.timestamp("us"), date(2020, 1, 1), datetime(2020, 1, 1, 1), False),
        (pa.dictionary(pa.int8(), TEXT), TEXT, "a", "b", False),
        (pa.null(), TEXT, None, "b", False),
    ],
    ids=str,
)
@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_column_is_encoded_again_only_for_room(table, own, wanted, old, new, is_kept, is_indexed):
    rows = [{"id": i, "v": old} for i in range(3)]
    is_int96 = own == pa.timestamp("ns")
    table.add({"id": LONG, "v": own}, rows, use_deprecated_int96_timestamps=is_int96)
    table.schema = [ID, field("v", wanted, 2)]
    if is_indexed:
        parquet_cow.build_index(table.dataset, key="v")
    held, value = table.stored().schema.field("v").type, pa.array([old], own).cast(wanted)
    table.change(parquet_cow.delete, id=[0])
    assert table.stored().schema.field("v").type == held
    if old is not None:
        assert table.get("v", v=value).to_pydict() == {"id": [1, 2], "v": value.to_pylist() * 2}
    table.change(parquet_cow.update, id=[2], v=pa.array([new], wanted))
    assert table.stored().schema.field("v").type == (held if is_kept else wanted)
    assert table.stored()["v"].cast(wanted).to_pylist() == [value[0].as_py(), new]
    assert table.get("v", v=pa.array([new], wanted))["id"].to_pylist() == [2]


def test_the_table_and_not_the_file_says_what_fits(table):
    def columns(nullable):
        inner = [field("x", LONG, 5), field("y", LONG, 6, nullable=nullable)]
        return [field("r", LONG, 3, nullable=nullable), field("s", pa.struct(inner), 4)]

    rows = [{"id": 1, "v": 1, "r": 1}, {"id": 2, "v": 2, "r": 2, "s": {"y": 2}}]
    table.add([ID, field("v", LONG, 2, nullable=False), *columns(True)], rows)
    table.schema = [ID, field("v", pa.int32(), 2), *columns(False)]
    for name, value in (("v", 2**40), ("r", None), ("s.x", 1)):
        with pytest.raises(BadBatchError, match=f'"{name[0]}.*batch row 0'):
            table.change(parquet_cow.update, id=[1], **{name: [value]})
    table.change(parquet_cow.update, id=[2], v=[None], r=[9], **{"s.x": [8]})
    assert table.stored().to_pylist()[1] == {"id": 2, "v": None, "r": 9, "s": {"x": 8, "y": 2}}


def test_folded_and_unchanged_cells_reach_a_file_with_other_levels_and_types(table):
    def schema(number, nullable):
        inner = [field("x", LONG, 4), field("y", number, 5, nullable=nullable)]
        return [
            ID,
            field("v", number, 2, nullable=nullable),
            field("s", pa.struct(inner), 3, nullable=nullable),
        ]

    table.add(schema(LONG, True), [{"id": i, "v": i, "s": {"x": i, "y": i}} for i in range(3)])
    table.schema = schema(pa.int32(), False)
    parts = [pa.array([7, 0, 0]), pa.nulls(3)]
    v = pa.UnionArray.from_sparse(pa.array([0, 1, 1], pa.int8()), parts, ["value", "unchanged"])
    table.change(
        parquet_cow.update, order_by="n", id=[1, 1, 2], n=[1, 2, 3], v=v, **{"s.x": [4, 5, 6]}
    )
    assert table.stored().to_pylist()[1:] == [
        {"id": 1, "v": 7, "s": {"x": 5, "y": 1}},
        {"id": 2, "v": 2, "s": {"x": 6, "y": 2}},
    ]


@pytest.mark.parametrize("is_indexed", [False, True])
def test_what_a_file_lacks_is_its_partition_or_default(table, is_indexed):
    table.add([ID], [{"id": 1}, {"id": 2}, {"id": 3}], ("2020-01-02",))
    table.add([ID], [{"id": 4}], (keys.NULL_PARTITION,))
    day = field("day", pa.date32(), 2, initial_default="1999-01-01")
    table.schema, table.by = [ID, day, field("at", LONG, 3, initial_default="5")], ["day"]
    if is_indexed:
        parquet_cow.build_index(table.dataset, key="at")
    assert table.get("at", at=[5])["day"].to_pylist() == [date(2020, 1, 2)] * 3 + [None]
    assert table.get("day", day=["2020-01-02", "1999-01-01"])["id"].to_pylist() == [1, 2, 3]
    assert table.change(parquet_cow.update, order_by="at", id=[1, 2], at=[4, 6]).rows_skipped == 1
    assert table.stored().to_pydict() == {"id": [1, 2, 3], "at": [5, 6, 5]}
    assert table.change(parquet_cow.update, id=[4], day=["2021-01-01"]).rows_moved == 1
    assert table.stored().to_pylist() == [{"id": 4, "day": date(2021, 1, 1), "at": 5}]


def test_a_first_file_has_the_stored_schema_the_codec_and_the_write_defaults(table):
    inner = pa.struct([field("x", LONG, 4), field("n", LONG, 5, write_default="8")])
    table.schema = [
        field("p", pa.int16(), 6, stored_name="", write_default="3"),
        ID,
        field("s", inner, 2, stored_name="s-2"),
        field("t", TEXT, 3, nullable=False, write_default="new"),
    ]
    table.by = ["p"]
    table.change(parquet_cow.upsert, id=[1, 2], s=[{"x": 1}, None])
    rows = [{"id": 1, "s-2": {"x": 1, "n": 8}, "t": "new"}, {"id": 2, "s-2": None, "t": "new"}]
    assert table.stored().to_pylist() == rows
    assert ids_of(table.stored().schema) == {"id": 1, "s-2": 2, "t": 3}
    assert pq.read_metadata(*table.live).row_group(0).column(0).compression == "GZIP"
    assert table.get(id=[2])["p"] == pa.chunked_array([[3]], pa.int16())


def test_many_rows_come_back_in_order(table):
    table.add([field("id", pa.int32(), 1)], [{"id": i} for i in range(40_000)], row_group_size=9000)
    table.schema = [ID]
    assert table.get(id=range(1, 40_000))["id"].to_pylist() == list(range(1, 40_000))


def test_a_field_of_another_kind_and_a_false_default_are_refused(table):
    table.add([ID, field("v", LONG, 2)], [{"id": 1}])
    table.schema = [ID, field("v", pa.list_(LONG), 2)]
    with pytest.raises(UnsupportedError, match=r'0\.parquet.*"v".*a list'):
        table.get(id=[1])
    table.schema = [ID, field("w", LONG, 3, initial_default="many")]
    with pytest.raises(UnsupportedError, match=r'"w".*many'):
        table.get("w", w=[1])


def test_a_file_is_conformed_with_its_pages_copied(tmp_path):
    rows = pa.table({"A": pa.array([1], pa.int8()), "u": pa.array([2], pa.uint32()), "x": [3]})
    pq.write_table(rows, tmp_path / "a.parquet")
    edit = File(tmp_path / "a.parquet").edit()
    added = field("p", TEXT, 3, initial_default="é")
    edit.conform(pa.schema([field("a", pa.int32(), 1), field("u", LONG, 2), added]))
    edit.save(tmp_path / "b.parquet")
    made = pq.read_table(tmp_path / "b.parquet")
    assert made.to_pylist() == [{"a": 1, "u": 2, "p": "é"}]
    assert made.schema.types == [pa.int8(), LONG, TEXT]
    assert ids_of(made.schema) == {"a": 1, "u": 2, "p": 3}


def test_a_new_file_ends_near_a_gibibyte(table):
    table.schema, table.codec, count = [ID, field("text", TEXT, 2)], "snappy", 1030
    texts = pa.DictionaryArray.from_arrays([0] * count, ["x" * (1 << 20)])
    assert table.change(parquet_cow.upsert, id=range(count), text=texts).files_added == 2
    ids = [pq.read_table(path, columns=["id"])["id"].to_pylist() for path in sorted(table.live)]
    assert ids == [[*range(1024)], [*range(1024, count)]]

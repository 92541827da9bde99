"""Every call, on each of the Delta tables that Spark wrote. deltalake reads the result."""

import pyarrow as pa
import pytest
from support import shared
from support.delta_log import copy_of_sparks, queried, widened_rows
from support.lakes import holders

import parquet_cow

NAMES = sorted(path.name for path in shared.FOLDER.glob("tables/delta/*")) or ["absent"]


@pytest.mark.parametrize("name", NAMES)
def test_each_call_leaves_the_rows_of_a_plain_model(delta, name):
    given = copy_of_sparks(delta, name)
    rows = {row["id"]: row for row in given.to_pylist()}
    first, second, middle, last = (sorted(rows)[at] for at in (0, 1, len(rows) // 2, -1))
    absent = sorted(set(range(last + 2)) - rows.keys())[0]

    def check():
        read = widened_rows if name == "type_widening" else queried
        assert read(delta) == [tuple(rows[key].values()) for key in sorted(rows)]

    assert delta.update({"id": [first, absent], "email": ["a@b.c", "d@e.f"]}).rows_updated == 1
    rows[first]["email"] = "a@b.c"
    check()
    assert delta.build_index().rows >= len(rows)
    changes = [rows[last] | {"email": "g@h.i"}, rows[second] | {"id": absent, "email": "j@k.l"}]
    assert delta.upsert(pa.Table.from_pylist(changes, given.schema)).rows_inserted == 1
    rows |= {row["id"]: row for row in changes}
    found = parquet_cow.get(delta.adapter.dataset(delta.target), pa.table({"id": [last]}), key="id")
    assert pa.table(found).to_pylist() == [rows[last]]
    assert delta.delete({"id": [second]}).rows_deleted == 1
    del rows[second]
    check()
    subject = rows.pop(middle)["email"]
    assert not delta.forget({"email": [subject]}, "email").complete
    assert delta.forget({"email": [subject]}, "email", purge=True).remaining == ()
    assert holders(delta.directory, subject) == []
    check()

"""What only files and directories show of globs and null keys."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program

import parquet_cow

NAMES = ["data/test-0", "data/train-0", "old/data/train-0", "train-1"]


@pytest.fixture
def shards(tmp_path):
    for name in NAMES:
        (path := tmp_path / f"set/{name}.parquet").parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"id": [1], "name": [name]}), path)
    return tmp_path / "set"


@pytest.mark.parametrize(
    ("glob", "numbers"),
    [
        ("train-*", [1, 2, 3]),
        ("data", [0, 1, 2]),
        ("data/*", [0, 1]),
        ("./train-?.parquet", [3]),
        ("*/train-*", [1]),
        ("**/data/**/train-*", [1, 2]),
        (["old/", "test-*"], [0, 2]),
        ("train", []),
    ],
)
def test_a_glob_matches_whole_names(shards, glob, numbers):
    found = pa.table(parquet_cow.get(shards, pa.table({"id": [1]}), key="id", include=glob))
    assert found["name"].to_pylist() == [NAMES[number] for number in numbers]


@pytest.mark.sanitized
def test_a_new_row_goes_to_an_included_file_or_to_one_that_is_named_like_them(shards):
    words = ["upsert", shards, "--where", "id=2", "--include"]
    assert program.report(*words, "test-*")["inserted_into"] == [f"{shards}/data/test-0.parquet"]
    done = program.run(*words, "valid-*.parquet")
    assert done.stdout.endswith(f"inserted into {shards}/valid-pcow-00000.parquet\n")
    assert "no file matches" in done.stderr
    assert "include" in program.refusal(*words, "valid-[0-9].parquet")
    words[1] = shards / "train-1.parquet"
    assert "include" in program.refusal(*words, "test-*")
    assert "does not take" in program.run("forget", *words[1:], "train-*", status=2).stderr


@pytest.mark.sanitized
def test_a_delete_is_remembered_for_the_included_files_alone(shards):
    def send(op, seq, *globs, status=0):
        words = ["--key=id", "--from=-", "--order-by=seq", "--op=op"]
        words += [f"--include={glob}" for glob in globs]
        text = f"id,op,seq\n7,{op},{seq}\n".encode()
        return program.run("upsert", shards, *words, input=text, status=status)

    send("d", 5, "train-*")
    for globs in (["train-*"], ["old"], ["train-1*", "train-0*"]):
        assert "inserted" not in send("c", 3, *globs).stdout
    for globs in ([], ["data"]):
        assert 'only in the files of "train-*"' in send("c", 3, *globs, status=1).stderr
    assert "test-0.parquet" in send("c", 3, "test-*").stdout
    send("d", 9)
    assert "inserted" not in send("c", 8, "test-*").stdout
    program.run("forget", shards, "--where=id=7")
    assert "inserted" in send("c", 3, "train-*").stdout


def test_a_null_key_names_the_option_that_allows_it(shards):
    said = program.refusal("get", shards, "--key=id", "--from=-", input=b'{"id": null}')
    assert "--nulls-match" in said


@pytest.mark.parametrize("dictionary", [False, True])
def test_no_bound_filter_or_dictionary_hides_a_null_key(tmp_path, dictionary):
    rng, path = random.Random(1), tmp_path / "t.parquet"
    rows = [{"a": n // 4, "b": "" if n % 4 else "x", "n": n} for n in range(400)]
    for row in rows[40:60] + rng.sample(rows, 30):
        row[rng.choice("ab")] = None
    rows[300:320] = [row | {"a": None, "b": None} for row in rows[300:320]]
    layout = {"row_group_size": 100, "max_rows_per_page": 10, "write_page_index": True}
    filters = {name: {"ndv": 100} for name in "ab"}
    table = pa.Table.from_pylist(rows)
    pq.write_table(table, path, use_dictionary=dictionary, bloom_filter_options=filters, **layout)
    for indexed in (None, "a", ["a", "b"]):
        if indexed:
            parquet_cow.build_index(path, key=indexed)
        for key in (["a"], ["b"], ["a", "b"]):
            for size in (1, 2, 5):
                nulls = rng.choice([row for row in rows if None in map(row.get, key)])
                keys = [{name: row[name] for name in key} for row in rng.sample(rows, size - 1)]
                keys.insert(rng.randrange(size), {name: nulls[name] for name in key})
                batch = pa.Table.from_pylist(keys, table.select(key).schema)
                found = pa.table(parquet_cow.get(path, batch, key=key, nulls_match=True))
                assert found.to_pylist() == [r for r in rows if {k: r[k] for k in key} in keys]


@pytest.mark.sanitized
def test_the_command_merges_and_says_what_really_changed(parquet):
    path = parquet({"id": [1, 2, None, 4], "v": [0] * 4})
    words = ["upsert", path, "--key", "id", "--from", "-", "--nulls-match"]
    done = program.run(*words, "--delete-missing", input=b"id,v\n1,0\n,5\n4,0\n")
    assert done.stdout.startswith("3 rows updated (1 changed), 1 row deleted\n")
    done = program.run(*words, "--insert-only", input=b"id,v\n2,7\n,7\n")
    assert done.stdout.startswith("1 row inserted, 1 row skipped as not new\n")
    assert pq.read_table(path).to_pydict() == {"id": [1, None, 4, 2], "v": [0, 5, 0, 7]}
    assert "missing" in program.refusal(*words, input=b'{"id": 1}\n{"v": 1}')
    program.run("upsert", path, "--where", "id=1", "--delete-missing", status=2)

"""The library and the program as others get them: installed, packaged or fetched."""

import json
import os
import re
import shutil
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import program
from support.program import BUILD, ROOT

pytestmark = pytest.mark.xdist_group("install")

HEADERS = sorted((ROOT / "include/parquet_cow").glob("*.h"))
RIDERS = {"email": ["ann@x.org", "bob@x.org", "cy@x.org"], "tip": [1.0, None, 3.0]}


def shell(*command, env=None, **options):
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        **options,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(source, folder, *options):
    shell("cmake", "-S", source, "-B", folder, *options)
    shell("cmake", "--build", folder, "-j", 2)


def only(folder, pattern):
    (found,) = folder.rglob(pattern)
    return found


def symbols(library, *options):
    listed = shell("nm", "--defined-only", "--extern-only", "--portability", *options, library)
    return {line.split()[0] for line in listed.splitlines() if " " in line}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since, and so can rely on no path of its own."""
    folder = tmp_path_factory.mktemp("installed")
    shell("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    build(only(prefix, "examples"), folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    return folder


def check_table_writer(writer, parquet, **options):
    old, changes = parquet(RIDERS), parquet({"tip": [5.0]}, "changes.parquet")
    shell(writer, old.name, "new.parquet", "log", changes, 1, cwd=old.parent, **options)
    new = old.with_name("new.parquet")
    assert pq.read_table(new).to_pydict() == RIDERS | {"tip": [1.0, 5.0, 3.0]}
    assert old.with_name("log").read_text() == (
        f"remove {old.name} add new.parquet size {new.stat().st_size} rows 3 nulls 0 0\n"
    )


def test_the_exported_symbols_are_the_declared_and_the_recorded_ones(prefix):
    text = "".join(header.read_text() for header in HEADERS)
    declared = set(re.findall(r"^PCOW_API[^(;]*\b(\w+)\(", text, re.MULTILINE))
    recorded = set((ROOT / "packaging/symbols.txt").read_text().split())
    exported = symbols(only(prefix, "libparquet_cow.so"), "--dynamic")
    assert recorded - exported == set(), "callers still need these"
    assert exported == declared
    assert exported - recorded == set(), "add these to packaging/symbols.txt"


def test_the_static_library_takes_no_name_from_its_callers(prefix):
    names = symbols(only(prefix, "libparquet_cow.a"))
    assert "pcow_version" in names
    # No program can spell the names that a compiler makes for catching an exception.
    assert {name for name in names if not name.startswith(("pcow_", "DW.ref."))} == set()


def test_the_shared_library_has_its_soname_and_needs_no_glib(prefix):
    dynamic = shell("readelf", "--dynamic", only(prefix, "libparquet_cow.so.0"))
    assert "soname: [libparquet_cow.so.0]" in dynamic
    assert "glib" not in dynamic


@pytest.mark.parametrize("compiler", ["cc -xc -std=c11", "c++ -xc++ -std=c++11"])
def test_each_header_compiles_alone(prefix, compiler):
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
    for header in HEADERS:
        source = f"#include <parquet_cow/{header.name}>\n"
        shell(*compiler.split(), *strict, f"-I{prefix}/include", "-", input=source)


def test_the_table_writer_example(examples, parquet):
    check_table_writer(examples / "table_writer", parquet)


def test_the_deletion_job_example(examples, parquet):
    data = parquet(RIDERS, compression="none")
    requests = parquet({"email": ["bob@x.org"]}, "requests.parquet")
    receipt = shell(examples / "deletion_job", data, "email", requests)
    assert json.loads(receipt)
    assert pq.read_table(data)["email"] == pa.chunked_array([["ann@x.org", "cy@x.org"]])
    assert b"bob@" not in data.read_bytes() + receipt.encode()


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_pkg_config_gives_all_flags(prefix, parquet, tmp_path, linking):
    found = only(prefix, "parquet_cow.pc").parent
    asked = ["--cflags", "--libs", *(["--static"] if linking == "static" else [])]
    flags = shell("pkg-config", *asked, "parquet_cow", env={"PKG_CONFIG_PATH": str(found)})
    if linking == "static":
        flags = flags.replace("-lparquet_cow", "-l:libparquet_cow.a")
    shell("cc", ROOT / "examples/table_writer.c", "-o", tmp_path / "writer", *flags.split())
    where = {"LD_LIBRARY_PATH": str(found.parent)} if linking == "shared" else {}
    check_table_writer(tmp_path / "writer", parquet, env=where)


def require_archives():
    for name in ("c", "stdc++", "snappy", "zstd", "brotlicommon", "nettle", "yajl_s"):
        if not os.path.isabs(shell("cc", f"-print-file-name=lib{name}.a")):
            pytest.skip(f"this system has no lib{name}.a")


def test_pkg_config_gives_the_flags_for_a_wholly_static_program(prefix, parquet, tmp_path):
    require_archives()
    where = {"PKG_CONFIG_PATH": str(only(prefix, "parquet_cow.pc").parent)}
    flags = shell("pkg-config", "--static", "--cflags", "--libs", "parquet_cow", env=where).split()
    shell("cc", "-static", ROOT / "examples/table_writer.c", "-o", tmp_path / "writer", *flags)
    assert "NEEDED" not in shell("readelf", "--dynamic", tmp_path / "writer")
    check_table_writer(tmp_path / "writer", parquet)


def build_writer(folder, getting, target, *options):
    shutil.copy(ROOT / "examples/table_writer.c", folder)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(writer C)
        {getting}
        add_executable(writer table_writer.c)
        target_link_libraries(writer PRIVATE {target})
    """)
    build(folder, folder / "build", *options)
    return folder / "build/writer"


def test_the_cmake_package_links_statically(prefix, parquet, tmp_path):
    getting = "find_package(parquet_cow REQUIRED)"
    writer = build_writer(tmp_path, getting, "parquet_cow::static", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "libparquet_cow" not in shell("readelf", "--dynamic", writer)
    check_table_writer(writer, parquet)


def test_the_cmake_package_links_a_wholly_static_program(prefix, parquet, tmp_path):
    require_archives()
    options = (f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_EXE_LINKER_FLAGS=-static")
    getting = "find_package(parquet_cow REQUIRED)"
    writer = build_writer(tmp_path, getting, "parquet_cow::static", *options)
    assert "NEEDED" not in shell("readelf", "--dynamic", writer)
    check_table_writer(writer, parquet)


def test_the_links_of_the_installed_pages_lead_somewhere(prefix):
    folder = prefix / "share/doc/parquet_cow"
    links = {
        (str(page.relative_to(folder)), link): (page.parent / link).exists()
        for page in folder.rglob("*.md")
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    }
    assert ("README.md", "docs/installing.md") in links
    assert [link for link, exists in links.items() if not exists] == []


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_fetch_content_builds_the_library_alone(parquet, tmp_path):
    commit = shell("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    getting = f"""include(FetchContent)
        FetchContent_Declare(parquet_cow GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {commit})
        FetchContent_MakeAvailable(parquet_cow)"""
    writer = build_writer(tmp_path, getting, "parquet_cow::parquet_cow", "-DCMAKE_BUILD_TYPE=None")
    check_table_writer(writer, parquet)
    assert not list(tmp_path.rglob("pcow"))


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="this system is not like Debian")
def test_the_debian_package_names_its_needs_and_edits_a_file(parquet, tmp_path):
    shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("parquet-cow_*.deb")
    assert "libzstd1" in shell("dpkg-deb", "--field", package, "Depends")
    shell("dpkg-deb", "--extract", package, tmp_path / "root")
    data = parquet(RIDERS)
    change = ["--where", "email=bob@x.org", "--set", "tip=5"]
    shell(tmp_path / "root/usr/bin/pcow", "update", data, *change, cwd=tmp_path)
    assert pq.read_table(data)["tip"].to_pylist() == [1.0, 5.0, 3.0]


def test_the_manual_has_every_option_of_a_command(prefix):
    page = only(prefix, "pcow.1").read_text().replace("\\-", "-")
    sections = dict(section.split("\n", 1) for section in page.split("\n.SS ")[1:])
    assert {"update", "delete", "index build"} <= sections.keys()
    for command, section in sections.items():
        told = program.run(*command.split(), "--help").stdout
        options = re.findall(r"^  (--[\w-]+)", told, re.MULTILINE)
        assert re.findall(r"\.TP\n\\fB(--[\w-]+)", section) == options


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("up", ["update", "upsert"]),
        ("index bu", ["build"]),
        ("update trips.parquet --se", ["--set", "--set-null", "--set-sql"]),
        ("index build trips --hash", ["--hash-bits"]),
        ("update tri", []),
    ],
)
def test_bash_completes_commands_and_options(prefix, typed, offered):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _pcow "$1" "${!#}"; echo "${COMPREPLY[*]}" """
    completion = prefix / "share/bash-completion/completions/pcow"
    assert (
        shell("bash", "-c", script, completion, prefix / "bin/pcow", *typed.split()).split()
        == offered
    )


@pytest.mark.parametrize(
    ("file", "included"),
    [
        ("parquet_cow/base/a.c", '"page/chunk.h"'),
        ("index/a.h", '"dataset/locate/keys.h"'),
        ("dataset/a.c", '"io/s3/object.h"'),
        ("dataset/locate/a.c", '"dataset/change/plan.h"'),
        ("index/a.c", '"io/posix/file.h"'),
        ("parquet_cow/page/a.c", '"io/files.h"\nbool is_far = pcow_is_s3(path);'),
        ("cli/a.c", '<glib.h>\nbool is_far = g_str_has_prefix(path, "s3://");'),
        ("cli/a.c", '"base/error.h"'),
        ("bench/a.c", '"../cli/fail.h"'),
    ],
)
def test_an_include_that_points_the_wrong_way_is_found(tmp_path, file, included):
    for folder in {"parquet_cow/base", os.path.dirname(file)}:
        (tmp_path / folder).mkdir(parents=True)
    shell(ROOT / "scripts/check-includes", tmp_path)
    (tmp_path / file).write_text(f"#include {included}\n")
    with pytest.raises(AssertionError, match=file):
        shell(ROOT / "scripts/check-includes", tmp_path)


def test_modules_that_include_each_other_are_found(tmp_path):
    folder = tmp_path / "dataset/table"
    folder.mkdir(parents=True)
    (folder / "a.c").write_text('#include "dataset/table/a.h"\n#include "dataset/table/b.h"\n')
    shell(ROOT / "scripts/check-includes", tmp_path)
    (folder / "b.h").write_text('#include "dataset/table/a.h"\n')
    with pytest.raises(AssertionError, match="dataset/table/b"):
        shell(ROOT / "scripts/check-includes", tmp_path)

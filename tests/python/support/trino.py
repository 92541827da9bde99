"""Trino on 127.0.0.1, with a catalog for each table format."""

import http.client
import json
import os
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest


class QueryError(Exception):
    pass


class Trino:
    def __init__(self, folder, kind):
        prefix = Path(os.environ.get("PCOW_TRINO") or pytest.skip("Trino needs conda-forge"))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.folder = folder
        self.configure(prefix / "opt/trino-server/plugin", kind)
        launcher = prefix / "opt/trino-server/bin/launcher"
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [launcher, "run", "--etc-dir", folder / "etc", "--data-dir", folder / "data"],
                stdout=log,
                stderr=log,
                env={
                    "PATH": f"{prefix}/bin:{os.environ['PATH']}",
                    "JAVA_HOME": f"{prefix}/lib/jvm",
                    "LC_ALL": "C.UTF-8",
                    "AWS_EC2_METADATA_DISABLED": "true",
                },
            )
        try:
            self.wait()
        except BaseException:
            self.stop()
            raise

    def configure(self, plugins, kind):
        folder = self.folder
        (folder / "etc/catalog").mkdir(parents=True)
        (folder / "plugin").mkdir()
        plugin = {"iceberg": "iceberg", "delta": "delta-lake"}[kind]
        (folder / "plugin" / plugin).symlink_to(plugins / plugin)
        catalog = {
            "iceberg": ["iceberg.catalog.type=TESTING_FILE_METASTORE"],
            "delta": ["hive.metastore=file"],
        }
        files = {
            "config.properties": [
                f"http-server.http.port={self.port}",
                f"discovery.uri=http://127.0.0.1:{self.port}",
                f"plugin.dir={folder}/plugin",
            ],
            "node.properties": [
                "node.environment=test",
                "node.bind-ip=127.0.0.1",
                "node.internal-address=127.0.0.1",
            ],
            "jvm.config": [
                "-Xmx2G",
                "-XX:TieredStopAtLevel=1",
                "-Djdk.attach.allowAttachSelf=true",
            ],
            "catalog/lake.properties": [
                f"connector.name={plugin.replace('-', '_')}",
                f"hive.metastore.catalog.dir=file://{folder}/metastore",
                f"{kind}.register-table-procedure.enabled=true",
                *catalog[kind],
            ],
        }
        for name, lines in files.items():
            (folder / "etc" / name).write_text("\n".join(lines) + "\n")

    def wait(self):
        deadline = time.monotonic() + 600
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return self.probe()
            except (OSError, ValueError, QueryError):
                time.sleep(1)
        pytest.fail("Trino did not start:\n" + (self.folder / "log").read_text()[-3000:])

    def probe(self):
        """Trino answers some time before it has a node that can read a table."""
        self.run("CREATE SCHEMA IF NOT EXISTS lake.s")
        self.run("CREATE TABLE IF NOT EXISTS lake.s.probe AS SELECT 1 n")
        self.run("SELECT sum(n) FROM lake.s.probe")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def send(self, method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, {"X-Trino-User": "test"})
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def run(self, statement):
        """The rows of a statement's result, as lists."""
        reply, rows = self.send("POST", "/v1/statement", statement.encode()), []
        while True:
            if "error" in reply:
                raise QueryError(f"{statement}: {reply['error']['message']}")
            rows += reply.get("data", [])
            if "nextUri" not in reply:
                return rows
            reply = self.send("GET", urlsplit(reply["nextUri"]).path)

"""Serves the table of a `lakes.Iceberg` by Iceberg's REST protocol, on this machine."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from parquet_cow.iceberg import load_table
from parquet_cow.iceberg._version3 import for_writing
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableRequest


class _Absent:
    def __init__(self, lake):
        self.catalog, self.name = lake.catalog, lambda: tuple(lake.name.split("."))


def _exists(lake):
    """pyiceberg's own call loads the table, which fails on a variant."""
    return tuple(lake.name.split(".")) in lake.catalog.list_tables("lake")


@contextmanager
def served(lake, on_commit=lambda apply: apply()):
    """Gives the table, with only the snapshots at which a reference points; or while there
    is none, its catalog and name.

    `on_commit` gets the call that applies a commit, and may return the status of a failure.
    """

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def send(self, status, content):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def fail(self, status):
            self.send(status, {"error": {"message": "", "type": "Failure", "code": status}})

        def stage(self, asked):
            schema = Schema.model_validate(asked["schema"])
            spec = PartitionSpec.model_validate(asked["partition-spec"])
            staged = lake.catalog.create_table_transaction(
                lake.name, schema, asked.get("location"), spec
            )
            self.send(200, {"metadata": json.loads(staged._table.metadata.model_dump_json())})

        def do_GET(self):
            if "/config" in self.path:
                return self.send(200, {"defaults": {}, "overrides": {}})
            if not _exists(lake):
                return self.fail(404)
            table = lake.target
            content = json.loads(Path(table.metadata_location.removeprefix("file:")).read_text())
            held = {ref.snapshot_id for ref in table.refs().values()}
            content["snapshots"] = [s for s in content["snapshots"] if s["snapshot-id"] in held]
            return self.send(
                200, {"metadata-location": table.metadata_location, "metadata": content}
            )

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if json.loads(body).get("stage-create"):
                return self.stage(json.loads(body))
            asked = CommitTableRequest.model_validate_json(body)

            def apply():
                table = lake.target if _exists(lake) else _Absent(lake)
                for_writing(table.catalog).commit_table(table, asked.requirements, asked.updates)

            try:
                status = on_commit(apply)
            except CommitFailedException:
                status = 409
            return self.fail(status) if status else self.do_GET()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings = {
            "uri": f"http://127.0.0.1:{server.server_port}",
            "snapshot-loading-mode": "refs",
        }
        try:
            catalog = RestCatalog("served", **settings)
            yield load_table(catalog, lake.name) if _exists(lake) else (catalog, lake.name)
        finally:
            server.shutdown()

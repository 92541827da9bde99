"""The part of test_interface.py that needs pyiceberg."""

import pytest
from support import interface


def test_python_calls_and_fields_are_as_recorded():
    interface.check_module(pytest.importorskip("parquet_cow.iceberg"))

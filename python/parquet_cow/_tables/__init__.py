"""What Delta and Iceberg share. They list files, commit, and know their history; no more.

layout.py    a table's columns and partitions, and the format's records of its files
plan.py      one snapshot, with its features checked, and the commit that follows it
adapter.py   those two as the `TableFormat` on which the library works
calls.py     the public calls
"""

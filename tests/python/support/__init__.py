"""What the tests share.

program       runs `pcow`
library       calls libparquet_cow.so
model         what an edit by position, or a change by key, must do
targets       a file, a directory, S3, the table formats and Spark behind one interface
readers       pyarrow, DuckDB and polars, and exact comparison of tables
spark_reader  the same for Spark
spark_cluster Spark with executor processes of its own
checks        everything that must hold of a file that was written
shared        the corpus and the outside judge, where they are present
thrift        the compact protocol, to look into files and to forge them
filters       reads that use statistics and Bloom filters
generate      random columns of every type
writers       pyarrow, DuckDB and polars with random options
forge         a tiny writer of files that no current writer makes
stored_index  an index's files, decoded
layout        a file's footer, chunks and pages
lake          directories of files, and `pcow` with JSON Lines
lakes         Iceberg and Delta tables, written and read by their own libraries
histories     random rows and events
disk          what a loss of power could leave of a command's work
"""

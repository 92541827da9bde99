# The benchmarks see the public headers only.
add_library(bench_support OBJECT generate.c json.c measure.c rows.c scratch.c tables.c)
target_link_libraries(bench_support PUBLIC parquet_cow_static PkgConfig::gobject PkgConfig::yajl m)

add_executable(pcow-bench main.c contenders.c results.c)
target_link_libraries(pcow-bench PRIVATE bench_support)

add_executable(pcow-bench-index index.c)
target_link_libraries(pcow-bench-index PRIVATE bench_support)

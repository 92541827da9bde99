# pcow sees the public headers only. All but main.c goes into pcow-table too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(pcow_program STATIC ${sources})
target_include_directories(pcow_program PUBLIC .)
target_include_directories(pcow_program SYSTEM PRIVATE ${thrift_headers})
target_link_libraries(pcow_program PUBLIC parquet_cow_static ${thrift_library} PkgConfig::gobject
                                          PkgConfig::yajl PkgConfig::zstd ${deflate_library} m)
add_executable(pcow main.c)
target_link_libraries(pcow PRIVATE pcow_program)

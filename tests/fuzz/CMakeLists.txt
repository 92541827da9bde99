# Each fuzz_*.c is a libFuzzer target, which scripts/fuzz runs. Without PCOW_FUZZ it is a test that
# replays the inputs in found/, each of which once showed a fault.
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
file(GLOB text_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/batch/*.c)

add_library(fuzz_support OBJECT fuzz.c)
target_include_directories(fuzz_support PUBLIC ${internal_includes})
target_link_libraries(fuzz_support PUBLIC parquet_cow_static)
add_library(fuzz_replay OBJECT replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_support)

foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  string(REPLACE fuzz_ found/ folder ${name})
  file(GLOB found CONFIGURE_DEPENDS ${folder}/*)
  if(PCOW_FUZZ)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${name} PRIVATE fuzz_replay)
  endif()
  if(found)
    add_test(NAME ${name} COMMAND ${name} ${found})
  endif()
endforeach()

pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0)
target_sources(fuzz_text PRIVATE ${text_sources} ${PROJECT_SOURCE_DIR}/cli/fail.c)
target_include_directories(fuzz_text PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(fuzz_text PRIVATE PkgConfig::glib PkgConfig::yajl)

target_sources(fuzz_index PRIVATE heap_files.c ../c/support/people.c)
target_include_directories(fuzz_index PRIVATE ../c)
target_link_options(fuzz_index PRIVATE LINKER:--wrap=XXH3_64bits,--wrap=XXH3_64bits_withSeed
                    LINKER:--wrap=mmap,--wrap=munmap,--wrap=madvise,--wrap=fsync)
target_link_options(fuzz_deletes PRIVATE LINKER:--wrap=XXH3_64bits)
target_link_options(fuzz_journal PRIVATE LINKER:--wrap=XXH64)

# The linker sends the library's calls of the C library through inject.c.
file(STRINGS inject.c wrapped REGEX "^(FAILING|REPLACED)\\(")
list(TRANSFORM wrapped REPLACE "^[A-Z]+\\([^,]+, ([a-z_]+),.*" "LINKER:--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS inject.c)

foreach(name test_faults test_table_faults)
  add_executable(${name} ${name}.c inject.c site.c)
  target_link_libraries(${name} PRIVATE test_support PkgConfig::xxhash)
  target_link_options(${name} PRIVATE ${wrapped})
  add_test(NAME ${name} COMMAND ${name})
  if(IS_DIRECTORY /dev/shm)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT TMPDIR=/dev/shm)
  endif()
endforeach()

# For tests/python/test_power_loss.py.
add_library(pause_at_flush MODULE pause_at_flush.c)

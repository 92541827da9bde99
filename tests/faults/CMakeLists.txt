# The linker sends the library's calls of the C library through inject.c.
file(STRINGS inject.c wrapped REGEX "^(FAILING|REPLACED)\\(")
list(TRANSFORM wrapped REPLACE "^[A-Z]+\\([^,]+, ([a-z_]+),.*" "LINKER:--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS inject.c)

add_executable(test_faults test_faults.c inject.c site.c)
target_link_libraries(test_faults PRIVATE test_support PkgConfig::xxhash PkgConfig::jansson)
target_link_options(test_faults PRIVATE ${wrapped})
add_test(NAME test_faults COMMAND test_faults)
if(IS_DIRECTORY /dev/shm)
  set_tests_properties(test_faults PROPERTIES ENVIRONMENT TMPDIR=/dev/shm)
endif()

# For tests/python/test_power_loss.py.
add_library(pause_at_flush MODULE pause_at_flush.c)

# The extension uses Python's limited API, so one build serves every Python from 3.10 on.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB binding_sources CONFIGURE_DEPENDS native/*.c)
add_library(binding OBJECT ${binding_sources})
target_compile_definitions(binding PUBLIC Py_LIMITED_API=0x030A0000)
target_include_directories(binding PUBLIC native)
target_link_libraries(binding PUBLIC parquet_cow_static Python::Module)

function(add_extension name)
  Python_add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE binding)
  # Another copy of the library in the same process must not take this one's calls.
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${name} PROPERTIES SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY parquet_cow)
  if(SKBUILD)
    install(TARGETS ${name} LIBRARY DESTINATION parquet_cow COMPONENT python)
  endif()
endfunction()

add_extension(_native)
if(PCOW_BUILD_PROGRAMS)
  add_extension(_command command/module.c)
  target_link_libraries(_command PRIVATE pcow_program)
endif()

if(SKBUILD AND PCOW_BUILD_PROGRAMS)
  install(PROGRAMS $<TARGET_FILE:pcow> DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
elseif(NOT SKBUILD)
  # With this, the folder can go on the PATH too.
  file(COPY command/pcow-table DESTINATION .)
  # With links to the sources beside the extension, this folder can go on PYTHONPATH.
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} parquet_cow/*)
  list(FILTER modules EXCLUDE REGEX __pycache__)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/parquet_cow)
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module}
         SYMBOLIC)
  endforeach()
endif()

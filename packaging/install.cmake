# What `cmake --install` puts in place, and the Debian package that `cpack` makes of it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The linker's flags for the dependencies, which a program that takes the static library needs.
# An archive does not name what it needs in turn, so that follows it.
set(static_flags "")
foreach(dependency ${library_dependencies})
  if(dependency MATCHES "^PkgConfig::(.*)")
    set(module ${CMAKE_MATCH_1})
    set(folders ${${module}_STATIC_LIBRARY_DIRS})
    list(REMOVE_ITEM folders "" ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
    list(TRANSFORM folders PREPEND -L)
    list(APPEND static_flags ${folders})
    set(dependency ${${module}_STATIC_LIBRARIES})
  elseif(TARGET ${dependency})
    get_target_property(dependency ${dependency} INTERFACE_LINK_LIBRARIES)
  endif()
  list(FILTER dependency EXCLUDE REGEX "-NOTFOUND$")
  foreach(library ${dependency})
    get_filename_component(folder ${library} DIRECTORY)
    get_filename_component(name ${library} NAME_WE)
    if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
      list(APPEND static_flags -L${folder})
    endif()
    string(REGEX REPLACE "^(lib|-l|-)" "" name ${name})
    list(APPEND static_flags -l${name})
  endforeach()
endforeach()
find_library(yajl_archive yajl_s) # the archive is not named as the shared library is
if(yajl_archive)
  list(TRANSFORM static_flags REPLACE "^-lyajl$" -lyajl_s)
endif()
list(APPEND static_flags -lm) # for libstdc++
list(REVERSE static_flags)
list(REMOVE_DUPLICATES static_flags)
list(REVERSE static_flags)
target_link_libraries(parquet_cow_static INTERFACE "$<INSTALL_INTERFACE:${static_flags}>")

install(DIRECTORY include/parquet_cow TYPE INCLUDE)
install(TARGETS parquet_cow parquet_cow_static EXPORT parquet_cow
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/parquet_cow)
install(EXPORT parquet_cow NAMESPACE parquet_cow:: FILE parquet_cowConfig.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(parquet_cowConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/parquet_cowConfigVersion.cmake DESTINATION ${package_folder})

# The pkg-config file finds the rest from its own place, so the prefix can be chosen late.
file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_flags " " pc_static_flags)
configure_file(packaging/parquet_cow.pc.in parquet_cow.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/parquet_cow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The pages lie as they do in the source, so that their relative links hold.
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(FILES third_party/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/third_party)
file(RELATIVE_PATH pages_to_headers ${CMAKE_INSTALL_FULL_DOCDIR}/include
     ${CMAKE_INSTALL_FULL_INCLUDEDIR}/parquet_cow)
file(CREATE_LINK ${pages_to_headers} ${PROJECT_BINARY_DIR}/headers.link SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/headers.link RENAME parquet_cow
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/include)

if(PCOW_BUILD_PROGRAMS)
  install(TARGETS pcow)
  install(FILES packaging/completion.bash RENAME pcow
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT pcow.1 DEPENDS pcow packaging/write-manual VERBATIM
                       COMMAND ${PROJECT_SOURCE_DIR}/packaging/write-manual $<TARGET_FILE:pcow> pcow.1)
    add_custom_target(manual ALL DEPENDS pcow.1)
    install(FILES ${PROJECT_BINARY_DIR}/pcow.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME parquet-cow)
set(CPACK_PACKAGE_CONTACT "The parquet_cow project")
set(CPACK_PACKAGE_DESCRIPTION "The pcow program, and the C library with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)

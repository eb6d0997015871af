# What `cmake --install` and `cpack` deliver: the program; the C++ and C libraries as the CMake package `invert`, and
# the C library for pkg-config too; and the scripts, inputs, examples and manual under share/invert. A wheel has only
# the program and the Python package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set_target_properties(invert PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  install(TARGETS invert DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  return()
endif()
install(TARGETS invert)

# Installs `header` and the headers of the project that it includes, directly or indirectly.
function(invert_install_headers header destination)
  set(pending ${header})
  set(installed "")
  while(pending)
    list(POP_FRONT pending header)
    if(header IN_LIST installed)
      continue()
    endif()
    list(APPEND installed ${header})
    cmake_path(GET header PARENT_PATH directory)
    install(FILES ${header} DESTINATION ${destination}/${directory})
    file(STRINGS ${PROJECT_SOURCE_DIR}/${header} includes REGEX "^#include \"")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
    list(APPEND pending ${includes})
  endwhile()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${installed})
endfunction()

set(header_directory ${CMAKE_INSTALL_INCLUDEDIR}/invert)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/invert)
invert_install_headers(api/invert.hpp ${header_directory})

# invert_api links the other targets privately, so their compile options and definitions do not reach a client.
set_target_properties(invert_api PROPERTIES EXPORT_NAME invert)
target_compile_features(invert_api INTERFACE cxx_std_20)
install(TARGETS invert_api EXPORT invertTargets INCLUDES DESTINATION ${header_directory})
foreach(library settings kernel_settings runtime comms lattice dirac solver measure io)
  set_target_properties(invert_${library} PROPERTIES EXPORT_NAME detail_${library})
  install(TARGETS invert_${library} EXPORT invertTargets)
endforeach()
install(EXPORT invertTargets NAMESPACE invert:: DESTINATION ${package_directory})

if(INVERT_C_LIBRARY)
  # An export of its own, which a project without C++ can load.
  set_target_properties(invert_c PROPERTIES EXPORT_NAME c INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS invert_c EXPORT invertCTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES api/invert.h TYPE INCLUDE)
  install(EXPORT invertCTargets NAMESPACE invert:: DESTINATION ${package_directory})

  # The paths are relative to the .pc file, since `cmake --install --prefix` may change the prefix.
  foreach(directory LIBDIR INCLUDEDIR)
    file(RELATIVE_PATH relative_${directory} ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_${directory}})
  endforeach()
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_compile_flags)
  list(JOIN mpi_compile_flags " " mpi_compile_flags)
  list(JOIN MPI_C_LIBRARIES " " mpi_libraries)
  configure_file(cmake/invert.pc.in invert.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/invert.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

configure_file(cmake/invertConfig.cmake.in package/invertConfig.cmake @ONLY)
write_basic_package_version_file(package/invertConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_directory})

set(shared ${CMAKE_INSTALL_DATADIR}/invert)
install(DIRECTORY docs DESTINATION ${shared})
install(DIRECTORY examples DESTINATION ${shared} REGEX "/(build|__pycache__)$" EXCLUDE)
install(DIRECTORY inputs DESTINATION ${shared} FILES_MATCHING PATTERN *.toml)
install(FILES README.md CHANGELOG.md DESTINATION ${shared})
install(DIRECTORY scripts DESTINATION ${shared} USE_SOURCE_PERMISSIONS
  REGEX "/(__pycache__|build.sh|demo.sh|install_.*|lint.sh|test.sh)$" EXCLUDE)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The invert maintainers")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
include(CPack)

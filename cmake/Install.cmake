# What `cmake --install` and `cpack` deliver: the program, the library and their manual.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

get_property(libraries GLOBAL PROPERTY TRNKIT_LIBRARIES)
list(REMOVE_ITEM libraries trnkit_testdata trnkit_tools trnkit_bench)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/trnkit)

install(TARGETS trnkit)
install(TARGETS ${libraries} EXPORT trnkit ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/trnkit
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/trnkit)
install(EXPORT trnkit NAMESPACE trnkit:: FILE trnkitTargets.cmake DESTINATION ${package_folder})

# The public headers are these and what they include.
set(pending engine/source.hpp engine/start_point.hpp engine/transactions.hpp engine/undo.hpp
            logparse/rows/neutral_type.hpp logparse/rows/value.hpp lsn/point.hpp lsn/spelling.hpp)
set(public_headers "")
while(pending)
  list(POP_FRONT pending header)
  if(NOT header IN_LIST public_headers)
    list(APPEND public_headers ${header})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/trnkit/${folder})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(STRINGS ${header} included REGEX "^#include \"")
    list(TRANSFORM included REPLACE "^#include \"([^\"]*)\".*" "\\1")
    list(APPEND pending ${included})
  endif()
endwhile()

# A static library's dependencies are its user's too. The package finds them with the lines that
# the folders find them with: those that start in the first column and say REQUIRED.
set(TRNKIT_FIND_DEPENDENCIES "")
foreach(library IN LISTS libraries)
  get_target_property(folder ${library} SOURCE_DIR)
  file(STRINGS ${folder}/CMakeLists.txt lines
       REGEX "^(find_package|pkg_check_modules)\\(.* REQUIRED.*\\)$")
  list(APPEND TRNKIT_FIND_DEPENDENCIES ${lines})
endforeach()
list(REMOVE_DUPLICATES TRNKIT_FIND_DEPENDENCIES)
list(JOIN TRNKIT_FIND_DEPENDENCIES "\n" TRNKIT_FIND_DEPENDENCIES)
configure_file(cmake/trnkitConfig.cmake.in trnkitConfig.cmake @ONLY)
write_basic_package_version_file(trnkitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/trnkitConfig.cmake
              ${PROJECT_BINARY_DIR}/trnkitConfigVersion.cmake DESTINATION ${package_folder})

find_package(Python3 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  install(CODE "execute_process(COMMAND [[${Python3_EXECUTABLE}]]
                [[${PROJECT_SOURCE_DIR}/scripts/make-manual]] [[$<TARGET_FILE:trnkit>]]
                [[${PROJECT_BINARY_DIR}/manual]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${PROJECT_BINARY_DIR}/manual/trnkit.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/manual/trnkit.bash RENAME trnkit
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
else()
  message(WARNING "Without Python 3, the man page and the completion will not be installed")
endif()
install(FILES LICENSE RENAME copyright TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The trnkit maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "Reads SQL Server's native backups and log files, turns them into row changes,
maps times to LSNs, and applies the changes to other databases.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The clients are loaded on first use, so dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "tzdata, libpq5 (>= 14), libmariadb3, librdkafka1 (>= 2.0)")
# Without the component parquet: a .deb cannot depend on a folder of the machine that built it.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};trnkit;Unspecified;/")

# The library is of use only with the development packages that trnkit itself is built with.
file(STRINGS scripts/packages.txt packages)
list(JOIN packages " " packages)
string(REGEX MATCH "\\[build\\][^[]*" packages "${packages}")
string(REGEX MATCHALL "[^ ]+-dev" packages "${packages}")
list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
include(CPack)

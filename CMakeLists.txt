cmake_minimum_required(VERSION 3.25)
project(trnkit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Row changes from SQL Server backups, with no server")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(TRNKIT_TESTS "Build the tests" OFF)
option(TRNKIT_BENCH "Build the benchmarks" OFF)

include(cmake/Folders.cmake)

# A folder may use only those before it.
add_subdirectory(base)
add_subdirectory(lsn)
add_subdirectory(format)
add_subdirectory(backupreader)
add_subdirectory(logparse/records)
add_subdirectory(logparse/pages)
add_subdirectory(logparse/rows)
add_subdirectory(logparse/catalog)
add_subdirectory(logparse/changes)
add_subdirectory(apply)
add_subdirectory(engine)
add_subdirectory(testdata)
add_subdirectory(tools)
if(TRNKIT_BENCH)
  add_subdirectory(bench)
endif()

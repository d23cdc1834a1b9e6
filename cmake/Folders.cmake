# Each source folder is one library, and its tests are one program.

set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(PkgConfig REQUIRED)
if(TRNKIT_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()

# trnkit_folder(NAME [PUBLIC libraries...] [PRIVATE libraries...] [TEST libraries...]
#               [EXCLUDE regex])
#
# Makes the library trnkit_NAME from the sources of this folder and those below it. Files named
# *_test.cpp go into the program NAME_test, which also links the TEST libraries.
function(trnkit_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "PUBLIC;PRIVATE;TEST")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")

  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.hpp)
  add_library(trnkit_${name} STATIC ${sources} ${headers} CMakeLists.txt)
  set_target_properties(trnkit_${name} PROPERTIES LINKER_LANGUAGE CXX EXPORT_NAME ${name})
  add_library(trnkit::${name} ALIAS trnkit_${name})
  set_property(GLOBAL APPEND PROPERTY TRNKIT_LIBRARIES trnkit_${name})
  target_compile_features(trnkit_${name} PUBLIC cxx_std_23)
  target_include_directories(trnkit_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(trnkit_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})

  if(TRNKIT_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_link_libraries(${name}_test PRIVATE trnkit_${name} ${arg_TEST} GTest::gmock_main)
    # Unoptimised tests compile several times faster; the code under test stays optimised.
    target_compile_options(${name}_test PRIVATE -O0)
    add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES LABELS cpp)
  endif()
endfunction()

# trnkit_python_test(NAME PYTHON SCRIPT [arguments...]) gives the script the program and then the
# arguments. If PYTHON is a path at which there is none, CTest lists the test as not run.
function(trnkit_python_test name python script)
  if(NOT TRNKIT_TESTS)
    return()
  endif()
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:trnkit> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TRNKIT_TOOLS=${TRNKIT_TOOLS})
  if(IS_ABSOLUTE ${python} AND NOT EXISTS ${python})
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

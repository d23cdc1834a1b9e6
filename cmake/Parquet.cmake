# trnkit-parquet is trnkit with Apache Arrow linked in. It is built where Arrow is found: on the
# system, or under TRNKIT_TOOLS, where scripts/install-packages puts conda-forge's.

if(NOT TRNKIT_TOOLS)
  set(TRNKIT_TOOLS $ENV{TRNKIT_TOOLS})
endif()
find_package(Arrow CONFIG QUIET HINTS ${TRNKIT_TOOLS}/parquet)
if(Arrow_FOUND)
  find_package(Parquet CONFIG QUIET HINTS ${TRNKIT_TOOLS}/parquet)
endif()
if(NOT Parquet_FOUND)
  message(STATUS "Apache Arrow was not found, so trnkit-parquet is not built")
  return()
endif()

# A conda prefix has its own fmt and Abseil, which must not hide the system's.
get_target_property(arrow_headers Arrow::arrow_shared INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(arrow_library Arrow::arrow_shared LOCATION)
get_target_property(parquet_library Parquet::parquet_shared LOCATION)
list(GET arrow_headers 0 arrow_headers)
cmake_path(GET arrow_library PARENT_PATH arrow_folder)

file(GLOB parquet_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/apply/targets/parquet/*.cpp)
add_executable(trnkit-parquet ${PROJECT_SOURCE_DIR}/tools/main.cpp ${parquet_sources})
target_compile_options(trnkit-parquet PRIVATE -idirafter ${arrow_headers})
target_link_libraries(trnkit-parquet PRIVATE trnkit_tools ${parquet_library} ${arrow_library})

# Its Arrow also needs its C++ runtime, which may be newer than the system's.
if(EXISTS ${arrow_folder}/libstdc++.so.6)
  target_link_libraries(trnkit-parquet PRIVATE ${arrow_folder}/libstdc++.so.6)
  target_link_options(trnkit-parquet PRIVATE LINKER:--disable-new-dtags,-rpath,${arrow_folder})
  set_target_properties(trnkit-parquet PROPERTIES SKIP_BUILD_RPATH ON)
endif()
add_dependencies(trnkit trnkit-parquet)

install(TARGETS trnkit-parquet COMPONENT parquet)

# Each source file is one libFuzzer program, fuzz_NAME. scripts/fuzz builds and runs them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE trnkit_engine trnkit_testdata)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  list(APPEND fuzzers fuzz_${name})
endforeach()
add_custom_target(fuzzers DEPENDS ${fuzzers})

# Sanitized code is slow to optimise, so only the parsers are. Coverage guides the search in them
# and in the mapping rules, but not in the generator, which only makes the samples.
foreach(name IN ITEMS base lsn format backupreader records pages rows catalog changes)
  target_compile_options(trnkit_${name} PRIVATE -O1 -fsanitize=fuzzer-no-link)
endforeach()
file(GLOB mapping_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/apply/mapping/*.cpp)
set_source_files_properties(${mapping_sources} TARGET_DIRECTORY trnkit_apply
                            PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)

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

# Coverage guides the search everywhere but in the generator, which only makes the samples.
get_property(libraries GLOBAL PROPERTY TRNKIT_LIBRARIES)
list(REMOVE_ITEM libraries trnkit_testdata)
foreach(target IN LISTS libraries fuzzers)
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
target_compile_options(trnkit_testdata PRIVATE -O0)

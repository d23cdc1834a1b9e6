find_package(CLI11 REQUIRED)
trnkit_folder(tools PUBLIC trnkit_engine trnkit_testdata PRIVATE CLI11::CLI11
              EXCLUDE "/main\\.cpp$")
add_executable(trnkit main.cpp)
# Loading Abseil's dozen shared libraries takes a quarter of a look-up. Where it has static ones,
# those come first, and the shared ones are then not needed.
foreach(part base city hash int128 log_severity low_level_hash raw_hash_set raw_logging_internal
             spinlock_wait strings strings_internal throw_delegate time time_zone)
  find_library(TRNKIT_ABSL_${part} libabsl_${part}.a PATHS ${absl_DIR}/../.. NO_DEFAULT_PATH)
  mark_as_advanced(TRNKIT_ABSL_${part})
  if(TRNKIT_ABSL_${part})
    target_link_libraries(trnkit PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${TRNKIT_ABSL_${part}}>")
  endif()
endforeach()
target_link_libraries(trnkit PRIVATE trnkit_tools)
target_link_options(trnkit PRIVATE LINKER:--as-needed)
# The program carries its C++ runtime, so that it runs where GCC 16 is not installed. Debian's
# libraries keep to their own, and both use the one shared unwinder.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(trnkit PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
endif()
target_compile_definitions(trnkit_tools PRIVATE TRNKIT_VERSION="${PROJECT_VERSION}")

trnkit_python_test(walkthroughs python3 walkthrough_test.py
                   docs/points.md docs/recovery.md docs/events.md docs/outputs.md)
trnkit_python_test(determinism python3 determinism_test.py)
trnkit_python_test(usage python3 usage_test.py)
trnkit_python_test(replay python3 replay_test.py)
trnkit_python_test(kills python3 ../scripts/kill-test --kills 8 --changes 150 --crash-share 0.1
                   --target sqlite --target postgresql --target mariadb)

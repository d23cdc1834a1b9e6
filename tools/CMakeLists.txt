find_package(CLI11 REQUIRED)
trnkit_folder(tools PUBLIC trnkit_engine trnkit_testdata PRIVATE CLI11::CLI11
              EXCLUDE "/main\\.cpp$")
add_executable(trnkit main.cpp)
target_link_libraries(trnkit PRIVATE trnkit_tools)
target_link_options(trnkit PRIVATE LINKER:--as-needed)
target_compile_definitions(trnkit_tools PRIVATE TRNKIT_VERSION="${PROJECT_VERSION}")

trnkit_python_test(walkthroughs python3 walkthrough_test.py
                   docs/points.md docs/recovery.md docs/events.md docs/outputs.md)
trnkit_python_test(determinism python3 determinism_test.py)
trnkit_python_test(replay python3 replay_test.py)
trnkit_python_test(kills python3 ../scripts/kill-test --kills 12 --changes 200 --crash-share 0.1
                   --target sqlite --target postgresql --target mariadb)

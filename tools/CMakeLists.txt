find_package(CLI11 REQUIRED)
trnkit_folder(tools PUBLIC trnkit_engine trnkit_testdata PRIVATE CLI11::CLI11
              EXCLUDE "/main\\.cpp$")
add_executable(trnkit main.cpp)
target_link_libraries(trnkit PRIVATE trnkit_tools)
target_compile_definitions(trnkit_tools PRIVATE TRNKIT_VERSION="${PROJECT_VERSION}")

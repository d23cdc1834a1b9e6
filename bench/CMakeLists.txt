find_package(benchmark REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
pkg_check_modules(BENCH_MARIADB REQUIRED IMPORTED_TARGET libmariadb)

# Debian's wimlib is under the GPL, so only this program links it, and it is never installed.
find_library(WIMLIB wim REQUIRED)
add_executable(bench_stages stages.cpp)
target_link_libraries(bench_stages PRIVATE trnkit_engine trnkit_testdata benchmark::benchmark_main
                                           ${WIMLIB})

add_executable(bench_peer peer.cpp)
target_link_libraries(bench_peer PRIVATE trnkit_base absl::flat_hash_map absl::time
                                         PostgreSQL::PostgreSQL SQLite3::SQLite3
                                         PkgConfig::BENCH_MARIADB)

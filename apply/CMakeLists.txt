find_package(ZLIB REQUIRED GLOBAL)
find_package(SQLite3 REQUIRED GLOBAL)
find_package(PostgreSQL REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(ICU REQUIRED GLOBAL COMPONENTS uc)
pkg_check_modules(MariaDB REQUIRED IMPORTED_TARGET GLOBAL libmariadb)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET GLOBAL rdkafka)
trnkit_folder(apply PUBLIC trnkit_changes
              PRIVATE SQLite3::SQLite3 PostgreSQL::PostgreSQL PkgConfig::MariaDB ICU::uc
                      ZLIB::ZLIB PkgConfig::rdkafka PkgConfig::libzstd
                      nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS} absl::flat_hash_map absl::time
              EXCLUDE "/apply/targets/parquet/")
# GCC misses that an empty Abseil table frees nothing.
target_compile_options(trnkit_apply PRIVATE -Wno-free-nonheap-object)

trnkit_python_test(files python3 files_test.py)
trnkit_python_test(kafka python3 kafka_test.py)
trnkit_python_test(kafka_errors python3 kafka_errors_test.py)
trnkit_python_test(streams python3 streams_test.py)
trnkit_python_test(tsql ${TRNKIT_TOOLS}/checkers/bin/python tsql_test.py)

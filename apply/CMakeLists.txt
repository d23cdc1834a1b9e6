find_package(Boost REQUIRED GLOBAL COMPONENTS iostreams)
find_package(SQLite3 REQUIRED GLOBAL)
find_package(PostgreSQL REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(ICU REQUIRED GLOBAL COMPONENTS uc)
pkg_check_modules(MariaDB REQUIRED IMPORTED_TARGET GLOBAL libmariadb)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET GLOBAL rdkafka)
trnkit_folder(apply PUBLIC trnkit_changes
              PRIVATE SQLite::SQLite3 PostgreSQL::PostgreSQL PkgConfig::MariaDB ICU::uc
                      Boost::iostreams PkgConfig::rdkafka PkgConfig::libzstd
                      nlohmann_json::nlohmann_json absl::flat_hash_map absl::time
              EXCLUDE "/apply/targets/parquet/")

if(TRNKIT_TESTS)
  add_test(NAME outputs COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/targets/outputs_test.py
                                $<TARGET_FILE:trnkit>)
endif()

find_package(Boost REQUIRED GLOBAL)
find_package(SQLite3 REQUIRED GLOBAL)
find_package(PostgreSQL REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(ICU REQUIRED GLOBAL COMPONENTS uc)
pkg_check_modules(MariaDB REQUIRED IMPORTED_TARGET GLOBAL libmariadb)
trnkit_folder(apply PUBLIC trnkit_changes
              PRIVATE SQLite::SQLite3 PostgreSQL::PostgreSQL PkgConfig::MariaDB ICU::uc
                      Boost::headers
                      nlohmann_json::nlohmann_json absl::flat_hash_map absl::time)

find_package(SQLite3 REQUIRED GLOBAL)
find_package(ZLIB REQUIRED GLOBAL)
trnkit_folder(engine PUBLIC trnkit_apply
              PRIVATE SQLite3::SQLite3 PkgConfig::libzstd ZLIB::ZLIB absl::flat_hash_map
                      absl::flat_hash_set absl::time
              TEST trnkit_testdata)

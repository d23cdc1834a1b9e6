pkg_check_modules(TESTDATA_ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)
trnkit_folder(testdata PUBLIC trnkit_catalog
              PRIVATE absl::flat_hash_map absl::flat_hash_set absl::time PkgConfig::TESTDATA_ZSTD
              TEST trnkit_engine)

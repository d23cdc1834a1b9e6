find_package(ZLIB REQUIRED GLOBAL)
trnkit_folder(engine PUBLIC trnkit_apply PRIVATE ZLIB::ZLIB absl::flat_hash_map absl::flat_hash_set
              absl::time
              TEST trnkit_testdata)

if(TRNKIT_TESTS)
  find_package(ICU REQUIRED COMPONENTS uc)
endif()
trnkit_folder(rows PUBLIC trnkit_format PRIVATE absl::flat_hash_set TEST ICU::uc)

find_package(ICU REQUIRED COMPONENTS uc GLOBAL)
trnkit_folder(catalog PUBLIC trnkit_pages trnkit_rows absl::btree PRIVATE ICU::uc)

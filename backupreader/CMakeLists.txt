find_package(ICU REQUIRED GLOBAL COMPONENTS uc)
find_package(ZLIB REQUIRED GLOBAL)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
if(TRNKIT_TESTS)
  find_library(WIMLIB wim REQUIRED)
endif()
trnkit_folder(backupreader PUBLIC trnkit_format absl::flat_hash_map
              PRIVATE ICU::uc ZLIB::ZLIB PkgConfig::libzstd
              TEST trnkit_testdata ${WIMLIB} ZLIB::ZLIB PkgConfig::libzstd)

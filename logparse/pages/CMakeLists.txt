trnkit_folder(pages PUBLIC trnkit_records absl::flat_hash_map absl::flat_hash_set)
target_compile_options(trnkit_pages PRIVATE ${TRNKIT_HOT_OPTIONS})

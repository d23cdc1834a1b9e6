trnkit_folder(pages PUBLIC trnkit_records absl::flat_hash_map absl::flat_hash_set)

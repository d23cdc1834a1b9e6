trnkit_folder(rows PUBLIC trnkit_format PRIVATE absl::flat_hash_set)

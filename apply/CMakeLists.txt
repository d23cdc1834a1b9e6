trnkit_folder(apply PUBLIC trnkit_changes PRIVATE absl::flat_hash_map)

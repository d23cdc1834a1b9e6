trnkit_folder(lsn PUBLIC trnkit_base PRIVATE absl::time)

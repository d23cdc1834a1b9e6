trnkit_folder(catalog PUBLIC trnkit_pages trnkit_rows absl::btree)

trnkit_folder(apply PUBLIC trnkit_changes)

trnkit_folder(changes PUBLIC trnkit_catalog)

trnkit_folder(format PUBLIC trnkit_lsn)

trnkit_folder(rows PUBLIC trnkit_format)

trnkit_folder(testdata PUBLIC trnkit_catalog)

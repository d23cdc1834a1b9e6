trnkit_folder(engine PUBLIC trnkit_apply)

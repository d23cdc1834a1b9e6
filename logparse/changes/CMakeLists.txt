trnkit_folder(changes PUBLIC trnkit_catalog)
target_compile_options(trnkit_changes PRIVATE ${TRNKIT_HOT_OPTIONS})

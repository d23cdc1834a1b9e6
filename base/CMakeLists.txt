find_package(fmt REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)
find_package(absl REQUIRED GLOBAL)
trnkit_folder(base PUBLIC fmt::fmt Threads::Threads absl::strings)

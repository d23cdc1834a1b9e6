find_package(fmt REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)
find_package(absl REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
trnkit_folder(base PUBLIC fmt::fmt Threads::Threads absl::strings
              PRIVATE nlohmann_json::nlohmann_json)

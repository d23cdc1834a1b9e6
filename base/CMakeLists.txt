find_package(fmt REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)
find_package(absl REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
trnkit_folder(base PUBLIC fmt::fmt Threads::Threads absl::strings
              PRIVATE nlohmann_json::nlohmann_json)
# Debian 12's Abseil is older than the compiler. It includes <ciso646>, which now answers with a
# #warning, and counts on other headers to bring <cstdint>.
target_compile_options(trnkit_base PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:-Wno-cpp;-includecstdint>")

#include "tools/parquet_program.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <unistd.h>

#include "apply/targets/files/table_file.hpp"

namespace trnkit {

void hand_over_to_parquet() {
  std::error_code unknown;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", unknown);
  const std::filesystem::path program = self.parent_path() / "trnkit-parquet";
  if (parquet_file_factory() == nullptr && !unknown && program != self) {
    std::ifstream command_line("/proc/self/cmdline");
    std::vector<std::string> words;
    for (std::string word; std::getline(command_line, word, '\0');) {
      words.push_back(word);
    }
    std::vector<char*> pointers(words.size() + 1);
    std::transform(words.begin(), words.end(), pointers.begin(),
                   [](std::string& word) { return word.data(); });
    execv(program.c_str(), pointers.data());
  }
  require_parquet();
}

}  // namespace trnkit

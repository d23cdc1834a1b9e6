// Where a result goes.
#pragma once

#include <optional>
#include <string>

#include "apply/encoders/output_file.hpp"

namespace trnkit {

inline bool names_standard_output(const std::string& path) {
  return path.empty() || path == "-" || path == "/dev/stdout";
}

// Throws UsageError if `path` is a backup or database file, readable or not.
void refuse_to_replace_input(std::string_view option, const std::string& path);

// A file or standard output. Throws UsageError rather than replace a backup.
class Output {
 public:
  Output(const std::string& path, Workers& workers);

  void write(ByteView bytes);
  void finish();

  // For a run that the input stopped. What was written so far goes to PATH.partial.
  void keep_partial();

 private:
  std::string path_;
  std::optional<OutputFile> file_;
  bool has_content_ = false;
};

}  // namespace trnkit

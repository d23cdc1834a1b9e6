// The file that --output names.
#pragma once

#include <memory>
#include <string>

#include "base/pipeline.hpp"

namespace trnkit {

// Writes all of the bytes, or throws Error naming `path`.
void write_fully(int descriptor, ByteView bytes, const std::string& path);

// Compresses if the name ends in .gz or .zst. An ordinary file appears, or replaces an older one,
// only at finish(), so a run that fails leaves nothing that could pass for its result.
class OutputFile {
 public:
  OutputFile(const std::string& path, Workers& workers);
  ~OutputFile();

  void write(ByteView bytes);

  // An ordinary file gets `suffix` after its name.
  void finish(std::string_view suffix = "");

 private:
  class Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace trnkit

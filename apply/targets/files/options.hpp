#pragma once

#include <string>

#include "base/bytes.hpp"

namespace trnkit {

struct FileOptions {
  size_t most_file_size = size_t{256} << 20;  // a file ends soon after passing it
  double interval = 60;                       // the seconds after which change files are closed
  std::string date_folders;                   // such as YYYY/MM/DD; empty for none
  bool csv_header = false;

  // How Parquet holds times of seven digits or with an offset: "split", "nanos" or "text".
  std::string fine_times = "split";
};

}  // namespace trnkit

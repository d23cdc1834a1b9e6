#include "tools/output.hpp"

#include <filesystem>

#include "backupreader/database_files.hpp"
#include "backupreader/inventory.hpp"
#include "backupreader/tape.hpp"
#include "base/error.hpp"
#include "format/page.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

bool is_sql_server_file(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) {
    return false;
  }
  try {
    // The start is enough for one that is encrypted or damaged. An archive must be looked into.
    const std::string start = open_input_file(path)->read_some(0, page::kHeaderSize);
    if (starts_backup(start) || starts_database_file(start)) {
      return true;
    }
    Observer deaf;
    const Inventory inventory({.paths = {path}}, deaf);
    return true;
  } catch (const UsageError&) {
    return true;  // of several databases
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void refuse_to_replace_input(std::string_view option, const std::string& path) {
  if (is_sql_server_file(path)) {
    throw UsageError("{} {} would replace a backup or database file", option, path);
  }
}

Output::Output(const std::string& path, Workers& workers) : path_(path) {
  if (names_standard_output(path)) {
    return;
  }
  refuse_to_replace_input("--output", path);
  file_.emplace(path, workers);
}

void Output::write(ByteView bytes) {
  has_content_ |= !bytes.empty();
  file_ ? file_->write(bytes) : print(bytes);
}

void Output::keep_partial() {
  if (file_ && has_content_) {
    file_->finish(".partial");
    if (std::filesystem::is_regular_file(path_ + ".partial")) {
      console().warn(fmt::format("what came before the error is in {}.partial", path_));
    }
  }
}

void Output::finish() {
  if (file_) {
    file_->finish();
  }
}

}  // namespace trnkit

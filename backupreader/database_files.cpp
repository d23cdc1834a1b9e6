// Page 0 of every file has one record, of variable columns only.
#include "backupreader/database_files.hpp"

#include "backupreader/log_file.hpp"
#include "format/row.hpp"

namespace trnkit {
namespace {

constexpr size_t kBindingColumn = 1;
constexpr size_t kFilePagesColumn = 5;
constexpr size_t kLogicalNameColumn = 28;

// Empty if the record has no such column.
ByteView file_header_column(const PageBytes& header, size_t column) {
  return variable_column(ByteView(header).from(page::kHeaderSize), column);
}

bool read_file_page(const InputFile& file, PageId id, PageBytes& out) {
  file.read(u64{id.page} * kPageSize, out);
  if (!page::is_page(out, id)) {
    return false;
  }
  try {
    page::verify_and_restore(out);
  } catch (InputError& error) {
    error.add_context(file.path());
    throw;
  }
  return true;
}

// Returns the size that the file should have, or 0.
u64 read_file_header(DatabaseFile& result, const PageBytes& header) {
  try {
    if (const ByteView binding = file_header_column(header, kBindingColumn); !binding.empty()) {
      result.binding = binding.get<Guid>(0);
    }
    result.name = stored_name(file_header_column(header, kLogicalNameColumn));
    const ByteView pages = file_header_column(header, kFilePagesColumn);
    return pages.empty() ? 0 : u64{pages.get<u32>(0)} * kPageSize;
  } catch (InputError& error) {
    error.add_context(result.file->path() + " has a damaged file header");
    throw;
  }
}

void read_boot_page(DatabaseFile& result) {
  PageBytes bytes;
  if (!read_file_page(*result.file, boot::kPage, bytes)) {
    throw InputError("{} is damaged: its boot page is missing", result.file->path());
  }
  const ByteView record = ByteView(bytes).from(page::kHeaderSize);
  if (record[boot::kVersion] < boot::kOldestVersion) {
    throw Unsupported("{} is a data file of SQL Server 2000 or older, which is not supported",
                      result.file->path());
  }
  const size_t name_bytes = std::min<size_t>(record[boot::kNameBytes], boot::kMostNameBytes);
  result.name = stored_name(record.sub(boot::kNameOffset, name_bytes));
  result.checkpoint = record[boot::kCheckpointLsn];
  result.family = record[boot::kFamily];
  result.fork = record[boot::kRecoveryFork];
  result.parent_fork = record[boot::kParentFork];
  result.fork_start = record[boot::kForkStart];
}

class DataFileBase : public Base {
 public:
  explicit DataFileBase(const std::vector<DatabaseFilePtr>& files) {
    const DatabaseFile& primary = *files.front();
    facts_ = {primary.file->path(), primary.checkpoint, primary.checkpoint, true, {}};
    for (const DatabaseFilePtr& data : files) {
      files_.resize(std::max<size_t>(files_.size(), data->id + 1));
      facts_.file_pages.resize(files_.size());
      files_[data->id] = data->file;
      facts_.file_pages[data->id] = std::max(data->file->size(), data->stated_size) / kPageSize;
    }
  }

  const Facts& facts() const override { return facts_; }

  bool read(PageId id, PageBytes& out) const override {
    return id.file < files_.size() && files_[id.file] != nullptr &&
           id.page < files_[id.file]->size() / kPageSize &&
           read_file_page(*files_[id.file], id, out);
  }

 private:
  Facts facts_;
  std::vector<InputFilePtr> files_;  // by id
};

}  // namespace

bool starts_database_file(ByteView start) {
  return start.size() >= page::kHeaderSize && start[page::kType] == PageType::file_header &&
         !start[page::kId].is_null() && page::is_page(start, {start[page::kId].file, 0});
}

DatabaseFilePtr read_database_file(const InputFilePtr& file) {
  auto result = std::make_shared<DatabaseFile>();
  result->file = file;
  PageBytes header;
  file->read(0, header);
  result->id = ByteView(header)[page::kId].file;
  read_file_page(*file, {result->id, 0}, header);
  const u64 size = result->stated_size = read_file_header(*result, header);
  PageBytes second;
  file->read(kPageSize, second);
  result->is_log = !result->is_primary() && !page::is_page(second, {result->id, 1});
  // A data file can lack its free tail, and whoever needs a missing page is told then.
  if (result->is_log && file->size() < size) {
    throw EndsEarly("{} is cut short: it has {} of its {} bytes", file->path(), file->size(), size);
  }
  if (result->is_log) {
    result->log = read_vlfs(file);
  } else if (result->is_primary()) {
    read_boot_page(*result);
  }
  return result;
}

std::shared_ptr<const Base> open_data_files(const std::vector<DatabaseFilePtr>& files) {
  return std::make_shared<DataFileBase>(files);
}

}  // namespace trnkit

#include "backupreader/set_header.hpp"

#include <algorithm>

#include <unicode/unistr.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

std::string header_text(ByteView record, Field<mtf::Text> field) {
  return stored_name(record.sub(record[field].offset, record[field].bytes));
}

void read_set_record(SetHeader& header, ByteView record) {
  namespace scin = mtf::scin;
  header.type = record[scin::kType];
  header.flags = record[scin::kFlags];
  header.status = record[scin::kStatus];
  header.build = record[scin::kBuild];
  header.database = header_text(record, scin::kDatabase);
  header.server = header_text(record, scin::kServer);
  header.first = record[scin::kFirstLsn];
  header.end = record[scin::kLastLsn];
  header.family = record[scin::kFamily];
  header.binding = record[scin::kBinding];
  header.fork = record[scin::kFork];
  header.parent_fork = record[scin::kParentFork];
  header.fork_start = record[scin::kForkStart];
  header.differential_base = record[scin::kDifferentialBase];
}

void read_file_record(SetHeader& header, ByteView record, bool is_first) {
  namespace sfin = mtf::sfin;
  constexpr u32 kMostFileId = 32767;
  if (record[sfin::kType] != sfin::kDataFile || (record[sfin::kFlags] & sfin::kRemoved) != 0) {
    return;
  }
  const u32 id = record[sfin::kFileId];
  const u64 pages = record[sfin::kSize] / kPageSize;
  if (id == 0 || id > kMostFileId || pages > u64{1} << 31) {
    throw InputError("it lists a data file with an impossible id or size");
  }
  auto file = std::ranges::lower_bound(header.data_files, id, {}, &BackedUpFile::id);
  if (file == header.data_files.end() || file->id != id) {
    file = header.data_files.insert(file, {static_cast<u16>(id)});
  }
  file->pages = std::max<u32>(file->pages, pages);
  if (is_first) {
    file->pages_in_first_pass = record[sfin::kPagesWritten];
  }
  header.has_tde_key |= record.size() > sfin::kThumbprintSize.end() + sfin::kSha1Size &&
                        record[sfin::kThumbprintSize] == sfin::kSha1Size;
}

}  // namespace

std::string stored_name(ByteView utf16) {
  std::u16string units(utf16.size() / 2, u'\0');
  std::copy_n(utf16.data(), units.size() * 2, reinterpret_cast<u8*>(units.data()));
  std::string name;
  return icu::UnicodeString(units.data(), static_cast<i32>(units.size())).toUTF8String(name);
}

std::string_view SetHeader::type_name() const {
  switch (type) {
    case mtf::scin::kFull:
      return "full";
    case mtf::scin::kDifferential:
      return "differential";
    case mtf::scin::kLog:
      return "log";
    case 'F':
      return "file";
    case 'G':
      return "differential file";
    case 'P':
      return "partial";
    case 'Q':
      return "differential partial";
    default:
      return "unknown";
  }
}

std::string_view SetHeader::recovery_model() const {
  if ((status & mtf::scin::kSimpleRecovery) != 0) {
    return "simple";
  }
  return (status & mtf::scin::kBulkLoggedRecovery) != 0 ? "bulk-logged" : "full";
}

void SetHeader::read_set_start(ByteView block) {
  constexpr int kMinutesPerStep = 15;
  constexpr int kMostSteps = 14 * 4;
  major_version = block[mtf::sset::kMajorVersion];
  minor_version = block[mtf::sset::kMinorVersion];
  position = block[mtf::sset::kPosition];
  id = block[mtf::sset::kId];
  const std::optional<LogTime> time = mtf::decode_date(block[mtf::sset::kStarted]);
  started.local = time.value_or(LogTime{});
  if (time && std::abs(block[mtf::sset::kZone]) <= kMostSteps) {
    started.offset = block[mtf::sset::kZone] * kMinutesPerStep;
  }
}

void SetHeader::read_records(ByteView records, bool is_first) {
  namespace record = mtf::header_record;
  if (records[mtf::kTag] != record::kSet) {
    throw InputError("its header records do not start with the set's");
  }
  while (records.size() >= record::kLength.end() && records[mtf::kTag] != mtf::Tag{}) {
    const ByteView one = records.first(records[record::kLength]);
    one.require(0, record::kLength.end());
    if (one[mtf::kTag] == record::kSet) {
      read_set_record(*this, one);
    } else if (one[mtf::kTag] == record::kFile) {
      read_file_record(*this, one, is_first);
    }
    records = records.from(one.size());
  }
}

}  // namespace trnkit

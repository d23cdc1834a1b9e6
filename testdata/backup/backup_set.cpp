// The blocks of a backup set.
#include <algorithm>

#include "backupreader/vlf_layout.hpp"
#include "format/checksum.hpp"
#include "testdata/backup/backups.hpp"

namespace trnkit::testdata {
namespace {

constexpr size_t kUnitsInTransfer = 4;
constexpr size_t kShortBlockSize = 56;
constexpr std::string_view kServerName = "GENERATED";

u8 major_version(const ServerOptions& options) {
  return options.release >= 2025   ? 17
         : options.release >= 2022 ? 16
         : options.release >= 2019 ? 15
                                   : 13;
}

Bytes finished_record(Bytes record, mtf::Tag tag) {
  set(record, mtf::kTag, tag);
  set(record, mtf::header_record::kLength, record.size());
  return record;
}

size_t units_in_each_stripe(size_t extents, size_t stripes) {
  return round_up((extents + stripes - 1) / stripes, kUnitsInTransfer);
}

// Each round of units goes to all stripes, but starts at a different one.
size_t stripe_of_unit(size_t unit, size_t stripes) {
  return (unit + (unit < stripes ? 0 : scramble(unit / stripes) % stripes)) % stripes;
}

Bytes filler_extent() {
  Bytes extent(kMediaUnit, '\0');
  for (size_t at = 0; at < extent.size(); at += kPageSize) {
    put(writable(extent).subspan(at), page::kHeaderVersion, page::kCurrentHeaderVersion);
    put(writable(extent).subspan(at), page::kType, mtf::kFillerPage);
  }
  return extent;
}

}  // namespace

void Backups::open_set(Set& backup, char type, Lsn first_lsn) {
  namespace sset = mtf::sset;
  backup.type = type;
  backup.id = new_guid();
  backup.first_lsn = first_lsn;
  backup.started = journal_.clock.now();
  Bytes start(122, '\0');
  set(start, mtf::block::kExtraData, {21, static_cast<u16>(sset::kId.offset)});
  set(start, sset::kAttributes,
      type == mtf::scin::kDifferential ? sset::kDifferential : sset::kFullOrLog);
  set(start, sset::kPosition, 1);
  set(start, sset::kStarted, mtf::encode_date(backup.started.local));
  set(start, sset::kMajorVersion, major_version(options_));
  set(start, sset::kZone, static_cast<i8>(*backup.started.offset / 15));
  set(start, sset::kId, backup.id);
  append_text_field(start, sset::kUser, "sa");
  Bytes volume(73, '\0');
  append_text_field(volume, mtf::volb::kMachine, kServerName);

  const Guid media_set = new_guid();
  const char* kind = type == mtf::scin::kLog ? "log" : type == mtf::scin::kFull ? "full" : "diff";
  const std::string stem = fmt::format("{}/{}_{:05}_{}", folder_, options_.database, sets_++, kind);
  for (u16 number = 1; number <= static_cast<u16>(options_.stripes); ++number) {
    const std::string part =
        options_.stripes == 1 ? "" : fmt::format("_{}of{}", number, options_.stripes);
    MediaFile& stripe = backup.stripes.emplace_back(
        stem + part + (type == mtf::scin::kLog ? ".trn" : ".bak"), options_, media_set, number);
    stripe.begin_block(mtf::block::kSetStart, start);
    stripe.end_block();
    stripe.begin_block(mtf::block::kVolume, volume);
    stripe.end_block();
  }
  add_header(backup, mtf::block::kFirstHeader);
}

Bytes Backups::set_record(const Set& backup) const {
  using namespace mtf::scin;
  const bool differential = backup.type == kDifferential;
  Bytes record(kFixedSize, '\0');
  set(record, kFlags, kAlwaysSet | kHasChecksums | (differential ? kIsDifferential : 0));
  set(record, kDataFiles, options_.data_files);
  set(record, kLogFiles, options_.log_files);
  set(record, kBuild, 1000);
  set(record, kMajorVersion, major_version(options_));
  set(record, kFirstLsn, backup.first_lsn);
  set(record, kLastLsn, backup.last_lsn);
  set(record, kForkLastLsn, backup.last_lsn);
  set(record, kCheckpointLsn, checkpoint_);
  set(record, kDatabaseBackupLsn, last_full_checkpoint_);
  set(record, kCreated, mtf::encode_date(created_));
  set(record, kStarted, mtf::encode_date(backup.started.local));
  if (!backup.last_lsn.is_null()) {
    set(record, kFinished, mtf::encode_date(journal_.clock.now().local));
  }
  set(record, kType, backup.type);
  set(record, kCompatibilityLevel, 10 * major_version(options_));
  set(record, kDatabaseId, kDatabaseNumber);
  set(record, kDatabaseVersion, database_version(options_));
  set(record, kBackupSize, backup.stripes[0].decoded_size() * options_.stripes);
  set(record, kBinding, binding_);
  set(record, kFork, fork_);
  set(record, kLastFull, last_full_);
  set(record, kCollation, 0x00d00409);
  set(record, kSortId, kLatin1Collation >> 24);
  set(record, kFamily, family_);
  set(record, kMaxTransferSize, kUnitsInTransfer * kMediaUnit);
  if (differential) {
    set(record, kDifferentialBaseLsn, last_full_checkpoint_);
    set(record, kDifferentialBase, last_full_);
  }
  append_text_field(record, kDatabase, options_.database);
  append_text_field(record, kServer, kServerName);
  return finished_record(record, mtf::header_record::kSet);
}

Bytes Backups::file_record(const Set& backup, u16 file, bool is_log) const {
  using namespace mtf::sfin;
  const u64 pages = kPagesPerExtent * std::ranges::count(backup.extents, file, &PageId::file);
  Bytes record(1024, '\0');
  set(record, mtf::sfin::kPageSize, trnkit::kPageSize);
  set(record, kFileId, file);
  set(record, kPagesWritten, pages);
  set(record, kType, is_log ? kLogFile : kDataFile);
  set(record, mtf::sfin::kSectorSize, options_.sector_size);
  set(record, kFilegroup, is_log ? 0 : 1);
  set(record, kSize,
      is_log ? journal_.log.file_size(file)
             : journal_.pages.page_counts.at(file) * trnkit::kPageSize);
  set(record, kBytesWritten, pages * trnkit::kPageSize);
  const std::string name = file_name(file, is_log);
  append_text_field(record, kLogicalName, name.substr(0, name.rfind('.')));
  append_text_field(record, kPhysicalName, "C:\\Data\\" + name);
  return finished_record(record, mtf::header_record::kFile);
}

void Backups::add_header(Set& backup, mtf::Tag tag) {
  Bytes group(64, '\0');
  set(group, mtf::sfgi::kId, 1);
  append_text_field(group, mtf::sfgi::kName, "PRIMARY");
  Bytes records = set_record(backup) + finished_record(group, mtf::header_record::kFilegroup);
  for (const auto& [file, count] : journal_.pages.page_counts) {
    records += file_record(backup, file, false);
  }
  for (const u16 file : journal_.log.file_ids()) {
    records += file_record(backup, file, true);
  }
  for (MediaFile& stripe : backup.stripes) {
    stripe.begin_block(tag, Bytes(kShortBlockSize, '\0'));
    stripe.add_stream(mtf::stream::kRecords, records);
    stripe.end_block();
  }
}

void Backups::begin_pass(Set& backup) {
  backup.copied = 0;
  for (MediaFile& stripe : backup.stripes) {
    stripe.begin_block(mtf::block::kData, Bytes(kShortBlockSize, '\0'));
    stripe.begin_payload(mtf::stream::kExtents,
                         units_in_each_stripe(backup.extents.size(), options_.stripes));
  }
}

void Backups::copy_extents(Set& backup, size_t until) {
  for (; backup.copied < until; ++backup.copied) {
    MediaFile& stripe = backup.stripes[stripe_of_unit(backup.copied, options_.stripes)];
    if (backup.copied >= backup.extents.size()) {
      stripe.add_unit(filler_extent());
      continue;
    }
    const PageId extent = backup.extents[backup.copied];
    const auto early = backup.copied_early.extract(extent);
    stripe.add_unit(early ? early.mapped() : copy_extent(extent));
  }
}

void Backups::end_pass(Set& backup) {
  copy_extents(backup,
               options_.stripes * units_in_each_stripe(backup.extents.size(), options_.stripes));
  for (MediaFile& stripe : backup.stripes) {
    stripe.end_payload();
    stripe.add_stream(mtf::stream::kExtents, Bytes(mtf::stream::kLeadBytes, '\0'),
                      mtf::stream::kLastPiece);
    stripe.end_block();
  }
}

void Backups::add_vlf(Set& backup, const VirtualLogFile& vlf, bool in_range) {
  using namespace mtf::mstl;
  const size_t start = vlf.sequence == backup.first_lsn.vlf ? backup.first_lsn.block * kSectorSize
                                                            : vlf_header::kAreaSize;
  const ByteView bytes =
      in_range ? ByteView(vlf.content->bytes()).sub(start, vlf.used - start) : ByteView();
  Bytes description(kVlfDescriptionSize, '\0');
  set(description, kVlfSequence, in_range ? vlf.sequence : 0);
  set(description, kVlfSize, options_.vlf_size);
  set(description, kVlfOffset, vlf.offset);
  set(description, kVlfFileId, vlf.file);
  set(description, kVlfParity, vlf.parity);
  set(description, kVlfVersion, vlf_header::kCurrentVersion);
  Bytes block = Bytes(kUsualVlfDescription, '\0') + description;
  set(block, kUnit, kMediaUnit);
  set(block, kStart, in_range ? vlf.offset + start : 0);
  set(block, kEnd, in_range ? vlf.offset + vlf.used : 0);
  set(block, kFileId, vlf.file);
  set(block, kVlfDescription, {kVlfDescriptionSize, kUsualVlfDescription});

  const size_t units = round_up(bytes.size(), kMediaUnit) / kMediaUnit;
  const size_t stripes = options_.stripes;
  for (size_t first = 0; first < stripes; ++first) {
    MediaFile& stripe = backup.stripes[first];
    stripe.begin_block(mtf::block::kLog, block);
    if (first < units) {
      stripe.begin_payload(mtf::stream::kLogBytes, (units - first + stripes - 1) / stripes);
      for (size_t at = first * kMediaUnit; at < bytes.size(); at += stripes * kMediaUnit) {
        stripe.add_unit(bytes.sub(at, std::min(kMediaUnit, bytes.size() - at)));
      }
      stripe.end_payload();
    }
    stripe.end_block();
  }
}

BackupFiles Backups::close_set(Set& backup) {
  journal_.log.flush();
  backup.last_lsn = journal_.log.end();
  std::map<u32, const VirtualLogFile*> in_range;
  for (const VirtualLogFile& vlf : journal_.log.vlfs()) {
    if (vlf.sequence >= backup.first_lsn.vlf) {
      in_range[vlf.sequence] = &vlf;
    }
  }
  for (const auto& [sequence, vlf] : in_range) {
    add_vlf(backup, *vlf, true);
  }
  for (const VirtualLogFile& vlf : journal_.log.vlfs()) {
    if (!in_range.contains(vlf.sequence)) {
      add_vlf(backup, vlf, false);
    }
  }
  add_header(backup, mtf::block::kLastHeader);
  BackupFiles files{{}, backup.first_lsn, backup.last_lsn};
  for (MediaFile& stripe : backup.stripes) {
    stripe.close();
    files.paths.push_back(stripe.path());
  }
  return files;
}

}  // namespace trnkit::testdata

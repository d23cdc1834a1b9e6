#include "testdata/backup/backups.hpp"

#include <algorithm>

#include "format/allocation.hpp"
#include "testdata/values/encode.hpp"

namespace trnkit::testdata {
namespace {

constexpr size_t kOpenTransactionEntry = 80;

}  // namespace

Backups::Backups(Journal& journal, std::string folder, PageId first_catalog_page)
    : journal_(journal),
      options_(journal.options),
      folder_(std::move(folder)),
      dice_(options_.seed ^ std::hash<std::string>()(options_.database)),
      family_(new_guid()),
      fork_(new_guid()),
      binding_(new_guid()),
      created_(journal.clock.now().local) {
  const Bytes name = encode_utf16(options_.database);
  set_boot_field(boot::kVersion.offset, bytes_of(database_version(options_)));
  set_boot_field(boot::kCreatedByVersion.offset, bytes_of(database_version(options_)));
  set_boot_field(boot::kNameOffset, name + Bytes(boot::kMostNameBytes - name.size(), ' '));
  set_boot_field(boot::kNameBytes.offset, bytes_of<u32>(name.size()));
  set_boot_field(boot::kDatabaseId.offset, bytes_of(kDatabaseNumber));
  set_boot_field(boot::kCollation.offset, bytes_of(kLatin1Collation));
  set_boot_field(boot::kFamily.offset, family_);
  set_boot_field(boot::kRecoveryFork.offset, fork_);
  set_boot_field(boot::kFirstAllocationUnitsPage.offset, bytes_of(first_catalog_page));
}

Guid Backups::new_guid() { return ByteView(dice_.bytes(sizeof(Guid))).get<Guid>(0); }

void Backups::set_boot_field(size_t offset, ByteView value, Context context) {
  journal_.patch(nullptr, {&journal_.pages[boot::kPage], 0, context}, offset, value);
}

void Backups::checkpoint() {
  namespace layout = record::checkpoint;
  if (running_) {
    return;
  }
  const auto draft_of = [&](Operation operation, size_t size) {
    return RecordDraft(operation, Context::null, size)
        .set(layout::kTime, journal_.clock.now().local)
        .set(layout::kDatabaseVersion, database_version(options_));
  };
  checkpoint_ = recovery_start_ = journal_.log.append(draft_of(Operation::begin_ckpt, 96));
  journal_.log.flush();
  Bytes entries;
  for (const auto& [writer, xact] : journal_.open_transactions()) {
    recovery_start_ = std::min(recovery_start_, xact->begin);
    Bytes entry(kOpenTransactionEntry, '\0');
    set(entry, layout::kOpenTransaction, xact->id);
    set(entry, layout::kOpenBeginLsn, xact->begin);
    entries += entry;
  }
  constexpr size_t kMostInRecord = 100 * kOpenTransactionEntry;
  for (size_t at = 0; at < entries.size(); at += kMostInRecord) {
    journal_.log.append(RecordDraft(Operation::xact_ckpt, Context::null, record::kHeaderSize)
                            .add({std::string_view(entries).substr(at, kMostInRecord)}));
  }
  set_boot_field(boot::kCheckpointLsn.offset, bytes_of(checkpoint_), Context::boot_page_ckpt);
  journal_.log.append(
      draft_of(Operation::end_ckpt, 136).set(layout::kRecoveryStart, recovery_start_));
  journal_.log.flush();
  release_log();
}

void Backups::release_log() {
  journal_.log.release_before(
      log_backed_up_to_.is_null() ? recovery_start_ : std::min(recovery_start_, log_backed_up_to_));
}

std::vector<PageId> Backups::chosen_extents(bool differential) {
  using namespace allocation;
  std::vector<PageId> extents;
  for (const auto& [file, count] : journal_.pages.page_counts) {
    for (u32 page = 0; page < count; page += kPagesPerExtent) {
      const u32 interval = page / kPagesPerMap;
      const PageId map{file, differential ? differential_map_page(interval) : gam_page(interval)};
      const ByteView bits = journal_.pages[map].entry(kBitmapSlot).record;
      if (extent_bit(bits, page % kPagesPerMap / kPagesPerExtent) == differential) {
        extents.push_back({file, page});
      }
    }
  }
  return extents;
}

// The extents of the maps themselves and of the boot page always count as changed.
void Backups::clear_differential_maps() {
  using namespace allocation;
  for (const auto& [file, count] : journal_.pages.page_counts) {
    for (u32 interval = 0; interval * kPagesPerMap < count; ++interval) {
      WorkingPage& map = journal_.pages[{file, differential_map_page(interval)}];
      RecordDraft draft(Operation::clear_gam_bits, Context::diff_map, record::row::kSize);
      journal_.log_change(nullptr, map, kBitmapSlot, draft.add({}));
      std::ranges::fill(map.record(kBitmapSlot).subspan(kMapOffset), 0);
      journal_.set_bits(nullptr, {&map, kBitmapSlot, Context::diff_map}, 8 * kMapOffset,
                        file == 1 && interval == 0 ? 2 : 1, true);
    }
  }
}

Bytes Backups::copy_extent(PageId first) {
  Bytes extent(kMediaUnit, '\0');
  for (u32 i = 0; i < kPagesPerExtent; ++i) {
    journal_.pages[{first.file, first.page + i}].copy_to(
        writable(extent).subspan(i * kPageSize, kPageSize));
  }
  return extent;
}

void Backups::start(bool differential) {
  if (running_ || (differential && last_full_checkpoint_.is_null())) {
    throw Error("{}", running_ ? "a backup is under way" : "a differential needs a full backup");
  }
  if (!differential) {
    clear_differential_maps();
  }
  Set& set = running_.emplace(Set{});
  set.extents = chosen_extents(differential);
  for (const PageId extent : set.extents) {
    if (extent.page % allocation::kPagesPerMap == 0) {
      set.copied_early[extent] = copy_extent(extent);  // the maps that say what is copied
    }
  }
  open_set(set, differential ? mtf::scin::kDifferential : mtf::scin::kFull, recovery_start_);
  begin_pass(set);
}

void Backups::copy_share(double share) {
  Set& set = running_.value();
  const auto count = static_cast<size_t>(share * static_cast<double>(set.extents.size())) + 1;
  copy_extents(set, std::min(set.extents.size(), set.copied + count));
}

BackupFiles Backups::finish() {
  Set& set = running_.value();
  end_pass(set);
  if (options_.release >= 2019) {
    set.extents = {{1, 0}, {1, kPagesPerExtent}};
    begin_pass(set);
    end_pass(set);
  }
  BackupFiles files = close_set(set);
  if (set.type == mtf::scin::kFull) {
    last_full_ = set.id;
    last_full_checkpoint_ = checkpoint_;
    log_backed_up_to_ = log_backed_up_to_.is_null() ? set.first_lsn : log_backed_up_to_;
    set_boot_field(boot::kDatabaseBackupLsn.offset, bytes_of(checkpoint_));
  }
  running_.reset();
  return files;
}

BackupFiles Backups::back_up_log() {
  if (log_backed_up_to_.is_null()) {
    throw Error("a log backup needs a full backup");
  }
  Set set;
  journal_.log.flush();
  set.last_lsn = journal_.log.end();
  open_set(set, mtf::scin::kLog, log_backed_up_to_);
  BackupFiles files = close_set(set);
  log_backed_up_to_ = files.last_lsn;
  release_log();
  return files;
}

}  // namespace trnkit::testdata

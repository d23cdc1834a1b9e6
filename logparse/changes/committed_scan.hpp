// A table's committed rows: those on its pages, less what open transactions did to them.
//
// Splits move rows, so an open change is not found again by its place but by its bytes. All open
// after images count against the pages, and all before images for them. What is left over is
// hidden where it lies, or added at the end.
#pragma once

#include <vector>

#include "logparse/changes/batch_builder.hpp"
#include "logparse/changes/database.hpp"
#include "logparse/changes/options.hpp"
#include "logparse/changes/snapshot.hpp"

namespace trnkit {

class CommittedScan : public TableScan {
 public:
  // The journals of the open transactions must be sorted. Rows are reported as `table`'s.
  CommittedScan(const Database& database, const TableVersion& version, const Table& table,
                const DecodeOptions& options, Lsn cut, std::shared_ptr<const void> schemas);

  size_t parts() const override { return parts_.size(); }
  ChangeBatch read(size_t part) const override;

 private:
  struct OpenImage {
    u64 hash;
    ByteView record;  // without its version tag
    ByteView whole;
    const Rowset* rowset;
    i64 count;  // negative for rows to hide
  };
  struct Part {
    const Rowset* rowset;  // null for rows to add
    size_t first;          // in pages_ or images_
    size_t end;
  };

  // Throws InputError, unless this is a salvage.
  void lose(std::string_view why) const;
  const ShadowPage* data_page(PageId id, const Rowset& rowset, ShadowPage& scratch) const;
  void collect_open_images();
  void add_image(const Held& change, ByteView record, i64 count);
  void net_images();
  void add_rowset(const Rowset& rowset);
  void hide_open_rows(const Rowset& rowset, PageId id);
  void read_rows(const Part& part, BatchBuilder& builder) const;

  const Database& database_;
  const TableVersion& version_;
  const Table& table_;
  const DecodeOptions& options_;
  Lsn cut_;
  std::shared_ptr<const void> schemas_;
  std::vector<const FragmentJournal*> journals_;
  absl::flat_hash_set<PageId> unfilled_;
  std::vector<PageId> pages_;
  std::vector<Part> parts_;
  BudgetedArray<OpenImage> images_;
  BudgetedArray<u64> hidden_;  // packed Rids, sorted
};

}  // namespace trnkit

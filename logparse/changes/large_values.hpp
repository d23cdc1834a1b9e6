// Makes rows whole by attaching the values that lie off them.
#pragma once

#include <optional>
#include <vector>

#include "logparse/changes/database.hpp"
#include "logparse/changes/options.hpp"

namespace trnkit {

// Each thread needs its own. Use it before the pages move on.
class LargeValueReader {
 public:
  // The journals, which must be sorted, say what the pages held at earlier moments.
  LargeValueReader(const PageStore& pages, std::vector<const FragmentJournal*> journals,
                   const DecodeOptions& options)
      : pages_(pages), journals_(std::move(journals)), options_(options) {}

  // For a pointer, the LSN as of which its value is wanted.
  using Moment = std::function<Lsn(ByteView pointer)>;

  // Appends a row's attachments to `out`, as the options ask for them.
  void attach(const Rowset& rowset, ByteView record, const Moment& moment, Buffer& out);

  // Whether that can append anything.
  static bool may_attach(const Rowset& rowset, const DecodeOptions& options) {
    return rowset.has_off_row_storage || options.lob_limit.has_value();
  }

 private:
  ByteView fragment(Rid rid, Lsn lsn, u64 blob);
  void attach_value(const StoredColumn& column, const OffRowPointer& off_row, Lsn lsn, Buffer& out);
  void limit_in_row_values(const Rowset& rowset, ByteView record, size_t start, Buffer& out);

  const PageStore& pages_;
  std::vector<const FragmentJournal*> journals_;
  const DecodeOptions& options_;
  RowDecoder decoder_;
  ShadowPage scratch_;
  const ShadowPage* page_ = nullptr;
  PageId page_id_;
  Buffer limited_;
};

}  // namespace trnkit

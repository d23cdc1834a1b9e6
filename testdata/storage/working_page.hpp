// Pages as the generator works on them. Each record has its sort key and last writer beside it, so
// that nothing needs decoding. They take the server's form when they are copied out.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "format/page.hpp"
#include "testdata/storage/scratch.hpp"
#include "testdata/values/bytes.hpp"

namespace trnkit::testdata {

struct PageEntry {
  ByteView record;  // empty in an empty slot
  ByteView key;     // sorts bytewise
  ByteView label;   // the key as an index record; empty if `record` is that itself
  u32 writer = 0;   // the low part of a transaction id

  ByteView key_record() const { return label.empty() ? record : label; }
};

// Lives in zeroed Scratch, and is never constructed. A change ends all views of its entries.
class WorkingPage {
 public:
  static constexpr size_t kRoom = kPageSize - page::kHeaderSize;
  static constexpr size_t kFootprint = 32768;

  // Empties the page. Allocation pages get their records.
  void format(PageId id, PageType type, AllocationUnitId unit, u16 fixed_length);
  bool is_formatted() const { return header_[0] != 0; }

  template <class T>
  T operator[](Field<T> field) const {
    return Wire<T>::load(header_.data() + field.offset);
  }
  template <class T>
  void set(Field<T> field, const std::type_identity_t<T>& value) {
    put(header_, field, value);
  }
  PageId id() const { return (*this)[page::kId]; }

  u16 slots() const { return slots_; }
  PageEntry entry(u16 slot) const;
  MutableBytes record(u16 slot);

  // What the server would have left, and whether a new or grown entry fits in it.
  size_t free_bytes() const { return kRoom - taken_; }
  bool has_room(size_t record_bytes, size_t key_bytes = 0) const;

  void insert(u16 slot, const PageEntry& entry);
  void replace(u16 slot, const PageEntry& entry);
  void erase(u16 slot, u16 count = 1);

  // Writes the server's form, all kPageSize bytes. Returns where its records end.
  size_t copy_to(MutableBytes out) const;

  u16 reserved;          // free bytes that open transactions need for a rollback
  bool page_compressed;  // copies get a compression block, if they are the smaller for it

 private:
  static constexpr size_t kMostSlots = 1000;

  std::array<u8, page::kHeaderSize> header_;
  u16 slots_;
  u16 taken_;
  std::array<u16, kMostSlots + 1> starts_;
  std::array<u8, 30000> entries_;
};

// All data files. Their pages keep their addresses.
class DataFiles {
 public:
  explicit DataFiles(std::string folder) : folder_(std::move(folder)) {}

  WorkingPage& operator[](PageId id);

  std::map<u16, u32> page_counts;  // by file id

 private:
  std::string folder_;
  std::vector<std::vector<std::unique_ptr<Scratch>>> chunks_;
};

// Re-encodes row-compressed records against a new compression block, which it returns.
Bytes compress_page(std::vector<Bytes>& records);

}  // namespace trnkit::testdata

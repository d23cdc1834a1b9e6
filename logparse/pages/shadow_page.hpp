// Our copy of a page: its header and a list of rows. Log records address a row by its slot and a
// byte by its offset in the row, so where rows lie within the real page never matters. Rows of a
// page-compressed page are kept row-compressed, which is how the log has them.
//
// A copy can be partial. Single rows can be unknown, and without a starting image so is every
// row that no record has spelled out yet.
#pragma once

#include <array>
#include <memory_resource>
#include <string>

#include "base/prefetch.hpp"
#include "format/page.hpp"

namespace trnkit {

// Why a page is not known in full.
enum class PageFault : u8 {
  none,
  not_in_base,
  reused,
  unlogged,
  newer_than_log,  // its rows are there, but they are not those of the moment asked for
  broken_chain,
  contradicted,
  unknown_operation,
};

// Goes after "page 1:23 ".
const char* describe(PageFault fault);

class ShadowPage {
 public:
  // A real page's rows, our wider slots, and room to move rows that grow.
  static constexpr size_t kUsualCapacity = kPageSize + 1536;

  explicit ShadowPage(std::pmr::memory_resource* memory = std::pmr::new_delete_resource())
      : memory_(memory) {}
  ShadowPage(const ShadowPage&) = delete;
  ShadowPage& operator=(const ShadowPage&) = delete;
  ~ShadowPage();

  // Takes header and rows from a page as SQL Server stores it.
  void load(ByteView image);
  void copy_from(const ShadowPage& other);

  // Makes it an empty page with a zero header.
  void clear();

  // Drops all rows, leaving the header.
  void forget(PageFault why);

  ByteView header() const { return header_; }
  MutableBytes header() { return header_; }
  PageType type() const { return header()[page::kType]; }
  Lsn lsn() const { return header()[page::kLsn]; }
  void set_lsn(Lsn lsn) { put(header(), page::kLsn, lsn); }
  u16 fixed_length() const { return header()[page::kFixedLength]; }
  PageFault fault() const { return fault_; }
  void set_fault(PageFault why) { fault_ = why; }
  bool has_compression_block() const {
    return (header()[page::kTypeFlags] & page::kHasCompressionBlock) != 0;
  }

  size_t slot_count() const { return slots_; }

  // False for a row that is there but unknown, and past the end of a partial page.
  bool knows(size_t slot) const {
    return slot < slots_ ? entry(slot).offset != kUnknown : fault_ == PageFault::none;
  }

  // Empty for a slot that is empty or unknown. Any change to the page ends the view.
  ByteView row(size_t slot) const {
    return slot < slots_ && knows(slot) ? ByteView(block_ + entry(slot).offset, entry(slot).length)
                                        : ByteView();
  }
  MutableBytes mutable_row(size_t slot) {
    const ByteView bytes = row(slot);
    if (slot < slots_) {
      entry(slot).origin = kNoOrigin;
    }
    return {const_cast<u8*>(bytes.data()), bytes.size()};
  }

  // A row's origin is the slot that it had at mark_origins(), for as long as its bytes stay the
  // same.
  static constexpr u16 kNoOrigin = 0x1fff;
  void mark_origins();
  u16 origin(size_t slot) const { return entry(slot).origin; }

  // Gives each slot the row that the slot named for it has now. kNoOrigin leaves one empty.
  void rearrange(std::span<const u16> sources);

  // Each of these reads what the one before it asked the cache for.
  [[gnu::always_inline]] void prefetch_header() const {
    __builtin_prefetch(header_.data());
    __builtin_prefetch(static_cast<const void*>(&block_));
  }
  [[gnu::always_inline]] void prefetch_slot(size_t slot) const {
    if (slot < slots_) {
      __builtin_prefetch(&entry(slot));
    }
  }
  [[gnu::always_inline]] void prefetch_row(size_t slot) const {
    if (const ByteView bytes = row(slot); !bytes.empty()) {
      prefetch_bytes(bytes);
    }
  }

  // These take bytes that lie outside this page, and throw InputError for an impossible slot.
  void insert(size_t slot, ByteView bytes);
  void remove(size_t slot, size_t count = 1);
  void set(size_t slot, ByteView bytes);
  void set_unknown(size_t slot);
  void splice(size_t slot, size_t offset, size_t replaced, ByteView bytes);

 private:
  struct Slot {
    u32 offset = 0;
    u16 length = 0;
    u16 origin : 13 = kNoOrigin;
    u16 spare : 3 = 0;  // bytes after the row that it can grow into
  };
  static constexpr u32 kUnknown = ~u32{0};

  // Rows grow from the block's start, and slots from its end.
  Slot& entry(size_t slot) const {
    return *(reinterpret_cast<Slot*>(block_ + capacity_) - 1 - slot);
  }
  void reserve(size_t bytes, size_t slots) {
    if (used_ + bytes + (slots_ + slots) * sizeof(Slot) > capacity_) [[unlikely]] {
      repack(bytes + slots * sizeof(Slot));
    }
  }
  void repack(size_t more);
  void extend_to(size_t slots);
  Slot store(ByteView bytes);
  void load_expanded(ByteView image, size_t slots);

  std::array<u8, page::kHeaderSize> header_{};
  PageFault fault_ = PageFault::none;
  u32 slots_ = 0;
  u32 used_ = 0;
  u32 capacity_ = 0;
  u8* block_ = nullptr;
  std::pmr::memory_resource* memory_;
};

}  // namespace trnkit

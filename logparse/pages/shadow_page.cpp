#include "logparse/pages/shadow_page.hpp"

#include <algorithm>
#include <vector>

#include "base/buffer.hpp"
#include "base/error.hpp"
#include "format/row.hpp"

namespace trnkit {
namespace {

// Far above what a real page can hold, even expanded.
constexpr size_t kMostSlots = kPageSize / 2;
constexpr size_t kMostRowSize = 2 * kPageSize;

// Most rows that grow do so by a few bytes. Moving them soon means repacking the page.
constexpr size_t kMostSpare = 7;
constexpr u16 spare_for(size_t length) { return std::min(length / 32, kMostSpare); }

[[noreturn, gnu::noinline]] void throw_past_the_rows(size_t slot, size_t rows) {
  throw InputError("slot {} is past the page's {} rows", slot, rows);
}

[[noreturn, gnu::noinline]] void throw_row_too_long(size_t length) {
  throw InputError("a row of {} bytes is impossible", length);
}

// Whether a page's records frame themselves in the usual way.
bool holds_records(PageType type) {
  return type <= PageType::text_tree || (type >= PageType::gam && type <= PageType::pfs);
}

// With the padding that the log shows too.
ByteView stored_record(ByteView image, size_t offset) {
  if (offset < page::kHeaderSize) {
    throw InputError("a slot points into the header");
  }
  const ByteView rest = image.from(offset);
  const size_t length = record_length(rest, image[page::kFixedLength]);
  const RecordKind kind = record_kind(rest);
  const bool padded = kind != RecordKind::index && kind != RecordKind::ghost_index;
  return rest.first(padded ? std::max(length, plain_row::kLeastSpace) : length);
}

}  // namespace

const char* describe(PageFault fault) {
  switch (fault) {
    case PageFault::none:
      return "has a row that neither the base nor the log spells out";
    case PageFault::not_in_base:
      return "is missing or damaged; use another copy, or give all of the data files";
    case PageFault::reused:
      return "was reused before the base was taken; give an older base";
    case PageFault::unlogged:
      return "was filled without logging, by a bulk load or an index build under SIMPLE or "
             "BULK_LOGGED recovery; start from a later full or differential backup";
    case PageFault::newer_than_log:
      return "is newer than the log, as in a file copied while it was open; give its log file too";
    case PageFault::broken_chain:
      return "does not have the LSN that the log expects: base and log do not belong together";
    case PageFault::contradicted:
      return "does not hold what the log says it held";
    case PageFault::unknown_operation:
      return "was changed by a log operation that is not supported; start from a later backup";
  }
  return "";
}

ShadowPage::~ShadowPage() {
  if (block_ != nullptr) {
    memory_->deallocate(block_, capacity_);
  }
}

void ShadowPage::clear() {
  header_ = {};
  forget(PageFault::none);
}

void ShadowPage::forget(PageFault why) {
  fault_ = why;
  slots_ = 0;
  used_ = 0;
}

void ShadowPage::load(ByteView image) {
  forget(PageFault::none);
  put(header(), 0, image.first(page::kHeaderSize));
  if (type() == PageType::boot) {
    set(0, image.from(page::kHeaderSize));
  }
  if (!holds_records(type())) {
    return;
  }
  const size_t slots = image[page::kSlotCount];
  if (slots > (kPageSize - page::kHeaderSize) / 2) {
    throw InputError("it claims {} slots", slots);
  }
  if (has_compression_block() && type() <= PageType::index) {
    load_expanded(image, slots);
    return;
  }
  const ByteView body = image.sub(page::kHeaderSize, kPageSize - page::kHeaderSize - 2 * slots);
  reserve(body.size(), slots);
  std::memcpy(block_, body.data(), body.size());
  for (; slots_ < slots; ++slots_) {
    Slot& slot = entry(slots_) = {};
    if (const u32 offset = image[page::slot_entry(slots_)]; offset != 0) {
      slot.offset = offset - page::kHeaderSize;
      slot.length = body.sub(slot.offset, stored_record(image, offset).size()).size();
      used_ = std::max(used_, slot.offset + slot.length);
    }
  }
}

void ShadowPage::load_expanded(ByteView image, size_t slots) {
  Buffer expanded;
  for (size_t slot = 0; slot < slots; ++slot) {
    expanded.clear();
    if (const size_t offset = image[page::slot_entry(slot)]; offset != 0) {
      expand_record(image.from(page::kHeaderSize), stored_record(image, offset), expanded);
      while (expanded.size() < plain_row::kLeastSpace) {
        expanded.push_back(0);
      }
    }
    set(slot, expanded.view());
  }
}

void ShadowPage::copy_from(const ShadowPage& other) {
  forget(other.fault_);
  header_ = other.header_;
  for (size_t slot = 0; slot < other.slots_; ++slot) {
    set(slot, other.row(slot));
    if (!other.knows(slot)) {
      set_unknown(slot);
    }
  }
}

void ShadowPage::mark_origins() {
  for (size_t slot = 0; slot < slots_; ++slot) {
    entry(slot).origin = slot;
  }
}

void ShadowPage::rearrange(std::span<const u16> sources) {
  extend_to(sources.size());
  std::vector<Slot> old(slots_);
  for (size_t slot = 0; slot < slots_; ++slot) {
    old[slot] = entry(slot);
  }
  for (slots_ = 0; slots_ < sources.size(); ++slots_) {
    entry(slots_) = sources[slots_] < old.size() ? old[sources[slots_]] : Slot{};
  }
}

void ShadowPage::repack(size_t more) {
  size_t needed = more + slots_ * sizeof(Slot);
  for (size_t slot = 0; slot < slots_; ++slot) {
    needed += entry(slot).length + entry(slot).spare;
  }
  size_t capacity = kUsualCapacity;
  while (capacity < needed + capacity / 32) {
    capacity *= 2;
  }
  auto* block = static_cast<u8*>(memory_->allocate(capacity));
  auto* moved = reinterpret_cast<Slot*>(block + capacity);
  used_ = 0;
  struct {
    u32 offset = 0;
    u32 length = 0;
  } run;  // rows that lie one after another, and are yet to be copied
  const auto copy_run = [&] {
    put({block, capacity}, used_ - run.length, {block_ + run.offset, run.length});
  };
  for (size_t slot = 0; slot < slots_; ++slot) {
    const Slot old = entry(slot);
    const u32 room = old.length + old.spare;
    *--moved = old;
    moved->offset = old.offset == kUnknown ? kUnknown : used_;
    if (room != 0 && old.offset != run.offset + run.length) {
      copy_run();
      run = {old.offset, 0};
    }
    run.length += room;
    used_ += room;
  }
  copy_run();
  if (block_ != nullptr) {
    memory_->deallocate(block_, capacity_);
  }
  block_ = block;
  capacity_ = capacity;
}

void ShadowPage::extend_to(size_t slots) {
  if (slots <= slots_) {
    return;
  }
  if (slots > kMostSlots) {
    throw InputError("slot {} is impossible", slots - 1);
  }
  reserve(0, slots - slots_);
  for (; slots_ < slots; ++slots_) {
    entry(slots_) = {fault_ == PageFault::none ? 0 : kUnknown, 0};
  }
}

inline ShadowPage::Slot ShadowPage::store(ByteView bytes) {
  if (bytes.size() > kMostRowSize) [[unlikely]] {
    throw_row_too_long(bytes.size());
  }
  const auto length = static_cast<u16>(bytes.size());
  const u16 spare = spare_for(length);
  reserve(length + spare, 1);
  put({block_, capacity_}, used_, bytes);
  return {std::exchange(used_, used_ + length + spare), length, kNoOrigin, spare};
}

void ShadowPage::insert(size_t slot, ByteView bytes) {
  if ((slot > slots_ && fault_ == PageFault::none) || slots_ >= kMostSlots) {
    throw_past_the_rows(slot, slots_);
  }
  if (slot > slots_) [[unlikely]] {
    extend_to(slot);
  }
  const Slot stored = store(bytes);
  if (Slot* last = &entry(slots_); slot != slots_) {
    std::memmove(last, last + 1, (slots_ - slot) * sizeof(Slot));
  }
  entry(slot) = stored;
  ++slots_;
}

void ShadowPage::remove(size_t slot, size_t count) {
  if (slot + count > slots_ && fault_ == PageFault::none) {
    throw_past_the_rows(slot + count - 1, slots_);
  }
  extend_to(slot + count);
  if (const size_t later = slots_ - slot - count; later != 0) {
    Slot* last = &entry(slots_ - 1);
    std::memmove(last + count, last, later * sizeof(Slot));
  }
  slots_ -= count;
}

void ShadowPage::set(size_t slot, ByteView bytes) {
  extend_to(slot + 1);
  entry(slot) = {};
  const Slot stored = store(bytes);
  entry(slot) = stored;
}

void ShadowPage::set_unknown(size_t slot) {
  extend_to(slot + 1);
  entry(slot) = {kUnknown, 0};
}

void ShadowPage::splice(size_t slot, size_t offset, size_t replaced, ByteView bytes) {
  const size_t old_length = row(slot).size();
  const size_t length = old_length - replaced + bytes.size();
  if (old_length == 0 || offset + replaced > old_length || length > kMostRowSize) {
    throw InputError("{} bytes at offset {} do not fit a row of {}", replaced, offset, old_length);
  }
  size_t room = old_length + entry(slot).spare;
  const bool moves = length > room;
  if (moves) {
    room = length + spare_for(length);
    reserve(room, 0);
  }
  Slot& place = entry(slot);
  const u8* old = block_ + place.offset;
  if (moves) {
    std::memcpy(block_ + used_, old, offset);
    place.offset = std::exchange(used_, used_ + room);
  }
  u8* fragment = block_ + place.offset + offset;
  if (length != old_length) {
    std::memmove(fragment + bytes.size(), old + offset + replaced, old_length - offset - replaced);
  }
  put({fragment, bytes.size()}, 0, bytes);
  place.length = length;
  place.origin = kNoOrigin;
  place.spare = std::min(room - length, kMostSpare);
}

}  // namespace trnkit

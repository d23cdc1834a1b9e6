#include "testdata/storage/working_page.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "format/allocation.hpp"
#include "format/row.hpp"

namespace trnkit::testdata {
namespace {

static_assert(sizeof(WorkingPage) <= WorkingPage::kFootprint);

// An entry is this, the key, the label and the record.
struct EntryHead {
  u32 writer;
  u16 key_size;
  u16 label_size;
};

constexpr size_t kMapHeaderRecordSize = 94;

Bytes blank_record(size_t size) {
  Bytes record(size, '\0');
  set(record, plain_row::kFixedEnd, size);
  return record;
}

bool is_ghost_record(ByteView record) { return record_kind(record) >= RecordKind::ghost_index; }

// Records need not lie in slot order, so they are laid out backwards on every other page.
size_t lay_out_records(MutableBytes out, ByteView block, const std::vector<ByteView>& records) {
  const ByteView header(out);
  const bool holds_rows = header[page::kType] <= PageType::text_tree;
  const bool backwards = holds_rows && header[page::kId].page % 2 != 0;
  put(out, page::kHeaderSize, block);
  size_t at = page::kHeaderSize + block.size();
  u16 ghosts = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    const size_t slot = backwards ? records.size() - 1 - i : i;
    if (!records[slot].empty()) {
      put(out, at, records[slot]);
      put(out, page::slot_entry(slot), at);
      at += records[slot].size();
      ghosts += holds_rows && is_ghost_record(records[slot]) ? 1 : 0;
    }
  }
  put(out, page::kSlotCount, records.size());
  put(out, page::kFreeOffset, at);
  put(out, page::kFreeCount, kPageSize - at - 2 * records.size());
  put(out, page::kGhostCount, ghosts);
  return at;
}

}  // namespace

void WorkingPage::format(PageId id, PageType type, AllocationUnitId unit, u16 fixed_length) {
  header_ = {};
  slots_ = taken_ = reserved = starts_[0] = 0;
  page_compressed = false;
  set(page::kHeaderVersion, page::kCurrentHeaderVersion);
  set(page::kType, type);
  set(page::kUnitTop, top_part(unit));
  set(page::kUnitMiddle, middle_part(unit));
  set(page::kFixedLength, fixed_length);
  set(page::kId, id);
  set(page::kLsn, {0, 0, 1});
  if (type == PageType::pfs) {
    insert(0, {blank_record(allocation::kMapOffset + allocation::kPagesPerPfs)});
  } else if (type >= PageType::gam && type != PageType::boot && type != PageType::file_header) {
    insert(0, {blank_record(kMapHeaderRecordSize)});
    insert(1, {blank_record(allocation::kMapOffset + allocation::kExtentsPerMap / 8)});
  }
}

PageEntry WorkingPage::entry(u16 slot) const {
  const u8* start = entries_.data() + starts_[slot];
  const auto head = Wire<EntryHead>::load(start);
  const u8* key = start + sizeof head;
  const u8* bytes = key + head.key_size + head.label_size;
  return {{bytes, static_cast<size_t>(entries_.data() + starts_[slot + 1] - bytes)},
          {key, head.key_size},
          {key + head.key_size, head.label_size},
          head.writer};
}

MutableBytes WorkingPage::record(u16 slot) {
  const size_t size = entry(slot).record.size();
  return {entries_.data() + starts_[slot + 1] - size, size};
}

bool WorkingPage::has_room(size_t record_bytes, size_t key_bytes) const {
  return record_bytes <= free_bytes() && slots_ < kMostSlots &&
         starts_[slots_] + sizeof(EntryHead) + key_bytes + record_bytes <= entries_.size();
}

void WorkingPage::insert(u16 slot, const PageEntry& entry) {
  const size_t size =
      sizeof(EntryHead) + entry.key.size() + entry.label.size() + entry.record.size();
  if (entry.record.size() + 2 > free_bytes() || starts_[slots_] + size > entries_.size()) {
    throw Error("the generator overfilled page {}", id());
  }
  u8* at = entries_.data() + starts_[slot];
  std::memmove(at + size, at, starts_[slots_] - starts_[slot]);
  for (size_t later = ++slots_; later > slot; --later) {
    starts_[later] = starts_[later - 1] + size;
  }
  Wire<EntryHead>::store(
      at, {entry.writer, static_cast<u16>(entry.key.size()), static_cast<u16>(entry.label.size())});
  at += sizeof(EntryHead);
  for (const ByteView part : {entry.key, entry.label, entry.record}) {
    at = std::copy(part.begin(), part.end(), at);
  }
  taken_ += entry.record.size() + 2;
}

void WorkingPage::replace(u16 slot, const PageEntry& entry) {
  Bytes copy;  // the entry may view this page
  copy.reserve(entry.key.size() + entry.label.size() + entry.record.size());
  copy.append(entry.key.chars()).append(entry.label.chars()).append(entry.record.chars());
  const ByteView parts(copy);
  erase(slot);
  insert(slot, {parts.from(entry.key.size() + entry.label.size()), parts.first(entry.key.size()),
                parts.sub(entry.key.size(), entry.label.size()), entry.writer});
}

void WorkingPage::erase(u16 slot, u16 count) {
  for (u16 i = 0; i < count; ++i) {
    taken_ -= entry(slot + i).record.size() + 2;
  }
  const size_t end = starts_[slot + count];
  const size_t size = end - starts_[slot];
  std::memmove(entries_.data() + starts_[slot], entries_.data() + end, starts_[slots_] - end);
  slots_ -= count;
  for (size_t later = slot + 1; later <= slots_; ++later) {
    starts_[later] = starts_[later + count] - size;
  }
}

size_t WorkingPage::copy_to(MutableBytes out) const {
  std::memset(out.data(), 0, kPageSize);
  if (!is_formatted()) {
    return 0;
  }
  put(out, 0, header_);
  std::vector<ByteView> records(slots_);
  for (u16 slot = 0; slot < slots_; ++slot) {
    records[slot] = entry(slot).record;
  }
  while (!records.empty() && records.back().empty()) {
    records.pop_back();
  }
  Bytes block;
  std::vector<Bytes> compressed;
  if (page_compressed) {
    for (const ByteView bytes : records) {
      compressed.emplace_back(bytes.chars());
    }
    block = compress_page(compressed);
  }
  if (!block.empty()) {
    records.assign(compressed.begin(), compressed.end());
    put(out, page::kTypeFlags, page::kHasCompressionBlock);
  }
  const size_t end = lay_out_records(out, block, records);
  put(out, page::kFlags, page::kHasChecksum);
  put(out, page::kChecksum, page::checksum(out.first(kPageSize)));
  return end;
}

WorkingPage& DataFiles::operator[](PageId id) {
  constexpr size_t kPagesPerChunk = 512;
  chunks_.resize(std::max<size_t>(chunks_.size(), id.file + 1));
  auto& file = chunks_[id.file];
  const size_t chunk = id.page / kPagesPerChunk;
  file.resize(std::max(file.size(), chunk + 1));
  if (!file[chunk]) {
    file[chunk] = std::make_unique<Scratch>(kPagesPerChunk * WorkingPage::kFootprint, folder_);
  }
  return *reinterpret_cast<WorkingPage*>(file[chunk]->bytes().data() +
                                         id.page % kPagesPerChunk * WorkingPage::kFootprint);
}

}  // namespace trnkit::testdata

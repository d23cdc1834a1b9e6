#include <algorithm>

#include "format/row.hpp"
#include "testdata/storage/working_page.hpp"

namespace trnkit::testdata {
namespace {

using compressed_row::Entry;

struct PackedCell {
  Entry entry;
  Bytes bytes;  // what takes the place of the entry's

  bool is_value() const {
    return entry.descriptor != compressed_row::kNull &&
           entry.descriptor != compressed_row::kTrueBit && !entry.complex;
  }
};
using PackedRow = std::vector<PackedCell>;

PackedRow cells_of_record(ByteView record) {
  PackedRow cells;
  if (record.empty() || record_kind(record) == RecordKind::stub ||
      record_kind(record) == RecordKind::ghost_version) {
    return cells;
  }
  compressed_row::Reader reader(record);
  while (cells.size() < reader.columns()) {
    const Entry entry = reader.next();
    cells.push_back({entry, Bytes(entry.bytes.chars())});
  }
  return cells;
}

Bytes record_of_cells(u8 header, const PackedRow& cells) {
  std::vector<Entry> entries;
  for (const PackedCell& cell : cells) {
    entries.push_back({cell.bytes, cell.entry.descriptor, cell.entry.complex});
  }
  Buffer out;
  compressed_row::append_record(out, header, entries);
  return Bytes(out.chars());
}

Bytes against_anchor(const Bytes& value, const Bytes& anchor) {
  if (value == anchor) {
    return {};
  }
  const size_t shared = std::ranges::mismatch(value, anchor).in1 - value.begin();
  Bytes out;
  if (shared >= compressed_row::kTwoByteNumber) {
    append<u8>(out, compressed_row::kTwoByteNumber | shared >> 8);
  }
  append<u8>(out, shared);
  return out + value.substr(shared);
}

// Makes a column's value in the middle row its anchor, where that saves bytes.
PackedRow apply_anchors(std::vector<PackedRow>& rows) {
  PackedRow anchors = rows[rows.size() / 2];
  anchors.resize(std::ranges::max(rows, {}, &PackedRow::size).size());
  for (size_t column = 0; column < anchors.size(); ++column) {
    PackedCell& anchor = anchors[column];
    std::vector<std::pair<Bytes*, Bytes>> shorter;
    i64 saved = -static_cast<i64>(anchor.bytes.size());
    for (PackedRow& row : rows) {
      if (column < row.size() && row[column].is_value()) {
        shorter.emplace_back(&row[column].bytes, against_anchor(row[column].bytes, anchor.bytes));
        saved += static_cast<i64>(row[column].bytes.size() - shorter.back().second.size());
      }
    }
    if (!anchor.is_value() || saved <= 0) {
      anchor = {};
      continue;
    }
    for (auto& [place, bytes] : shorter) {
      *place = std::move(bytes);
    }
  }
  return anchors;
}

// Empty if no value is worth an entry.
Bytes apply_dictionary(std::vector<PackedRow>& rows) {
  std::map<Bytes, std::vector<PackedCell*>> uses;
  for (PackedRow& row : rows) {
    for (PackedCell& cell : row) {
      if (cell.is_value() && cell.bytes.size() > 1) {
        uses[cell.bytes].push_back(&cell);
      }
    }
  }
  std::erase_if(uses, [](const auto& use) { return use.second.size() < 4; });
  const size_t count = std::min<size_t>(uses.size(), 255);
  Bytes ends = bytes_of<u16>(count);
  Bytes entries;
  auto use = uses.begin();
  for (size_t symbol = 0; symbol < count; ++symbol, ++use) {
    entries += use->first;
    append<u16>(ends, 2 + 2 * count + entries.size());
    for (PackedCell* cell : use->second) {
      *cell = {{{}, compressed_row::kSymbol}, bytes_of<u8>(symbol)};
    }
  }
  return count == 0 ? Bytes() : ends + entries;
}

}  // namespace

Bytes compress_page(std::vector<Bytes>& records) {
  using namespace compression_block;
  std::vector<PackedRow> rows;
  rows.reserve(records.size());
  for (const Bytes& record : records) {
    rows.push_back(cells_of_record(record));
  }
  if (rows.empty() || rows[rows.size() / 2].empty()) {
    return {};
  }
  const Bytes anchor = record_of_cells(compressed_row::kFormat, apply_anchors(rows));
  const Bytes dictionary = apply_dictionary(rows);
  Bytes block(dictionary.empty() ? kAnchorEnd.end() : kDictionaryEnd.end(), '\0');
  set(block, kFlags, kHasAnchor | (dictionary.empty() ? 0 : kHasDictionary));
  block += anchor;
  set(block, kAnchorEnd, block.size());
  if (!dictionary.empty()) {
    block += dictionary;
    set(block, kDictionaryEnd, block.size());
  }
  i64 saved = -static_cast<i64>(block.size());
  for (size_t i = 0; i < records.size(); ++i) {
    if (!rows[i].empty()) {
      const size_t trailer = compressed_row::Reader(records[i]).end_of_columns();
      Bytes packed = record_of_cells(records[i][0], rows[i]) +
                     records[i].substr(trailer, record_length(records[i], 0) - trailer);
      packed.resize(std::max(packed.size(), plain_row::kLeastSpace));
      saved += static_cast<i64>(records[i].size() - packed.size());
      records[i] = std::move(packed);
    }
  }
  return saved > 0 ? block : Bytes();
}

}  // namespace trnkit::testdata

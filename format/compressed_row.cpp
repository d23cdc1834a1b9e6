#include "format/compressed_row.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "format/row.hpp"

namespace trnkit {
namespace compressed_row {
namespace {

// Reads a number of one or two bytes, and moves past it.
size_t take_number(ByteView& bytes) {
  const size_t first = bytes[0];
  const bool wide = (first & kTwoByteNumber) != 0;
  const size_t number = wide ? (first - kTwoByteNumber) << 8 | bytes[1] : first;
  bytes = bytes.from(wide ? 2 : 1);
  return number;
}

size_t group_index_size(size_t columns) {
  return columns == 0 ? 0 : (columns - 1) / kColumnsPerGroup;
}

u8 final_descriptor(const Entry& entry) {
  if (entry.descriptor == kNull || entry.descriptor == kTrueBit || entry.descriptor == kSymbol) {
    return entry.descriptor;
  }
  return entry.complex || entry.bytes.size() > kLongestShort ? kLong : kEmpty + entry.bytes.size();
}

bool is_long(const Entry& entry) { return final_descriptor(entry) == kLong; }

// Appends the index and the values of the short or the long region.
void append_region(Buffer& out, std::span<const Entry> entries, bool long_ones) {
  for (size_t group = 0; group < group_index_size(entries.size()); ++group) {
    size_t total = 0;
    for (const Entry& entry : entries.subspan(group * kColumnsPerGroup, kColumnsPerGroup)) {
      if (is_long(entry) == long_ones) {
        total += long_ones ? 1 : entry.bytes.size();
      }
    }
    out.append_value<u8>(total);
  }
  for (const Entry& entry : entries) {
    if (is_long(entry) == long_ones) {
      out.append(entry.bytes);
    }
  }
}

bool has_columns(ByteView record) {
  return is_compressed(record) && kind(record[0]) != Kind::stub &&
         kind(record[0]) != Kind::empty_ghost;
}

ByteView dictionary_entry(ByteView block, size_t symbol) {
  if ((block[compression_block::kFlags] & compression_block::kHasDictionary) == 0) {
    throw InputError("a record refers to a dictionary that its page lacks");
  }
  const ByteView dictionary = block.first(block[compression_block::kDictionaryEnd])
                                  .from(block[compression_block::kAnchorEnd]);
  const size_t count = dictionary.get<u16>(0);
  if (symbol >= count) {
    throw InputError("a record refers to entry {} of a page dictionary of {}", symbol, count);
  }
  const size_t start = symbol == 0 ? 2 + 2 * count : dictionary.get<u16>(2 * symbol);
  return dictionary.first(dictionary.get<u16>(2 + 2 * symbol)).from(start);
}

std::optional<Reader> anchor_record(ByteView block) {
  namespace info = compression_block;
  const u8 flags = block[info::kFlags];
  if ((flags & ~(info::kHasAnchor | info::kHasDictionary)) != 0) {
    throw InputError("a page has a compression block of the unknown form {:#x}", flags);
  }
  if ((flags & info::kHasAnchor) == 0) {
    return std::nullopt;
  }
  const bool has_dictionary = (flags & info::kHasDictionary) != 0;
  const size_t start = has_dictionary ? info::kDictionaryEnd.end() : info::kAnchorEnd.end();
  return Reader(block.first(block[info::kAnchorEnd]).from(start));
}

// Appends a column's row-compressed bytes.
void append_expanded(Buffer& out, const Entry& entry, const Entry& anchor, ByteView block) {
  const bool is_final = entry.descriptor == kNull || entry.descriptor == kTrueBit || entry.complex;
  ByteView rest =
      entry.descriptor == kSymbol ? dictionary_entry(block, entry.bytes[0]) : entry.bytes;
  if (!is_final && anchor.descriptor != kNull) {
    out.append(rest.empty() ? anchor.bytes : anchor.bytes.first(take_number(rest)));
  }
  out.append(rest);
}

}  // namespace

Reader::Reader(ByteView record) {
  ByteView rest = record.from(1);
  columns_ = take_number(rest);
  descriptors_ = rest.data();
  rest = rest.from((columns_ + 1) / 2 + group_index_size(columns_));
  size_t short_size = 0;
  size_t long_count = 0;
  for (size_t column = 0; column < columns_; ++column) {
    const u8 descriptor = descriptor_of(column);
    if (descriptor > kSymbol) {
      throw InputError("a compressed record has the unknown descriptor {}", descriptor);
    }
    short_size += kShortLength[descriptor];
    long_count += descriptor == kLong ? 1 : 0;
  }
  short_values_ = rest.data();
  rest = rest.from(short_size);
  if ((record[0] & kHasLongRegion) != 0) {
    long_ends_ = rest.sub(3, size_t{2} * rest.get<u16>(1));
    rest = rest.from(3 + long_ends_.size() + group_index_size(columns_));
    if (!long_ends_.empty()) {
      long_values_ =
          rest.first(long_ends_.get<u16>(long_ends_.size() - 2) & plain_row::kOffsetMask);
    }
  }
  if (long_count > long_ends_.size() / 2) {
    throw InputError("a compressed record lacks some of its {} long values", long_count);
  }
  end_ = rest.data() - record.data() + long_values_.size();
}

bool Reader::has_complex() const {
  for (size_t at = 0; at < long_ends_.size(); at += 2) {
    if ((long_ends_.get<u16>(at) & plain_row::kComplex) != 0) {
      return true;
    }
  }
  return false;
}

Entry Reader::next_long() {
  const u16 stated = long_ends_.get<u16>(0);
  long_ends_ = long_ends_.from(2);
  const size_t end = stated & plain_row::kOffsetMask;
  const ByteView bytes = long_values_.first(end).from(std::exchange(long_start_, end));
  return {bytes, kLong, (stated & plain_row::kComplex) != 0};
}

void append_record(Buffer& out, u8 header, std::span<const Entry> entries) {
  const auto long_count = std::count_if(entries.begin(), entries.end(), is_long);
  out.append_value<u8>(kFormat | (header & (kKindMask | kHasVersionTag)) |
                       (long_count != 0 ? kHasLongRegion : 0));
  if (entries.size() >= kTwoByteNumber) {
    out.append_value<u8>(kTwoByteNumber | entries.size() >> 8);
  }
  out.append_value<u8>(entries.size());
  for (size_t column = 0; column < entries.size(); column += 2) {
    const u8 high = column + 1 < entries.size() ? final_descriptor(entries[column + 1]) : kEmpty;
    out.append_value<u8>(final_descriptor(entries[column]) | high << 4);
  }
  append_region(out, entries, false);
  if (long_count == 0) {
    return;
  }
  const bool any_complex =
      std::any_of(entries.begin(), entries.end(), [](const Entry& entry) { return entry.complex; });
  out.append_value<u8>(kLongRegionFlag | (any_complex ? kLongRegionHasComplex : 0));
  out.append_value<u16>(long_count);
  size_t end = 0;
  for (const Entry& entry : entries) {
    if (is_long(entry)) {
      end += entry.bytes.size();
      if (end > plain_row::kOffsetMask) {
        throw InputError("a compressed record's values are longer than any page");
      }
      out.append_value<u16>(end | (entry.complex ? plain_row::kComplex : 0));
    }
  }
  append_region(out, entries, true);
}

}  // namespace compressed_row

void expand_record(ByteView compression_block, ByteView record, Buffer& out) {
  using namespace compressed_row;
  record = record.first(record_length(record, 0));
  if (!has_columns(record)) {
    out.append(record);
    return;
  }
  thread_local std::vector<Entry> entries;
  thread_local Buffer values;
  entries.clear();
  values.clear();
  Reader reader(record);
  std::optional<Reader> anchors = anchor_record(compression_block);
  for (size_t column = 0; column < reader.columns(); ++column) {
    const Entry entry = reader.next();
    const Entry anchor = anchors && column < anchors->columns() ? anchors->next() : Entry{};
    const size_t start = values.size();
    append_expanded(values, entry, anchor, compression_block);
    const u8 descriptor = entry.descriptor == kSymbol ? kEmpty : entry.descriptor;
    entries.push_back({{nullptr, values.size() - start}, descriptor, entry.complex});
  }
  // The values have stopped moving only now.
  size_t offset = 0;
  for (Entry& entry : entries) {
    entry.bytes = values.view().sub(offset, entry.bytes.size());
    offset += entry.bytes.size();
  }
  append_record(out, record[0], entries);
  out.append(record.from(reader.end_of_columns()));
}

bool uses_page_dictionary(ByteView record) {
  if (!compressed_row::has_columns(record)) {
    return false;
  }
  compressed_row::Reader reader(record);
  for (size_t column = 0; column < reader.columns(); ++column) {
    if (reader.next().descriptor == compressed_row::kSymbol) {
      return true;
    }
  }
  return false;
}

}  // namespace trnkit

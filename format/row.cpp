#include "format/row.hpp"

#include "base/error.hpp"

namespace trnkit {
namespace {

// Where a plain record's variable part starts, or would.
size_t end_of_null_bitmap(ByteView record, size_t fixed_end) {
  const bool has_bitmap = (record[plain_row::kStatusA] & plain_row::kHasNullBitmap) != 0;
  return has_bitmap ? fixed_end + 2 + (record.get<u16>(fixed_end) + 7) / 8 : fixed_end;
}

size_t plain_length(ByteView record, u16 page_fixed_length) {
  const u8 status = record[plain_row::kStatusA];
  size_t end = 0;
  switch (record_kind(record)) {
    case RecordKind::stub:
      return plain_row::kStubSize;
    case RecordKind::ghost_version:
      return 1;
    case RecordKind::index:
    case RecordKind::ghost_index:
      end = page_fixed_length;
      break;
    default:
      end = record[plain_row::kFixedEnd];
      if (end < plain_row::kHeaderSize) {
        throw InputError("a record's fixed part ends inside its header");
      }
  }
  end = end_of_null_bitmap(record, end);
  if ((status & plain_row::kHasVariablePart) == 0) {
    return end;
  }
  const size_t count = record.get<u16>(end);
  end += 2 + 2 * count;
  const size_t last = count == 0 ? end : record.get<u16>(end - 2) & plain_row::kOffsetMask;
  if (last < end) {
    throw InputError("a record's variable part ends before it starts");
  }
  return last;
}

size_t compressed_length(ByteView record) {
  using compressed_row::Kind;
  switch (compressed_row::kind(record[0])) {
    case Kind::stub:
      return plain_row::kStubSize;
    case Kind::empty_ghost:
      return 1;
    case Kind::forwarded:
    case Kind::ghost_forwarded:
      return compressed_row::Reader(record).end_of_columns() + Wire<Rid>::kSize;
    default:
      return compressed_row::Reader(record).end_of_columns();
  }
}

compressed_row::Kind ghosted(compressed_row::Kind kind, bool ghost) {
  using enum compressed_row::Kind;
  switch (kind) {
    case row:
    case ghost_row:
      return ghost ? ghost_row : row;
    case forwarded:
    case ghost_forwarded:
      return ghost ? ghost_forwarded : forwarded;
    default:
      return ghost ? ghost_index : index;
  }
}

}  // namespace

size_t length_without_version(ByteView record, u16 page_fixed_length) {
  const size_t length =
      is_compressed(record) ? compressed_length(record) : plain_length(record, page_fixed_length);
  record.require(0, length);
  return length;
}

size_t record_length(ByteView from_record_start, u16 page_fixed_length) {
  const size_t length = length_without_version(from_record_start, page_fixed_length);
  if (!has_version_tag(from_record_start)) {
    return length;
  }
  const ByteView tag = from_record_start.sub(length, version_tag::kSize);
  const bool in_row = tag[version_tag::kSlot] == version_tag::kInRowSlot;
  const size_t trailer = in_row ? tag[version_tag::kKindAndLength] >> version_tag::kLengthShift : 0;
  from_record_start.require(length + tag.size(), trailer);
  return length + tag.size() + trailer;
}

ByteView variable_column(ByteView row, size_t k) {
  if ((row[plain_row::kStatusA] & plain_row::kHasVariablePart) == 0) {
    return {};
  }
  const size_t counts = end_of_null_bitmap(row, row[plain_row::kFixedEnd]);
  const size_t count = row.get<u16>(counts);
  if (k > count || (row.get<u16>(counts + 2 * k) & plain_row::kComplex) != 0) {
    return {};
  }
  const size_t start =
      k == 1 ? counts + 2 + 2 * count : row.get<u16>(counts + 2 * k - 2) & plain_row::kOffsetMask;
  return row.sub(start, row.get<u16>(counts + 2 * k) - start);
}

void set_ghost(MutableBytes record, bool ghost) {
  using enum RecordKind;
  const RecordKind old = record_kind(record);
  if (old == stub || old == fragment || old == ghost_version) {
    throw InputError("a record of kind {} has no ghost form", static_cast<int>(old));
  }
  if (is_compressed(record)) {
    const auto kind = static_cast<u8>(ghosted(compressed_row::kind(record[0]), ghost));
    record[0] = (record[0] & ~compressed_row::kKindMask) | kind << compressed_row::kKindShift;
    return;
  }
  RecordKind kind = ghost ? ghost_index : index;
  if (old != index && old != ghost_index) {
    const u8 status_b = ByteView(record)[plain_row::kStatusB];
    const bool moved = old == forwarded || (status_b & plain_row::kGhostOfForwarded) != 0;
    kind = ghost ? ghost_row : (moved ? forwarded : row);
    put(record, plain_row::kStatusB,
        (status_b & ~plain_row::kGhostOfForwarded) | (ghost && moved ? 1 : 0));
  }
  record[0] = (record[0] & ~plain_row::kKindMask) | static_cast<u8>(kind) << plain_row::kKindShift;
}

Rid stub_of_forwarded(ByteView record) {
  return record.get<Rid>(length_without_version(record, 0) - Wire<Rid>::kSize);
}

}  // namespace trnkit

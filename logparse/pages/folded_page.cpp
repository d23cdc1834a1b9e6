#include "logparse/pages/folded_page.hpp"

#include <vector>

namespace trnkit {
namespace {

// Then the page's header, and then pieces to the end.
namespace folded {
constexpr Field<u16> kLength{0};
constexpr Field<Lsn> kBaseLsn{2};
constexpr Field<u8> kFolds{12};
constexpr size_t kHeader = 13;
constexpr size_t kPieces = kHeader + page::kHeaderSize;
constexpr size_t kMostLength = kPageSize / 4;
}  // namespace folded

// Rows that follow each other in the base. With no origin, one row whose bytes follow.
struct Piece {
  u16 origin;
  u16 count;  // of rows, or of bytes
};

template <class Visit>
void for_each_piece(ByteView bytes, Visit&& visit) {
  for (size_t at = folded::kPieces; at < bytes.size();) {
    const auto piece = bytes.get<Piece>(at);
    const ByteView row =
        bytes.sub(at + sizeof piece, piece.origin == ShadowPage::kNoOrigin ? piece.count : 0);
    visit(piece, row);
    at += sizeof piece + row.size();
  }
}

}  // namespace

bool FoldedPage::write(const ShadowPage& page, Source source, Buffer& out) {
  out.clear();
  out.extend(folded::kHeader);
  out.append(page.header());
  bool needs_base = false;
  for (size_t slot = 0; slot < page.slot_count();) {
    Piece piece{page.origin(slot), 0};
    if (piece.origin != ShadowPage::kNoOrigin) {
      for (; slot < page.slot_count() && page.origin(slot) == piece.origin + piece.count; ++slot) {
        ++piece.count;
      }
      out.append_value(piece);
      needs_base = true;
      continue;
    }
    if (!page.knows(slot) || out.size() > folded::kMostLength) {
      return false;
    }
    const ByteView row = page.row(slot++);
    piece.count = row.size();
    out.append_value(piece);
    out.append(row);
  }
  put(out.bytes(), folded::kLength, out.size());
  put(out.bytes(), folded::kBaseLsn, source.base_lsn);
  put(out.bytes(), folded::kFolds, source.folds);
  return needs_base && page.fault() == PageFault::none && out.size() <= folded::kMostLength;
}

FoldedPage::FoldedPage(const u8* start)
    : bytes_(start, ByteView(start, folded::kPieces)[folded::kLength]) {}

FoldedPage::Source FoldedPage::source() const {
  return {bytes_[folded::kBaseLsn], bytes_[folded::kFolds]};
}

Lsn FoldedPage::lsn() const { return bytes_.from(folded::kHeader)[page::kLsn]; }

bool FoldedPage::unfold(ShadowPage& page) const {
  if (page.lsn() != source().base_lsn || page.slot_count() == 0 || page.origin(0) != 0) {
    return false;
  }
  std::vector<u16> origins;
  origins.reserve(page.slot_count());
  for_each_piece(bytes_, [&](Piece piece, ByteView /*row*/) {
    const u16 rows = piece.origin == ShadowPage::kNoOrigin ? 1 : piece.count;
    for (u16 i = 0; i < rows; ++i) {
      origins.push_back(piece.origin + i);
    }
  });
  page.rearrange(origins);
  size_t slot = 0;
  for_each_piece(bytes_, [&](Piece piece, ByteView row) {
    if (piece.origin == ShadowPage::kNoOrigin) {
      page.set(slot++, row);
    } else {
      slot += piece.count;
    }
  });
  put(page.header(), 0, bytes_.sub(folded::kHeader, page::kHeaderSize));
  return true;
}

}  // namespace trnkit

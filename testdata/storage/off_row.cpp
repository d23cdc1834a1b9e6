// Large values as trees of fragments.
#include <algorithm>

#include "format/row.hpp"
#include "testdata/storage/heap.hpp"

namespace trnkit::testdata {
namespace {

constexpr size_t kMostFragmentData = 8040;
constexpr size_t kMostSmallRootData = 64;
constexpr size_t kRootRecordSize = 84;
constexpr size_t kLinksInRoot = 5;
constexpr size_t kLinksInInterior = 501;
constexpr Logging kFragmentLogging{.style = UpdateStyle::large_value};

struct TreeLink {
  u64 end;
  Rid child;
};

class TreeWriter {
 public:
  TreeWriter(Space& space, Xact& xact, Unit& unit)
      : heap_(space, unit), xact_(xact), stamp_(space.next_blob_stamp++) {
    result_.unit = &unit;
  }

  OffRowValue write(PointerForm form, ByteView value) {
    if (form == PointerForm::text_pointer && value.size() <= kMostSmallRootData) {
      Bytes body = bytes_of<u16>(value.size()) + Bytes(4, '\0') + Bytes(value.chars());
      result_.data.push_back(add_root(lob_fragment::Type::small_root, std::move(body)));
      return result_;
    }
    std::vector<TreeLink> links = add_data(value);
    u16 level = 0;
    for (; links.size() > kLinksInRoot; ++level) {
      links = add_interior_level(links, level);
    }
    Bytes narrow;
    for (const TreeLink& link : links) {
      narrow += bytes_of<u32>(link.end) + bytes_of(link.child);
    }
    if (form == PointerForm::text_pointer) {
      Bytes body = link_header(kLinksInRoot, links.size(), level) + Bytes(4, '\0') + narrow;
      result_.links.push_back(add_root(lob_fragment::Type::large_root, std::move(body)));
      return result_;
    }
    using namespace lob_pointer;
    result_.pointer.resize(kLinks);
    set(result_.pointer, kType, form == PointerForm::row_overflow ? kRowOverflow : kInlineRoot);
    set(result_.pointer, kLevel, level);
    set(result_.pointer, kUpdateCount, 1);
    set(result_.pointer, kStamp, stamp_);
    result_.pointer += narrow;
    return result_;
  }

 private:
  static Bytes link_header(u16 capacity, u16 count, u16 level) {
    return bytes_of(capacity) + bytes_of(count) + bytes_of(level);
  }

  u64 blob_id() const { return u64{stamp_} << lob_fragment::kStampShift; }

  Bytes fragment(lob_fragment::Type type, ByteView body) const {
    Bytes out(lob_fragment::kData, '\0');
    set(out, plain_row::kStatusA, static_cast<u8>(RecordKind::fragment) << plain_row::kKindShift);
    set(out, plain_row::kFixedEnd, out.size() + body.size());
    set(out, lob_fragment::kBlobId, blob_id());
    set(out, lob_fragment::kType, type);
    return out.append(body.chars());
  }

  Rid add_root(lob_fragment::Type type, Bytes body) {
    body.resize(kRootRecordSize - lob_fragment::kData);
    const Rid root = heap_.insert(xact_, fragment(type, body), {});
    result_.pointer = bytes_of(blob_id()) + bytes_of(root);
    return root;
  }

  // As the server does it: an empty fragment first, and then its bytes.
  std::vector<TreeLink> add_data(ByteView value) {
    std::vector<TreeLink> links;
    for (size_t at = 0; at < value.size(); at += kMostFragmentData) {
      const ByteView part = value.sub(at, std::min(kMostFragmentData, value.size() - at));
      const Bytes filled = fragment(lob_fragment::Type::data, part);
      const Rid rid =
          heap_.insert(xact_, fragment(lob_fragment::Type::data, {}), {}, filled.size());
      heap_.update(xact_, rid, filled, kFragmentLogging);
      links.push_back({at + part.size(), rid});
      result_.data.push_back(rid);
    }
    return links;
  }

  std::vector<TreeLink> add_interior_level(const std::vector<TreeLink>& children, u16 level) {
    std::vector<TreeLink> links;
    for (size_t first = 0; first < children.size(); first += kLinksInInterior) {
      const size_t count = std::min(kLinksInInterior, children.size() - first);
      Bytes body = link_header(kLinksInInterior, count, level);
      for (const TreeLink& link : std::span(children).subspan(first, count)) {
        body += bytes_of(link.end) + bytes_of(link.child);
      }
      const Rid rid = heap_.insert(xact_, fragment(lob_fragment::Type::interior, body), {});
      links.push_back({children[first + count - 1].end, rid});
      result_.links.push_back(rid);
    }
    return links;
  }

  Heap heap_;
  Xact& xact_;
  u32 stamp_;
  OffRowValue result_;
};

}  // namespace

OffRowValue store_off_row(Space& space, Xact& xact, Unit& unit, PointerForm form, ByteView value) {
  return TreeWriter(space, xact, unit).write(form, value);
}

void overwrite_off_row(Space& space, Xact& xact, OffRowValue& value, size_t offset, ByteView part) {
  const Heap heap(space, *value.unit);
  while (!part.empty()) {
    const Rid rid = value.data.at(offset / kMostFragmentData);
    Bytes fragment = heap.record_at(rid);
    const bool is_root = ByteView(fragment)[lob_fragment::kType] == lob_fragment::Type::small_root;
    const size_t within = offset % kMostFragmentData;
    const size_t length = std::min(part.size(), kMostFragmentData - within);
    put(writable(fragment), (is_root ? lob_fragment::kSmallData : lob_fragment::kData) + within,
        part.first(length));
    heap.update(xact, rid, fragment, kFragmentLogging);
    offset += length;
    part = part.from(length);
  }
  if (value.pointer.size() != lob_pointer::kTextPointerSize) {
    set(value.pointer, lob_pointer::kUpdateCount,
        ByteView(value.pointer)[lob_pointer::kUpdateCount] + 1);
  }
}

void free_off_row(Space& space, Xact& xact, const OffRowValue& value) {
  for (const std::vector<Rid>* fragments : {&value.data, &value.links}) {
    for (const Rid rid : *fragments) {
      Heap(space, *value.unit).remove(xact, rid, {});
    }
  }
}

}  // namespace trnkit::testdata

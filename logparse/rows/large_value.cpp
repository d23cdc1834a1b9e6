#include "logparse/rows/large_value.hpp"

#include <vector>

#include <absl/container/flat_hash_set.h>

#include "base/error.hpp"
#include "format/row.hpp"

namespace trnkit {
namespace {

// SQL Server's values end at 2 GB, which three levels of 500 links hold.
constexpr size_t kLongestValue = size_t{1} << 31;
constexpr int kDeepestTree = 16;

class LargeValueReader {
 public:
  LargeValueReader(const FragmentSource& fragments, Buffer& out, size_t enough)
      : fragments_(fragments), out_(out), start_(out.size()), enough_(enough) {}

  // False for the root of a NULL.
  bool read_node(Rid rid, int depth) {
    using enum lob_fragment::Type;
    ByteView node = fragments_(rid);
    if (record_kind(node) != RecordKind::fragment) {
      fail(rid, "is not a fragment");
    }
    node = node.first(node[plain_row::kFixedEnd]);
    switch (const lob_fragment::Type type = node[lob_fragment::kType]) {
      case data:
        // A root has too few links for repeats to blow a value up.
        if (depth > 1 && !seen_.insert(rid).second) {
          fail(rid, "is reached twice");
        }
        append(node.from(lob_fragment::kData));
        return true;
      case small_root:
        append(node.sub(lob_fragment::kSmallData, node[lob_fragment::kSmallLength]));
        return true;
      case null_root:
        return false;
      case interior:
      case large_root:
      case old_large_root: {
        if (depth > kDeepestTree || !seen_.insert(rid).second) {
          fail(rid, "is reached twice, or lies too deep");
        }
        const bool wide = type == interior;
        const size_t size = wide ? lob_fragment::kWideLinkSize : lob_fragment::kNarrowLinkSize;
        const ByteView links =
            node.sub(wide ? lob_fragment::kInteriorLinks : lob_fragment::kRootLinks,
                     size * node[lob_fragment::kLinkCount]);
        read_children(links, size, depth);
        return true;
      }
      default:
        fail(rid, fmt::format("has the unknown type {}", static_cast<int>(type)));
    }
  }

  void read_children(ByteView transient_links, size_t link_size, int depth) {
    const std::vector<u8> links(transient_links.begin(), transient_links.end());
    const size_t before = length();
    for (size_t at = 0; at < links.size() && length() < enough_; at += link_size) {
      const ByteView link = ByteView(links).sub(at, link_size);
      const Rid child = link.get<Rid>(link_size - Wire<Rid>::kSize);
      if (!read_node(child, depth + 1)) {
        fail(child, "is a NULL inside a value");
      }
      // Whether a deep node counts from its own start or the value's has not been seen.
      const size_t end = link.get<u32>(0);
      if (length() < enough_ && end != length() && end != length() - before) {
        fail(child, fmt::format("ends at byte {}, but its parent says {}", length() - before, end));
      }
    }
  }

 private:
  size_t length() const { return out_.size() - start_; }

  void append(ByteView bytes) {
    if (length() + bytes.size() > kLongestValue) {
      throw InputError("a large value is longer than 2 GB");
    }
    out_.append(bytes);
  }

  [[noreturn]] static void fail(Rid rid, std::string_view problem) {
    throw InputError("the part of a large value at page {}, slot {} {}", rid.page, rid.slot,
                     problem);
  }

  const FragmentSource& fragments_;
  Buffer& out_;
  size_t start_;
  size_t enough_;
  absl::flat_hash_set<Rid> seen_;
};

bool is_text_pointer(ByteView pointer) { return pointer.size() == lob_pointer::kTextPointerSize; }

}  // namespace

bool read_large_value(ByteView pointer, const FragmentSource& fragments, Buffer& out,
                      size_t enough) {
  LargeValueReader reader(fragments, out, enough);
  if (is_text_pointer(pointer)) {
    return reader.read_node(pointer[lob_pointer::kTextRoot], 0);
  }
  const u8 type = pointer[lob_pointer::kType];
  if ((type != lob_pointer::kInlineRoot && type != lob_pointer::kRowOverflow) ||
      pointer.size() % lob_fragment::kNarrowLinkSize != 0) {
    throw InputError("a row points to a value in the unknown form {}, of {} bytes", type,
                     pointer.size());
  }
  reader.read_children(pointer.from(lob_pointer::kLinks), lob_fragment::kNarrowLinkSize, 0);
  return true;
}

u64 blob_id_of_pointer(ByteView pointer) {
  return is_text_pointer(pointer) ? pointer[lob_pointer::kTextBlobId]
                                  : u64{pointer[lob_pointer::kStamp]} << lob_fragment::kStampShift;
}

u64 blob_id_of_fragment(ByteView fragment) { return fragment[lob_fragment::kBlobId]; }

}  // namespace trnkit

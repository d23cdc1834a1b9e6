#include "backupreader/backup_base.hpp"

#include <deque>

#include "backupreader/extent_index.hpp"
#include "format/allocation.hpp"

namespace trnkit {
namespace {

// Checks a page that a backup holds. Checking the whole backup for a page without a checksum is
// worth it for rows, but not for the few untouched system pages that any large database has.
void verify_backed_up_page(const Payload& payload, PageBytes& bytes) {
  constexpr u64 kQuicklySummed = u64{64} << 20;
  constexpr u32 kLastSystemObject = 99;
  const ByteView header(bytes);
  const bool holds_user_rows =
      header[page::kType] <= PageType::text_tree &&
      (header[page::kUnitTop] >= 256 || header[page::kUnitMiddle] > kLastSystemObject);
  if ((header[page::kFlags] & page::kHasChecksum) == 0 &&
      (holds_user_rows || payload.size() <= kQuicklySummed)) {
    payload.vouch();
  }
  try {
    page::verify_and_restore(bytes);
  } catch (InputError& error) {
    error.add_context(payload.file());
    throw;
  }
}

// One pass over the data files. Where it has an extent, it hides earlier passes' copies.
class Pass {
 public:
  enum class Outcome : u8 { found, extent_lacks_page, lacks_extent };

  Pass(const BackupSet& set, size_t number)
      : header_(set.header),
        is_first_(number == 0),
        stripes_(payloads_of(set, number)),
        by_headers_(stripes_, header_) {}

  Outcome read(PageId id, PageBytes& out) const {
    std::call_once(indexed_, [&] { index_by_bitmaps(); });
    if (by_bitmaps_) {
      const std::optional<u64> offset = by_bitmaps_->find(extent_of(id));
      if (!offset) {
        return Outcome::lacks_extent;
      }
      if (read_at(*stripes_[0], *offset, id, out)) {
        return Outcome::found;
      }
      if ((allocated_pages(extent_of(id)) & bit_of(id)) == 0) {
        return Outcome::extent_lacks_page;
      }
    }
    const std::optional<HeaderIndex::Claim> claim = find_by_headers(id);
    if (claim && read_at(*claim->stripe, claim->offset, id, out)) {
      return Outcome::found;
    }
    return claim || by_bitmaps_ ? Outcome::extent_lacks_page : Outcome::lacks_extent;
  }

 private:
  static std::vector<PayloadPtr> payloads_of(const BackupSet& set, size_t number) {
    std::vector<PayloadPtr> payloads;
    payloads.reserve(set.stripes.size());
    for (const StripePtr& stripe : set.stripes) {
      payloads.push_back(stripe->passes[number]);
    }
    return payloads;
  }

  static u8 bit_of(PageId id) { return 1U << id.page % kPagesPerExtent; }

  static bool read_at(const Payload& stripe, u64 extent_offset, PageId id, PageBytes& out) {
    stripe.read(extent_offset + id.page % kPagesPerExtent * kPageSize, out);
    if (!page::is_page(out, id)) {
      return false;
    }
    verify_backed_up_page(stripe, out);
    return true;
  }

  void index_by_bitmaps() const {
    try {
      if (is_first_ && stripes_.size() == 1) {
        by_bitmaps_ = BitmapIndex::build(*stripes_[0], header_);
      }
    } catch (InputError& error) {
      error.add_context("reading the allocation maps of " + stripes_[0]->file());
      throw;
    }
  }

  // Reads a PFS page or a map, without asking other such pages for advice.
  bool read_map(PageId id, PageBytes& out) const {
    if (by_bitmaps_) {
      const std::optional<u64> offset = by_bitmaps_->find(extent_of(id));
      return offset && read_at(*stripes_[0], *offset, id, out);
    }
    for (const auto find : {&HeaderIndex::search, &HeaderIndex::scan}) {
      for (const HeaderIndex::Claim& claim : (by_headers_.*find)(extent_of(id))) {
        if (read_at(*claim.stripe, claim.offset, id, out)) {
          return true;
        }
      }
      if (header_.is_differential() && id == allocation::pfs_page_of(id)) {
        break;  // it need not be here
      }
    }
    return false;
  }

  // A bit for each page of the extent that this pass's own PFS page calls allocated.
  u8 allocated_pages(PageId extent) const {
    PageBytes pfs;
    if (!read_map(allocation::pfs_page_of(extent), pfs)) {
      return 0;
    }
    const ByteView states =
        ByteView(pfs).from(ByteView(pfs)[page::slot_entry(0)] + allocation::kMapOffset +
                           extent.page % allocation::kPagesPerPfs);
    u8 pages = 0;
    for (u32 slot = 0; slot < kPagesPerExtent; ++slot) {
      pages |= (states[slot] & allocation::kAllocated) != 0 ? 1U << slot : 0;
    }
    return pages;
  }

  bool is_expected(PageId id) const {
    const bool differential = header_.is_differential();
    PageBytes map;
    if (!differential && (allocated_pages(extent_of(id)) & bit_of(id)) == 0) {
      return false;
    }
    return read_map(selection_map_of(id, differential), map) && is_selected(map, id, differential);
  }

  std::optional<HeaderIndex::Claim> find_by_headers(PageId id) const {
    const PageId extent = extent_of(id);
    std::vector<HeaderIndex::Claim> claims =
        is_first_ ? by_headers_.search(extent) : by_headers_.scan(extent);
    if (claims.empty() && is_first_ && is_expected(id)) {
      claims = by_headers_.scan(extent);
    }
    if (claims.size() > 1 || (claims.size() == 1 && claims[0].contested)) {
      // In the real extent, every allocated page names itself.
      const u8 allocated = allocated_pages(extent);
      std::erase_if(claims, [&](const auto& claim) { return (allocated & ~claim.pages) != 0; });
    }
    if (std::ranges::any_of(claims, [](const auto& claim) { return !claim.contested; })) {
      std::erase_if(claims, [](const auto& claim) { return claim.contested; });
    }
    return claims.empty() ? std::nullopt : std::optional(newest_claim(claims, id));
  }

  // A leftover that cannot be told from the page by its place is an older copy of it, or the same.
  static HeaderIndex::Claim newest_claim(const std::vector<HeaderIndex::Claim>& claims, PageId id) {
    if (claims.size() == 1) {
      return claims[0];
    }
    return std::ranges::max(claims, {}, [&](const HeaderIndex::Claim& claim) {
      std::array<u8, page::kHeaderSize> header{};
      claim.stripe->read(claim.offset + id.page % kPagesPerExtent * kPageSize, header);
      return std::pair(page::is_page(header, id), ByteView(header)[page::kLsn]);
    });
  }

  SetHeader header_;
  bool is_first_;
  std::vector<PayloadPtr> stripes_;
  HeaderIndex by_headers_;
  mutable std::once_flag indexed_;
  mutable std::optional<BitmapIndex> by_bitmaps_;
};

class BackupBase : public Base {
 public:
  BackupBase(const BackupSet& full, const BackupSet* differential) {
    add(full);
    if (differential != nullptr) {
      add(*differential);
    }
  }

  const Facts& facts() const override { return facts_; }

  bool read(PageId id, PageBytes& out) const override {
    if (id.file >= facts_.file_pages.size() || id.page >= facts_.file_pages[id.file]) {
      return false;
    }
    // A follower reads its base long after retention may have deleted it.
    std::call_once(opened_, [&] {
      for (const InputFilePtr& file : files_) {
        holds_.push_back(file->hold());
      }
    });
    for (const Pass& pass : passes_) {
      if (const Pass::Outcome outcome = pass.read(id, out);
          outcome != Pass::Outcome::lacks_extent) {
        return outcome == Pass::Outcome::found;
      }
    }
    return false;
  }

 private:
  void add(const BackupSet& set) {
    for (size_t number = 0; number < set.stripes.front()->passes.size(); ++number) {
      passes_.emplace_front(set, number);
    }
    for (const StripePtr& stripe : set.stripes) {
      files_.push_back(stripe->file);
    }
    facts_ = {set.file(), set.header.first, set.header.end, false, {}};
    for (const BackedUpFile& file : set.header.data_files) {
      facts_.file_pages.resize(file.id + 1);
      facts_.file_pages[file.id] = file.pages;
    }
  }

  Facts facts_;
  std::deque<Pass> passes_;  // newest first
  std::vector<InputFilePtr> files_;
  mutable std::once_flag opened_;
  mutable std::vector<std::shared_ptr<const void>> holds_;
};

}  // namespace

std::shared_ptr<const Base> open_backup_base(const BackupSet& full, const BackupSet* differential) {
  return std::make_shared<BackupBase>(full, differential);
}

}  // namespace trnkit

#include "backupreader/extent_index.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "format/allocation.hpp"

namespace trnkit {
namespace {

using Claim = HeaderIndex::Claim;

constexpr u64 kWindowExtents = 16;
constexpr u64 kWindowMargin = 4;  // extents on either side that help to judge a window's own
constexpr PageId kAfterAllPages{0xffff, 0};

ByteView bitmap_record_of(const PageBytes& map) {
  return ByteView(map).from(ByteView(map)[page::slot_entry(allocation::kBitmapSlot)]);
}

// Keeps the claims that lie on a longest rising chain of their file. They come by position.
std::vector<Claim> claims_in_order(const std::vector<Claim>& claims) {
  const auto precedes = [](const Claim& a, const Claim& b) {
    return a.extent.file == b.extent.file && a.offset < b.offset && a.extent < b.extent;
  };
  const size_t count = claims.size();
  std::vector<size_t> before(count);
  std::vector<size_t> after(count);
  absl::flat_hash_map<u16, size_t> longest;
  for (size_t i = 0; i < count; ++i) {
    const size_t mirror = count - 1 - i;
    for (size_t j = 0; j < i; ++j) {
      if (precedes(claims[j], claims[i])) {
        before[i] = std::max(before[i], before[j] + 1);
      }
      if (precedes(claims[mirror], claims[count - 1 - j])) {
        after[mirror] = std::max(after[mirror], after[count - 1 - j] + 1);
      }
    }
    size_t& of_file = longest[claims[i].extent.file];
    of_file = std::max(of_file, before[i]);
  }
  std::vector<Claim> kept;
  for (size_t i = 0; i < count; ++i) {
    if (before[i] + after[i] == longest[claims[i].extent.file]) {
      kept.push_back(claims[i]);
    }
  }
  for (size_t i = 1; i < kept.size(); ++i) {
    if (kept[i].offset == kept[i - 1].offset) {
      kept[i].contested = kept[i - 1].contested = true;
    }
  }
  return kept;
}

void append_claims_of(PageId extent, const std::vector<Claim>& sorted, std::vector<Claim>& found) {
  const auto equal = std::ranges::equal_range(sorted, extent, {}, &Claim::extent);
  found.append_range(equal);
}

}  // namespace

PageId selection_map_of(PageId id, bool differential) {
  const u32 interval = id.page / allocation::kPagesPerMap;
  return {id.file, differential ? allocation::differential_map_page(interval)
                                : allocation::gam_page(interval)};
}

bool is_selected(const PageBytes& map, PageId id, bool differential) {
  const u32 extent = id.page % allocation::kPagesPerMap / kPagesPerExtent;
  return allocation::extent_bit(bitmap_record_of(map), extent) == differential;
}

std::optional<BitmapIndex> BitmapIndex::build(const Payload& pass, const SetHeader& header) {
  BitmapIndex index;
  for (const BackedUpFile& file : header.data_files) {
    if (!index.add_file(pass, file, header.is_differential())) {
      return std::nullopt;
    }
  }
  return index.selected_ * kExtentSize <= pass.size() ? std::optional(index) : std::nullopt;
}

bool BitmapIndex::add_file(const Payload& pass, const BackedUpFile& file, bool differential) {
  constexpr u32 kExtentsPerStep = 32;  // a map is a whole number of these, but not of words
  const u64 selected_earlier = selected_;
  const u32 extents = round_up(file.pages, kPagesPerExtent) / kPagesPerExtent;
  files_.resize(file.id + 1);
  std::vector<Word>& words = files_[file.id];
  PageBytes map;
  for (u32 extent = 0; extent < extents; extent += kExtentsPerStep) {
    const u32 within = extent % allocation::kExtentsPerMap;
    if (within == 0) {
      const PageId id = selection_map_of({file.id, extent * kPagesPerExtent}, differential);
      const u64 offset = selected_ * kExtentSize + id.page % kPagesPerExtent * kPageSize;
      if (offset + kPageSize > pass.size()) {
        return false;
      }
      pass.read(offset, map);
      if (!page::is_page(map, id)) {
        return false;
      }
      page::verify_and_restore(map);
    }
    u32 bits = bitmap_record_of(map).get<u32>(allocation::kMapOffset + within / 8);
    bits = differential ? bits : ~bits;
    if (extents - extent < kExtentsPerStep) {
      bits &= (1U << (extents - extent)) - 1;
    }
    if (extent % 64 == 0) {
      words.push_back({0, selected_});
    }
    words.back().bits |= u64{bits} << extent % 64;
    selected_ += std::popcount(bits);
  }
  return (selected_ - selected_earlier) * kPagesPerExtent == file.pages_in_first_pass;
}

std::optional<u64> BitmapIndex::find(PageId extent) const {
  const u32 number = extent.page / kPagesPerExtent;
  if (extent.file >= files_.size() || number / 64 >= files_[extent.file].size()) {
    return std::nullopt;
  }
  const Word word = files_[extent.file][number / 64];
  const u64 bit = u64{1} << number % 64;
  if ((word.bits & bit) == 0) {
    return std::nullopt;
  }
  return (word.selected_before + std::popcount(word.bits & (bit - 1))) * kExtentSize;
}

HeaderIndex::HeaderIndex(const std::vector<PayloadPtr>& stripes, const SetHeader& header)
    : files_(header.data_files) {
  for (const PayloadPtr& payload : stripes) {
    const u64 windows = round_up(payload->size() / kExtentSize, kWindowExtents) / kWindowExtents;
    stripes_.push_back({payload, std::vector<std::optional<Window>>(windows)});
  }
}

std::vector<Claim> HeaderIndex::claims_at(const Payload& stripe, u64 position) const {
  std::vector<Claim> claims;
  for (u32 slot = 0; slot < kPagesPerExtent; ++slot) {
    std::array<u8, page::kHeaderSize> bytes{};
    stripe.read(position * kExtentSize + slot * kPageSize, bytes);
    const ByteView header(bytes);
    const PageId id = header[page::kId];
    const auto file = std::ranges::lower_bound(files_, id.file, {}, &BackedUpFile::id);
    const bool fits = header[page::kHeaderVersion] == page::kCurrentHeaderVersion &&
                      id.page % kPagesPerExtent == slot && file != files_.end() &&
                      file->id == id.file && id.page < file->pages;
    if (!fits) {
      continue;
    }
    auto claim = std::ranges::find(claims, extent_of(id), &Claim::extent);
    if (claim == claims.end()) {
      claim = claims.insert(claim, {extent_of(id), &stripe, position * kExtentSize});
    }
    claim->pages |= 1U << slot;
  }
  return claims;
}

const HeaderIndex::Window& HeaderIndex::window(StripeWindows& stripe, size_t number) const {
  std::optional<Window>& window = stripe.windows[number];
  if (window) {
    return *window;
  }
  const Payload& payload = *stripe.payload;
  const u64 first = number * kWindowExtents;
  const u64 end = std::min(first + kWindowExtents + kWindowMargin, payload.size() / kExtentSize);
  std::vector<Claim> claims;
  for (u64 position = first - std::min(first, kWindowMargin); position < end; ++position) {
    // Two windows look at each extent near an edge. The first leaves its findings for the second.
    auto left = margins_.extract(std::pair(&payload, position));
    const std::vector<Claim> here = left ? std::move(left.mapped()) : claims_at(payload, position);
    if (!left && (position + kWindowMargin) % kWindowExtents < 2 * kWindowMargin) {
      margins_.emplace(std::pair(&payload, position), here);
    }
    claims.append_range(here);
  }
  window = claims_in_order(claims);
  std::erase_if(*window, [&](const Claim& claim) {
    return claim.offset / kExtentSize / kWindowExtents != number;
  });
  std::ranges::stable_sort(*window, {}, &Claim::extent);
  window->shrink_to_fit();
  return *window;
}

void HeaderIndex::search_stripe(StripeWindows& stripe, PageId extent,
                                std::vector<Claim>& found) const {
  constexpr size_t kMostBlankWindows = 64;
  const size_t count = stripe.windows.size();
  // A window that makes no claims takes the middle of the next that does.
  const auto next_with_claims = [&](size_t number) {
    const size_t end = std::min(count, number + kMostBlankWindows);
    while (number < end && window(stripe, number).empty()) {
      ++number;
    }
    return number < end ? number : count;
  };
  const auto middle = [&](size_t number) {
    number = next_with_claims(number);
    return number == count ? kAfterAllPages
                           : window(stripe, number)[window(stripe, number).size() / 2].extent;
  };
  size_t low = 0;
  for (size_t high = count; low < high;) {
    const size_t probe = low + (high - low) / 2;
    if (middle(probe) < extent) {
      low = probe + 1;
    } else {
      high = probe;
    }
  }
  for (const size_t number : {low - 1, next_with_claims(low)}) {
    if (number < count) {
      append_claims_of(extent, window(stripe, number), found);
    }
  }
}

std::vector<Claim> HeaderIndex::search(PageId extent) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Claim> found;
  for (StripeWindows& stripe : stripes_) {
    search_stripe(stripe, extent, found);
  }
  return found;
}

std::vector<Claim> HeaderIndex::scan(PageId extent) const {
  const std::scoped_lock lock(mutex_);
  if (!all_) {
    std::vector<Claim> all;
    for (StripeWindows& stripe : stripes_) {
      for (size_t number = 0; number < stripe.windows.size(); ++number) {
        const Window& claims = window(stripe, number);
        all.append_range(claims);
      }
    }
    std::ranges::stable_sort(all, {}, &Claim::extent);
    all_ = std::move(all);
  }
  std::vector<Claim> found;
  append_claims_of(extent, *all_, found);
  return found;
}

}  // namespace trnkit

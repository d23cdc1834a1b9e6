#include "backupreader/payload.hpp"

#include <algorithm>

#include "backupreader/input_file.hpp"
#include "format/checksum.hpp"

namespace trnkit {

void Payload::add_piece(std::shared_ptr<const ByteSource> bytes, u64 size) {
  size_ += size;
  pieces_.push_back({std::move(bytes), size_});
}

void Payload::add_sum(u32 sum) {
  sum_ ^= sum;
  summed_size_ = size_;
}

void Payload::read(u64 offset, MutableBytes out) const {
  if (offset > size_ || out.size() > size_ - offset) {
    throw InputError("{} is damaged: it holds less data than its headers say", file_);
  }
  auto piece = std::ranges::upper_bound(pieces_, offset, {}, &Piece::end);
  for (; !out.empty(); ++piece) {
    const u64 start = piece == pieces_.begin() ? 0 : piece[-1].end;
    const size_t length = std::min<u64>(out.size(), piece->end - offset);
    piece->bytes->read(offset - start, out.first(length));
    out = out.subspan(length);
    offset += length;
  }
}

void Payload::vouch() const {
  if (compressed_ || summed_size_ == 0) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (!actual_sum_) {
    actual_sum_ = share_of_sum(0, size_);
  }
  check_sum(*actual_sum_);
}

u32 Payload::share_of_sum(u64 offset, u64 length) const {
  std::vector<u8> buffer(kTransferUnit);
  u32 sum = 0;
  for (const u64 end = offset + length; offset < end; offset += kTransferUnit) {
    const MutableBytes unit = MutableBytes(buffer).first(std::min(kTransferUnit, end - offset));
    read(offset, unit);
    if (offset < summed_size_) {
      const auto sectors_after = (summed_size_ - offset - unit.size()) / kSectorSize;
      sum ^= std::rotl(sector_checksum(unit), static_cast<int>(sectors_after % 32));
    }
  }
  return sum;
}

void Payload::check_sum(u32 sum) const {
  if (sum != sum_) {
    throw InputError("{} is damaged: its data does not match the backup's checksum", file_);
  }
}

}  // namespace trnkit

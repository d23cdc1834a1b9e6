// A striped backup deals its log out in transfer units, in no promised order. Each unit but the
// last holds the start of a block, though, and that block's number tells the unit's place.
#include "backupreader/copied_log.hpp"

#include <atomic>

#include "format/log_block.hpp"

namespace trnkit {
namespace {

// `bytes` start on a sector boundary.
void vouch_for_unsummed_blocks(const Payload& payload, ByteView bytes, u8 parity) {
  for (size_t at = 0; at + kSectorSize <= bytes.size();) {
    const ByteView sector = bytes.sub(at, kSectorSize);
    if (!log_block::starts_block(sector[0], parity)) {
      at += kSectorSize;
    } else if ((sector[log_block::kFlags] & log_block::kHasChecksum) == 0) {
      payload.vouch();
      return;
    } else {
      at += std::max(kSectorSize, sector[log_block::kSize] / kSectorSize * kSectorSize);
    }
  }
}

class WholeLog : public ByteSource {
 public:
  explicit WholeLog(CopiedVlf vlf) : vlf_(std::move(vlf)) {}

  void read(u64 offset, MutableBytes out) const override {
    vlf_.payload->read(offset, out);
    if (offset % kSectorSize == 0) {
      vouch_for_unsummed_blocks(*vlf_.payload, out, vlf_.parity);
    }
  }

 private:
  CopiedVlf vlf_;
};

class StripedLog : public ByteSource {
 public:
  StripedLog(CopiedVlf vlf, std::vector<PayloadPtr> shares)
      : vlf_(std::move(vlf)),
        shares_(std::move(shares)),
        units_(round_up(vlf_.size, kTransferUnit) / kTransferUnit) {}

  void read(u64 offset, MutableBytes out) const override {
    thread_local std::vector<u8> scratch(kTransferUnit);
    while (!out.empty()) {
      const size_t within = offset % kTransferUnit;
      const size_t length = std::min(out.size(), kTransferUnit - within);
      if (length == kTransferUnit) {
        read_unit(offset / kTransferUnit, out.first(length));
      } else {
        read_unit(offset / kTransferUnit, scratch);
        put(out, 0, ByteView(scratch).sub(within, length));
      }
      out = out.subspan(length);
      offset += length;
    }
  }

 private:
  struct Origin {
    const Payload* share = nullptr;
    u64 offset = 0;
  };

  // Trying the stripes in turn first saves reading everything twice where that is the order.
  void read_unit(u64 unit, MutableBytes out) const {
    Origin origin{shares_[unit % shares_.size()].get(), unit / shares_.size() * kTransferUnit};
    bool found = !mapped_ && origin.offset + kTransferUnit <= origin.share->size();
    if (found) {
      origin.share->read(origin.offset, out);
      found = place_of(out) == unit;
    }
    if (!found) {
      origin = look_up(unit);
      origin.share->read(origin.offset, out);
    }
    vouch_for_unsummed_blocks(*origin.share, out, vlf_.parity);
  }

  // Nothing for padding, and for a unit that is too damaged to tell.
  std::optional<u64> place_of(ByteView unit) const {
    for (size_t at = 0; at < unit.size(); at += kSectorSize) {
      if (log_block::starts_block(unit[at], vlf_.parity)) {
        const Lsn lsn = unit.from(at)[log_block::kFirstLsn];
        const u64 start = (u64{lsn.block} - vlf_.first_block) * kSectorSize - at;
        const bool fits = lsn.vlf == vlf_.sequence && start % kTransferUnit == 0;
        return fits && start < vlf_.size ? std::optional(start / kTransferUnit) : std::nullopt;
      }
    }
    return (unit[0] & vlf_.parity) != 0 ? std::optional(units_ - 1) : std::nullopt;
  }

  Origin look_up(u64 unit) const {
    const std::scoped_lock lock(mutex_);
    if (!mapped_) {
      map_units();
      mapped_ = true;
    }
    if (unit >= origins_.size() || origins_[unit].share == nullptr) {
      throw InputError(
          "{} or one of its other stripes is damaged: none holds VLF {:08x} at block "
          "{:08x}",
          shares_[0]->file(), vlf_.sequence,
          vlf_.first_block + unit * (kTransferUnit / kSectorSize));
    }
    return origins_[unit];
  }

  void map_units() const {
    origins_.assign(units_, {});
    std::vector<u8> bytes(kTransferUnit);
    for (const PayloadPtr& share : shares_) {
      for (u64 offset = 0; offset + kTransferUnit <= share->size(); offset += kTransferUnit) {
        share->read(offset, bytes);
        const std::optional<u64> unit = place_of(bytes);
        if (unit && origins_[*unit].share != nullptr) {
          throw InputError(
              "{} or one of its other stripes is damaged: a part of VLF {:08x} is "
              "there twice",
              share->file(), vlf_.sequence);
        }
        if (unit) {
          origins_[*unit] = {share.get(), offset};
        }
      }
    }
  }

  CopiedVlf vlf_;
  std::vector<PayloadPtr> shares_;
  u64 units_;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> mapped_ = false;
  mutable std::vector<Origin> origins_;
};

}  // namespace

std::shared_ptr<const ByteSource> open_copied_log(const std::vector<const CopiedVlf*>& shares) {
  CopiedVlf vlf = *shares.front();
  std::vector<PayloadPtr> payloads;
  u64 held = 0;
  for (const CopiedVlf* share : shares) {
    if (share->sequence != vlf.sequence || share->first_block != vlf.first_block ||
        share->size != vlf.size) {
      throw InputError("its stripes disagree about the log that they hold");
    }
    if (share->payload->size() > 0) {
      held += payloads.emplace_back(share->payload)->size();
    }
  }
  if (held < vlf.size) {
    throw InputError("it holds less log than its headers say");
  }
  if (payloads.size() > 1) {
    return std::make_shared<StripedLog>(std::move(vlf), std::move(payloads));
  }
  vlf.payload = payloads.front();
  return std::make_shared<WholeLog>(std::move(vlf));
}

}  // namespace trnkit

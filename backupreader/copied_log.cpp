// A striped backup deals its log out in transfer units, in no promised order. Each unit but the
// last holds the start of a block, though, and that block's number tells the unit's place.
#include "backupreader/copied_log.hpp"

#include <algorithm>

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

// Finds the units by merging the stripes, as far as reads have gone.
class StripedLog : public ByteSource {
 public:
  StripedLog(CopiedVlf vlf, const std::vector<PayloadPtr>& shares) : vlf_(std::move(vlf)) {
    for (const PayloadPtr& share : shares) {
      cursors_.push_back({share});
    }
  }

  void read(u64 offset, MutableBytes out) const override {
    while (!out.empty()) {
      const size_t within = offset % kTransferUnit;
      const MutableBytes part = out.first(std::min(out.size(), kTransferUnit - within));
      const bool is_last =
          within + part.size() == kTransferUnit || offset + part.size() >= vlf_.size;
      const Unit unit = find(offset / kTransferUnit, is_last);
      if (unit.bytes) {
        put(part, 0, ByteView(*unit.bytes).sub(within, part.size()));
      } else {
        unit.share->read(unit.offset + within, part);
      }
      if (within % kSectorSize == 0) {
        vouch_for_unsummed_blocks(*unit.share, part, vlf_.parity);
      }
      out = out.subspan(part.size());
      offset += part.size();
    }
  }

 private:
  struct Unit {
    const Payload* share = nullptr;
    u64 offset = 0;
    std::shared_ptr<const std::string> bytes;  // kept from finding it until its end is read
  };
  struct Cursor {
    PayloadPtr share;
    u64 offset = 0;
    u64 least_next_place = 0;

    bool is_done() const { return offset >= share->size(); }
  };

  Unit find(u64 place, bool is_last_read) const {
    const std::scoped_lock lock(mutex_);
    units_.resize(round_up(vlf_.size, kTransferUnit) / kTransferUnit);
    while (units_.at(place).share == nullptr) {
      Cursor& cursor = *std::ranges::min_element(cursors_, {}, [](const Cursor& one) {
        return std::pair(one.is_done(), one.least_next_place);
      });
      if (cursor.is_done() && failure_) {
        throw InputError(*failure_);
      }
      if (cursor.is_done()) {
        throw InputError(
            "{} or one of its other stripes is damaged: none holds the log at "
            "{:08x}:{:08x}",
            cursor.share->file(), vlf_.sequence,
            vlf_.first_block + place * (kTransferUnit / kSectorSize));
      }
      try {
        advance(cursor, place);
      } catch (const InputError& error) {
        failure_ = failure_.value_or(error);
      }
    }
    Unit unit = units_[place];
    if (is_last_read) {
      units_[place].bytes.reset();
    }
    return unit;
  }

  void advance(Cursor& cursor, u64 wanted) const {
    constexpr u64 kUnitsKeptAhead = 16;
    const u64 offset = std::exchange(cursor.offset, cursor.offset + kTransferUnit);
    auto bytes = std::make_shared<std::string>(kTransferUnit, '\0');
    const size_t length = read_start(*cursor.share, offset, writable(*bytes));
    const std::optional<u64> place = place_of(ByteView(*bytes).first(length));
    if (place && units_[*place].share != nullptr) {
      throw InputError(
          "{} or one of its other stripes is damaged: a part of VLF {:08x} is there "
          "twice",
          cursor.share->file(), vlf_.sequence);
    }
    if (place) {
      const bool is_near = *place >= wanted && *place < wanted + kUnitsKeptAhead;
      units_[*place] = {cursor.share.get(), offset,
                        is_near && length == kTransferUnit ? bytes : nullptr};
      cursor.least_next_place = *place + 1;
    }
  }

  // As many sectors as a stripe that may be cut short has there. It must have one.
  static size_t read_start(const Payload& share, u64 offset, MutableBytes out) {
    try {
      share.read(offset, out);
      return out.size();
    } catch (const InputError&) {
      share.read(offset, out.first(kSectorSize));
    }
    size_t length = kSectorSize;
    try {
      for (; length < out.size(); length += kSectorSize) {
        share.read(offset + length, out.subspan(length, kSectorSize));
      }
    } catch (const InputError&) {  // whoever needs the rest meets this again
    }
    return length;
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
    const bool is_last = unit.size() == kTransferUnit && (unit[0] & vlf_.parity) != 0;
    return is_last ? std::optional(units_.size() - 1) : std::nullopt;
  }

  CopiedVlf vlf_;
  mutable std::mutex mutex_;
  mutable std::vector<Cursor> cursors_;
  mutable std::vector<Unit> units_;            // by place
  mutable std::optional<InputError> failure_;  // the first, which matters only if a unit is missing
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
    return std::make_shared<StripedLog>(std::move(vlf), payloads);
  }
  vlf.payload = payloads.front();
  return std::make_shared<WholeLog>(std::move(vlf));
}

std::shared_ptr<const ByteSource> open_remaining_log(const std::vector<const CopiedVlf*>& shares,
                                                     bool is_striped) {
  if (!is_striped) {
    return std::make_shared<WholeLog>(*shares.front());
  }
  std::vector<PayloadPtr> payloads;
  payloads.reserve(shares.size());
  for (const CopiedVlf* share : shares) {
    payloads.push_back(share->payload);
  }
  return std::make_shared<StripedLog>(*shares.front(), payloads);
}

}  // namespace trnkit

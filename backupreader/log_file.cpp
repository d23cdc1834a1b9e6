#include "backupreader/log_file.hpp"

#include <algorithm>

#include "backupreader/vlf_layout.hpp"
#include "format/log_block.hpp"

namespace trnkit {
namespace {

constexpr size_t kVlfScanStep = size_t{1} << 20;

// How far past the last block to look for another, which would show that the "end" is damage.
constexpr u64 kLongestDamage = u64{32} << 20;

struct Vlf {
  u64 offset;
  u64 size;
  u32 sequence;
  u8 parity;
};

std::vector<Vlf> used_vlfs(const InputFile& file) {
  std::vector<Vlf> vlfs;
  for (u64 offset = kPageSize; offset < file.size();) {
    std::array<u8, vlf_header::kCreated.end()> bytes{};
    file.read(offset, bytes);
    const ByteView header(bytes);
    const Vlf vlf{offset, header[vlf_header::kSize], header[vlf_header::kSequence],
                  header[vlf_header::kParity]};
    if (header[vlf_header::kSignature] != vlf_header::kSignatureValue ||
        header[vlf_header::kOffset] != offset || vlf.size <= vlf_header::kAreaSize ||
        vlf.size % kSectorSize != 0 || vlf.size / kSectorSize > ~u32{0} ||
        (vlf.sequence == 0) != (vlf.parity == 0) ||
        (vlf.parity != 0 && vlf.parity != 0x40 && vlf.parity != 0x80)) {
      throw InputError("{} is damaged at offset {}: a VLF header is not intact", file.path(),
                       offset);
    }
    if (vlf.size > file.size() - offset) {
      throw EndsEarly("{} is cut short: it ends inside a VLF", file.path());
    }
    if (vlf.sequence != 0) {
      vlfs.push_back(vlf);
    }
    offset += vlf.size;
  }
  std::ranges::sort(vlfs, {}, &Vlf::sequence);
  return vlfs;
}

bool names_block(ByteView bytes, const Vlf& vlf, u64 at) {
  return (bytes[0] & log_block::kFirstSector) != 0 &&
         bytes[log_block::kFirstLsn].vlf == vlf.sequence &&
         bytes[log_block::kFirstLsn].block == at / kSectorSize;
}

// Whether every sector of the block at `at` reached the disk. Its checksum is the reader's
// business: a block that was written whole and is wrong is damage, not the end of the log.
bool is_written_block(ByteView bytes, const Vlf& vlf, u64 at) {
  const size_t size = names_block(bytes, vlf, at) ? bytes[log_block::kSize] : 0;
  if (size == 0 || size % kSectorSize != 0 || size > bytes.size()) {
    return false;
  }
  constexpr u8 kParityBits = 0xc0;
  for (size_t sector = 0; sector < size; sector += kSectorSize) {
    if ((bytes[sector] & kParityBits) != vlf.parity) {
      return false;
    }
  }
  return true;
}

// Calls visit(offset, size) for each written block, until that returns false or `patience` bytes
// have gone by without one.
template <class Visit>
void scan_vlf(const InputFile& file, const Vlf& vlf, u64 patience, Visit visit) {
  u64 at = vlf_header::kAreaSize;
  for (u64 last_seen = at; at < vlf.size && at - last_seen < patience;) {
    const u64 start = at;
    const std::string bytes = file.read_some(
        vlf.offset + start, std::min(vlf.size - start, kVlfScanStep + log_block::kMostSize));
    while (at < vlf.size && at < start + kVlfScanStep) {
      const ByteView rest = ByteView(bytes).from(at - start);
      if (!is_written_block(rest, vlf, at)) {
        at += kSectorSize;
        continue;
      }
      if (!visit(at, rest[log_block::kSize])) {
        return;
      }
      last_seen = at += rest[log_block::kSize];
    }
  }
}

// A restore fills its first VLF only from the backup's first block on.
u64 start_of_log(const InputFile& file, const Vlf& vlf) {
  u64 start = vlf_header::kAreaSize;
  const std::string first = file.read_some(vlf.offset + start, kSectorSize);
  if (first.find_first_not_of(first[0]) == std::string::npos) {
    scan_vlf(file, vlf, vlf.size, [&](u64 at, u64 /*size*/) {
      start = at;
      return false;
    });
  }
  return start;
}

u64 end_of_log(const InputFile& file, const Vlf& vlf, u64 start) {
  u64 end = start;
  scan_vlf(file, vlf, start + kLongestDamage, [&](u64 at, u64 size) {
    end = at + size;
    return true;
  });
  return end;
}

// As many bytes as the block of an LSN can have, and its VLF's parity. None if the log lacks it.
std::pair<std::vector<u8>, u8> bytes_from_block(const std::vector<LogSegment>& log, Lsn lsn) {
  const auto segment = std::ranges::upper_bound(log, lsn, {}, &LogSegment::end);
  if (segment == log.end() || lsn < segment->first || lsn.vlf != segment->vlf) {
    return {};
  }
  const u64 offset = u64{lsn.block - segment->first_block} * kSectorSize;
  if (offset >= segment->size) {
    return {};
  }
  std::vector<u8> bytes(std::min<u64>(segment->size - offset, log_block::kMostSize));
  segment->bytes->read(offset, bytes);
  return {std::move(bytes), segment->parity};
}

}  // namespace

std::vector<LogSegment> read_vlfs(const InputFilePtr& file) {
  const std::vector<Vlf> vlfs = used_vlfs(*file);
  std::vector<LogSegment> log;
  for (size_t i = 0; i < vlfs.size(); ++i) {
    const Vlf& vlf = vlfs[i];
    if (i > 0 && vlf.sequence == vlfs[i - 1].sequence) {
      throw InputError("{} is damaged: two VLFs have the number {:08x}", file->path(),
                       vlf.sequence);
    }
    const bool continues = i > 0 && vlf.sequence == vlfs[i - 1].sequence + 1;
    const u64 start = continues ? vlf_header::kAreaSize : start_of_log(*file, vlf);
    const u64 end = i + 1 < vlfs.size() ? vlf.size : end_of_log(*file, vlf, start);
    const auto first_block = static_cast<u32>(start / kSectorSize);
    const Lsn end_lsn = end == vlf.size ? Lsn{vlf.sequence + 1, log_block::kFirstInVlf, 1}
                                        : Lsn{vlf.sequence, static_cast<u32>(end / kSectorSize), 1};
    if (start < end) {
      log.push_back({file->path(),
                     file_stretch(file, vlf.offset + start),
                     end - start,
                     vlf.sequence,
                     first_block,
                     vlf.parity,
                     {vlf.sequence, first_block, 1},
                     end_lsn,
                     {},
                     {file->path()}});
    }
  }
  return log;
}

bool is_damaged_at(const std::vector<LogSegment>& log, Lsn lsn) {
  const auto [bytes, parity] = bytes_from_block(log, lsn);
  const ByteView block(bytes);
  return !block.empty() && block[log_block::kFirstLsn] == Lsn{lsn.vlf, lsn.block, 1} &&
         log_block::find_fault(block, lsn.vlf, lsn.block, parity) != nullptr;
}

bool holds_checkpoint(const std::vector<LogSegment>& log, Lsn lsn) {
  auto [bytes, parity] = bytes_from_block(log, lsn);
  const ByteView block(bytes);
  if (log_block::find_fault(block, lsn.vlf, lsn.block, parity) != nullptr || lsn.slot == 0 ||
      lsn.slot > block[log_block::kRecordCount]) {
    return false;
  }
  log_block::remove_stamps(MutableBytes(bytes).first(block[log_block::kSize]));
  const size_t record = block.get<u16>(block[log_block::kUsedLength] - 2 * lsn.slot);
  return block[record + log_block::kOperationInRecord] == log_block::kBeginCheckpoint;
}

}  // namespace trnkit

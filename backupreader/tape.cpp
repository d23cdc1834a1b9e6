#include "backupreader/tape.hpp"

#include <algorithm>
#include <map>

#include "backupreader/chunks.hpp"
#include "backupreader/mtf_layout.hpp"
#include "backupreader/wrapper_layout.hpp"
#include "format/checksum.hpp"

namespace trnkit {
namespace {

[[noreturn]] void throw_no_filemark(const InputFile& file, u64 offset) {
  throw InputError("{} is damaged at offset {}: a filemark is missing", file.path(), offset);
}

void require_bytes(const InputFile& file, u64 offset, u64 length) {
  if (offset > file.size() || length > file.size() - offset) {
    throw EndsEarly("{} is cut short: it ends after {} bytes", file.path(), file.size());
  }
}

class PlainTape : public Tape {
 public:
  explicit PlainTape(InputFilePtr file) : file_(std::move(file)) {}

  Compression compression() const override { return Compression::none; }
  u64 file_offset() const override { return offset_; }

  void read(MutableBytes out) override {
    // Only a few headers stand between one VLF's bytes and the next's.
    constexpr size_t kLongSkip = size_t{256} << 10;
    const u64 start = offset_;
    const size_t ahead = start - buffer_offset_ > kLongSkip ? 2048 : 16384;
    skip(out.size());
    if (offset_ > buffer_offset_ + buffer_.size()) {
      buffer_ = file_->read_some(start, std::max(ahead, out.size()));
      buffer_offset_ = start;
    }
    put(out, 0, ByteView(buffer_).sub(start - buffer_offset_, out.size()));
  }

  void skip(u64 length) override {
    require_bytes(*file_, offset_, length);
    offset_ += length;
  }

  std::shared_ptr<const ByteSource> peek(u64 /*length*/) override {
    return file_stretch(file_, offset_);
  }

  void pass_filemark(size_t device_block) override {
    skip(device_block);
    if (!has_filemark_at(*file_, offset_ - device_block)) {
      throw_no_filemark(*file_, offset_ - device_block);
    }
  }

 private:
  InputFilePtr file_;
  u64 offset_ = 0;
  std::string buffer_;
  u64 buffer_offset_ = 0;
};

// The offsets of the filemarks, as far as the lists in them can be followed from the file's end.
std::vector<u64> listed_filemarks(const InputFile& file) {
  std::vector<u64> found;
  std::optional<u64> at = closing_filemark(file);
  while (at && has_filemark_at(file, *at)) {
    const std::string bytes = file.read_some(*at, kSectorSize);
    const ByteView mark(bytes);
    const u64 lister = *at;
    for (size_t i = 0; mtf::filemark::entry(i).end() <= mark.size() &&
                       i < mark[mtf::filemark::kCount] && mark[mtf::filemark::entry(i)] < *at;
         ++i) {
      at = found.emplace_back(mark[mtf::filemark::entry(i)]);
    }
    if (at == lister) {
      break;
    }
  }
  return found;
}

// The entries of the seek index before a filemark; none if it has no sound one.
std::string seek_entries_before(const InputFile& file, u64 filemark) {
  namespace index = wrapper::seek_index;
  constexpr u32 kMostEntries = 1 << 20;
  const std::string bytes =
      file.read_some(filemark - index::kDescriptorSize, index::kDescriptorSize);
  const ByteView footer(bytes);
  if (footer.size() < index::kDescriptorSize ||
      footer[index::kSignature] != index::kSignatureValue || footer[index::kCount] > kMostEntries) {
    return {};
  }
  const std::string entries =
      file.read_some(filemark - footer[index::kDistance] + index::kDescriptorSize,
                     footer[index::kCount] * index::kEntrySize);
  return wrapper::checksum(entries) == footer[index::kChecksum] ? entries : std::string();
}

class CompressedTape : public Tape {
 public:
  explicit CompressedTape(const InputFilePtr& file)
      : chunks_(file), chunk_{chunks_.first_chunk(), 0, 0} {}

  Compression compression() const override {
    return chunks_.is_zstd() ? Compression::zstd : Compression::xpress;
  }
  u64 file_offset() const override { return chunk_.offset; }

  void read(MutableBytes out) override {
    while (!out.empty()) {
      enter_chunk();
      if (decoded_.empty()) {
        decoded_.resize(chunk_.decoded);
        chunks_.decode(chunk_, writable(decoded_));
      }
      const size_t length = std::min<size_t>(out.size(), chunk_.decoded - within_);
      put(out, 0, ByteView(decoded_).sub(within_, length));
      out = out.subspan(length);
      skip(length);
    }
  }

  void skip(u64 length) override {
    while (length > 0) {
      enter_chunk();
      const size_t step = std::min<u64>(length, chunk_.decoded - within_);
      within_ += step;
      position_ += step;
      length -= step;
    }
  }

  std::shared_ptr<const ByteSource> peek(u64 length) override {
    enter_chunk();
    return chunks_.stretch(chunk_.offset, within_, length);
  }

  void skip_bulk(u64 length) override {
    constexpr u64 kWorthSeeking = 16 * kTransferUnit;
    if (const auto next = length >= kWorthSeeking ? seek(position_ + length) : std::nullopt) {
      restart_at(*next);
      position_ += length;
    } else {
      skip(length);
    }
  }

  void pass_filemark(size_t device_block) override {
    constexpr u64 kLongestSeekIndex = u64{16} << 20;
    const InputFile& file = chunks_.file();
    for (u64 at = round_up(chunk_.end(), device_block); at < chunk_.end() + kLongestSeekIndex;
         at += device_block) {
      require_bytes(file, at, device_block);
      if (has_filemark_at(file, at)) {
        restart_at(at + device_block);
        position_ = 0;
        index_.reset();
        return;
      }
    }
    throw_no_filemark(file, chunk_.end());
  }

 private:
  void restart_at(u64 offset) {
    chunk_ = {offset, 0, 0};
    within_ = 0;
  }

  void enter_chunk() {
    if (within_ == chunk_.decoded) {
      chunk_ = chunks_.place_at(chunk_.end());
      within_ = 0;
      decoded_.clear();
    }
  }

  // The chunk that starts at a decoded position of this set, if the seek index names it.
  std::optional<u64> seek(u64 position) {
    if (!index_) {
      load_index();
    }
    const auto found = index_->find(position);
    if (found == index_->end() || found->second <= chunk_.offset) {
      return std::nullopt;
    }
    return found->second;
  }

  void load_index() {
    namespace index = wrapper::seek_index;
    if (!filemarks_) {
      filemarks_ = listed_filemarks(chunks_.file());
    }
    index_.emplace();
    // The list runs backwards. Only a filemark before this set proves that none was left out.
    const auto before = std::ranges::lower_bound(*filemarks_, chunk_.offset, std::greater());
    if (before == filemarks_->begin() || before == filemarks_->end()) {
      return;
    }
    const std::string entries = seek_entries_before(chunks_.file(), before[-1]);
    for (size_t at = 0; at + index::kEntrySize <= entries.size(); at += index::kEntrySize) {
      const ByteView entry = ByteView(entries).from(at);
      index_->emplace(entry[index::kDecodedOffset], entry[index::kFileOffset]);
    }
  }

  ChunkFile chunks_;
  ChunkPlace chunk_;
  size_t within_ = 0;
  std::string decoded_;  // empty until this chunk is read
  u64 position_ = 0;     // in decoded bytes since the last filemark
  std::optional<std::vector<u64>> filemarks_;
  std::optional<std::map<u64, u64>> index_;
};

}  // namespace

bool starts_backup(ByteView start) {
  // A text can start with "TAPE" too, but has no zeros.
  const std::string_view header = start.chars().substr(0, mtf::block::kHeaderSize);
  return header.starts_with(wrapper::kSignature) ||
         (header.starts_with("TAPE") && (header.size() < 8 || header.contains('\0')));
}

std::unique_ptr<Tape> open_tape(const InputFilePtr& file) {
  if (file->read_some(0, wrapper::kSignature.size()) == wrapper::kSignature) {
    return std::make_unique<CompressedTape>(file);
  }
  return std::make_unique<PlainTape>(file);
}

bool has_filemark_at(const InputFile& file, u64 offset) {
  const std::string bytes = file.read_some(offset, mtf::block::kHeaderSize);
  return bytes.size() == mtf::block::kHeaderSize &&
         ByteView(bytes)[mtf::kTag] == mtf::block::kFilemark && mtf::header_sum(bytes) == 0;
}

std::optional<u64> closing_filemark(const InputFile& file) {
  for (u64 block = kSectorSize; block <= kTransferUnit && file.size() % block == 0; block *= 2) {
    if (block <= file.size() && has_filemark_at(file, file.size() - block)) {
      return file.size() - block;
    }
  }
  return std::nullopt;
}

}  // namespace trnkit

#include "backupreader/chunks.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include <zstd.h>

#include "backupreader/chunk_cache.hpp"
#include "backupreader/wrapper_layout.hpp"
#include "backupreader/xpress.hpp"
#include "format/checksum.hpp"

namespace trnkit {
namespace {

namespace chunk = wrapper::chunk;

size_t chunk_payload_size(ByteView header) {
  return header[chunk::kPayloadSize] == 0 ? kTransferUnit : header[chunk::kPayloadSize];
}

bool is_chunk_header(ByteView header) {
  const u8 kind = header[chunk::kKind];
  const size_t sectors = header[chunk::kOutputSectors];
  return (kind == chunk::kCompressedKind || kind == chunk::kStoredKind) && sectors > 0 &&
         sectors <= kTransferUnit / kSectorSize;
}

void decode_zstd(ByteView in, MutableBytes out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  // Padding may follow the frame.
  size_t result = ZSTD_findFrameCompressedSize(in.data(), in.size());
  if (ZSTD_isError(result) == 0) {
    result = ZSTD_decompressDCtx(context.get(), out.data(), out.size(), in.data(), result);
  }
  if (result != out.size()) {
    throw InputError("its ZSTD data is invalid: {}",
                     ZSTD_isError(result) != 0 ? ZSTD_getErrorName(result) : "it ends early");
  }
}

// A chunk can be found only by hopping over those before it. That is done once, as far as reads
// have gone, and remembered in four bytes a chunk.
class ChunkStretch : public ByteSource {
 public:
  ChunkStretch(ChunkFile file, u64 offset, size_t skip, u64 size)
      : file_(std::move(file)), skip_(skip), size_(size), frontier_{offset, 0} {}

  void read(u64 offset, MutableBytes out) const override {
    if (offset > size_ || out.size() > size_ - offset) {
      throw_out_of_bounds(offset, out.size(), size_);
    }
    for (offset += skip_; !out.empty();) {
      const auto [place, within, number] = locate(offset);
      const size_t length = std::min<size_t>(out.size(), place.decoded - within);
      if (length == place.decoded) {
        file_.decode(place, out.first(length));
      } else {
        put(out, 0, cached(place, number)->view().sub(within, length));
      }
      out = out.subspan(length);
      offset += length;
    }
  }

 private:
  static constexpr size_t kChunksPerAnchor = 32;
  struct Anchor {
    u64 stored;
    u64 decoded;
  };
  struct Sizes {
    u32 stored : 23;
    u32 sectors : 8;
    u32 was_cached : 1;
  };
  struct Located {
    ChunkPlace place;
    size_t within;
    size_t number;
  };

  ChunkCache::Bytes cached(const ChunkPlace& place, size_t number) const {
    static ChunkCache cache;
    if (ChunkCache::Bytes found = cache.find({id_, number})) {
      return found;
    }
    const auto decoded = std::make_shared<Buffer>(kTransferUnit);
    file_.decode(place, decoded->extend(place.decoded));
    const std::scoped_lock lock(mutex_);
    cache.add({id_, number}, decoded, sizes_[number].was_cached != 0);
    sizes_[number].was_cached = 1;
    return decoded;
  }

  Located locate(u64 offset) const {
    const std::scoped_lock lock(mutex_);
    while (frontier_.decoded <= offset) {
      const ChunkPlace place = file_.place_at(frontier_.stored);
      if (sizes_.size() % kChunksPerAnchor == 0) {
        anchors_.push_back(frontier_);
      }
      sizes_.push_back({place.stored, static_cast<u32>(place.decoded / kSectorSize), 0});
      frontier_ = {place.end(), frontier_.decoded + place.decoded};
    }
    const auto anchor = std::ranges::upper_bound(anchors_, offset, {}, &Anchor::decoded) - 1;
    Anchor at = *anchor;
    for (size_t i = (anchor - anchors_.begin()) * kChunksPerAnchor;; ++i) {
      const auto decoded = static_cast<u32>(sizes_[i].sectors * kSectorSize);
      if (offset < at.decoded + decoded) {
        return {{at.stored, sizes_[i].stored, decoded}, offset - at.decoded, i};
      }
      at = {at.stored + sizes_[i].stored, at.decoded + decoded};
    }
  }

  static inline std::atomic<u64> last_id = 0;

  ChunkFile file_;
  u64 id_ = ++last_id;
  size_t skip_;
  u64 size_;
  mutable std::mutex mutex_;
  mutable Anchor frontier_;
  mutable std::vector<Anchor> anchors_;
  mutable std::vector<Sizes> sizes_;
};

}  // namespace

ChunkFile::ChunkFile(InputFilePtr file)
    : file_(std::move(file)), header_size_(chunk::kHeaderSize), first_chunk_(wrapper::kHeaderSize) {
  std::array<u8, wrapper::kFlags.end()> bytes{};
  file_->read(0, bytes);
  const u32 version = ByteView(bytes)[wrapper::kVersion];
  const u32 flags = ByteView(bytes)[wrapper::kFlags];
  const std::string& path = file_->path();
  if (version <= 1) {  // from before encryption and the choice of algorithm
    header_size_ = chunk::kVersion1HeaderSize;
    first_chunk_ = find_version1_start();
    return;
  }
  if (version != wrapper::kCurrentVersion) {
    throw Unsupported("{} is a compressed backup of unknown version {}", path, version);
  }
  if ((flags & wrapper::kTde) != 0) {
    throw Unsupported("{} is a backup of a database encrypted by TDE, which is not supported",
                      path);
  }
  if ((flags & wrapper::kEncrypted) != 0) {
    throw Unsupported("{} is an encrypted backup (WITH ENCRYPTION), which is not supported", path);
  }
  if ((flags & ~(wrapper::kAlwaysSet | wrapper::kCompressed | wrapper::kZstd)) != 0) {
    throw Unsupported(
        "{} is compressed by neither XPRESS nor ZSTD (flags {:#x}); QAT_DEFLATE is "
        "not supported",
        path, flags);
  }
  zstd_ = (flags & wrapper::kZstd) != 0;
}

// The length of this version's file header is unknown. The checksum rules out a wrong guess.
u64 ChunkFile::find_version1_start() const {
  constexpr size_t kLatestStart = 1024;
  const std::string start = file_->read_some(0, kLatestStart + header_size_ + kTransferUnit);
  for (size_t at = wrapper::kFlags.offset; at < kLatestStart && at + header_size_ < start.size();
       ++at) {
    const ByteView rest = ByteView(start).from(at);
    const size_t size = chunk_payload_size(rest);
    if (is_chunk_header(rest) && header_size_ + size <= rest.size() &&
        wrapper::checksum(rest.sub(header_size_, size)) ==
            rest[chunk::checksum_field(header_size_)]) {
      return at;
    }
  }
  throw InputError(
      "{} is a compressed backup of SQL Server 2008 to 2012 that is damaged, or laid "
      "out in a way that trnkit does not know",
      file_->path());
}

ChunkPlace ChunkFile::place_at(u64 offset) const {
  std::array<u8, chunk::kPayloadSize.end()> header{};
  file_->read(offset, header);
  if (!is_chunk_header(header)) {
    throw InputError("{} is damaged at offset {}: no compressed chunk starts there", file_->path(),
                     offset);
  }
  return {offset, static_cast<u32>(header_size_ + chunk_payload_size(header)),
          static_cast<u32>(ByteView(header)[chunk::kOutputSectors] * kSectorSize)};
}

void ChunkFile::decode(const ChunkPlace& place, MutableBytes out) const {
  thread_local std::vector<u8> buffer(chunk::kHeaderSize + kTransferUnit);
  const MutableBytes stored = MutableBytes(buffer).first(place.stored);
  file_->read(place.offset, stored);
  const ByteView header = ByteView(stored).first(header_size_);
  const ByteView payload = ByteView(stored).from(header_size_);
  try {
    if (wrapper::checksum(payload) != header[chunk::checksum_field(header_size_)]) {
      throw InputError("its checksum is wrong");
    }
    if (header[chunk::kKind] == chunk::kStoredKind) {
      if (payload.size() != out.size()) {
        throw InputError("its two sizes differ");
      }
      put(out, 0, payload);
    } else if (zstd_) {
      decode_zstd(payload, out);
    } else {
      decode_xpress(payload, out);
    }
  } catch (InputError& error) {
    error.add_context(
        fmt::format("{} has a damaged chunk at offset {}", file_->path(), place.offset));
    throw;
  }
}

std::shared_ptr<const ByteSource> ChunkFile::stretch(u64 offset, size_t skip, u64 size) const {
  return std::make_shared<ChunkStretch>(*this, offset, skip, size);
}

}  // namespace trnkit

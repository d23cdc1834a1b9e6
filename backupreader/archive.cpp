#include "backupreader/archive.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/memory.hpp"

namespace trnkit {
namespace {

constexpr size_t kArchiveStep = size_t{256} << 10;

bool is_gzip(ByteView start) { return start.chars().starts_with("\x1f\x8b\x08"); }

bool is_zstd(ByteView start) {
  const u32 magic = start.size() < 4 ? 0 : start.get<u32>(0);
  return magic == ZSTD_MAGICNUMBER ||
         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

// The content of an archive, which may be several members one after another.
class ArchiveContent {
 public:
  explicit ArchiveContent(const InputFile& archive) : archive_(archive) {
    constexpr int kGzipOnly = 16 + MAX_WBITS;
    if (!is_gzip(archive.read_some(0, 4))) {
      zstd_ = ZSTD_createDCtx();
      ZSTD_DCtx_setParameter(zstd_, ZSTD_d_windowLogMax, 31);  // for zstd --long
    } else if (inflateInit2(&gzip_, kGzipOnly) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ArchiveContent(const ArchiveContent&) = delete;
  ArchiveContent& operator=(const ArchiveContent&) = delete;
  ~ArchiveContent() {
    ZSTD_freeDCtx(zstd_);
    inflateEnd(&gzip_);
  }

  // Fills `out` unless the content ends first, and returns what it filled.
  ByteView read(MutableBytes out) {
    size_t filled = 0;
    while (filled < out.size()) {
      if (pending_.empty()) {
        input_ = archive_.read_some(offset_, kArchiveStep);
        offset_ += input_.size();
        pending_ = input_;
      }
      const bool starved = pending_.empty();
      if (starved && member_ended_) {
        break;
      }
      const MutableBytes room = out.subspan(filled);
      const size_t made = zstd_ != nullptr ? step_zstd(room) : step_gzip(room);
      if (starved && made == 0 && !member_ended_) {
        throw EndsEarly("the archive {} is cut short", archive_.path());
      }
      filled += made;
    }
    return out.first(filled);
  }

 private:
  [[noreturn]] void throw_damaged(const char* why) const {
    throw InputError("the archive {} is damaged: {}", archive_.path(), why);
  }

  size_t step_zstd(MutableBytes room) {
    ZSTD_inBuffer in{pending_.data(), pending_.size(), 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const size_t result = ZSTD_decompressStream(zstd_, &out, &in);
    if (ZSTD_isError(result) != 0) {
      throw_damaged(ZSTD_getErrorName(result));
    }
    member_ended_ = result == 0;
    pending_ = pending_.from(in.pos);
    return out.pos;
  }

  size_t step_gzip(MutableBytes room) {
    if (member_ended_) {
      if (is_all_zero(pending_)) {  // padding, as tape tools add
        pending_ = {};
        return 0;
      }
      inflateReset(&gzip_);
    }
    gzip_.next_in = const_cast<u8*>(pending_.data());
    gzip_.avail_in = pending_.size();
    gzip_.next_out = room.data();
    gzip_.avail_out = room.size();
    const int result = inflate(&gzip_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      throw_damaged(gzip_.msg != nullptr ? gzip_.msg : zError(result));
    }
    member_ended_ = result == Z_STREAM_END;
    pending_ = pending_.from(pending_.size() - gzip_.avail_in);
    return room.size() - gzip_.avail_out;
  }

  const InputFile& archive_;
  ZSTD_DCtx* zstd_ = nullptr;
  z_stream gzip_{};
  std::string input_;
  ByteView pending_;
  u64 offset_ = 0;
  bool member_ended_ = false;
};

void give_back_space(const Descriptor& store, u64 offset, u64 size) {
  fallocate(store.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size));
}

class UnpackedFile : public InputFile {
 public:
  UnpackedFile(const std::string& path, std::shared_ptr<const Descriptor> store, u64 origin,
               u64 size)
      : InputFile(path, size), store_(std::move(store)), origin_(origin) {}
  UnpackedFile(const UnpackedFile&) = delete;
  UnpackedFile& operator=(const UnpackedFile&) = delete;
  ~UnpackedFile() override { give_back_space(*store_, origin_, size()); }

  void read(u64 offset, MutableBytes out) const override {
    read_from(store_->number(), origin_, offset, out);
  }

 private:
  std::shared_ptr<const Descriptor> store_;
  u64 origin_;
};

}  // namespace

bool is_archive(ByteView start) { return is_gzip(start) || is_zstd(start); }

void Unpacker::append(ByteView bytes, const InputFile& archive) {
  if (is_all_zero(bytes)) {  // stays a hole, but for a byte that makes the file long enough
    end_ += bytes.size() - 1;
    bytes = bytes.first(1);
  }
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(store_->number(), bytes.data(), bytes.size(), static_cast<off_t>(end_));
    if (written <= 0) {
      throw Error("cannot unpack {}: {}; free some space, or change --temp-dir", archive.path(),
                  errno_text());
    }
    bytes = bytes.from(written);
    end_ += written;
  }
}

InputFilePtr Unpacker::unpack(const InputFile& archive,
                              const std::function<bool(ByteView)>& wanted) {
  ArchiveContent content(archive);
  std::string buffer(kArchiveStep, '\0');
  ByteView part = content.read(writable(buffer).first(kPageSize));
  if (!wanted(part)) {
    return nullptr;
  }
  if (!store_) {
    store_ = std::make_shared<const Descriptor>(open_temp_file());
  }
  const u64 origin = end_ = round_up(end_, kPageSize);
  const u64 limit = std::max(kArchiveSizeAlwaysAllowed, archive.size() * kMostArchiveRatio);
  try {
    for (; !part.empty(); part = content.read(writable(buffer))) {
      append(part, archive);
      if (end_ - origin > limit) {
        throw Unsupported("{} unpacks to more than {} GiB and {} times its size; unpack it first",
                          archive.path(), kArchiveSizeAlwaysAllowed >> 30, kMostArchiveRatio);
      }
    }
  } catch (...) {
    give_back_space(*store_, origin, end_ - origin);
    throw;
  }
  return std::make_shared<UnpackedFile>(archive.path(), store_, origin, end_ - origin);
}

}  // namespace trnkit

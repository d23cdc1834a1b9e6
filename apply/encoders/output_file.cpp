#include "apply/encoders/output_file.hpp"

#include <cerrno>
#include <filesystem>

#include <absl/strings/match.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/buffer.hpp"
#include "base/error.hpp"

namespace trnkit {
namespace {

[[noreturn]] void throw_cannot_write(const std::string& path) {
  throw Error("cannot write {}: {}", path, errno_text());
}

// Pieces are compressed apart and in parallel. Both formats read such a series as one stream.
constexpr size_t kCompressedAtOnce = size_t{2} << 20;

Buffer as_zstd_frame(ByteView piece) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  Buffer frame;
  const MutableBytes room = frame.extend(ZSTD_compressBound(piece.size()));
  const size_t size =
      ZSTD_compress2(context.get(), room.data(), room.size(), piece.data(), piece.size());
  if (ZSTD_isError(size) != 0) {
    throw Error("cannot compress the output: {}", ZSTD_getErrorName(size));
  }
  frame.shrink_to(size);
  return frame;
}

Buffer as_gzip_member(ByteView piece) {
  constexpr int kGzipWrapper = 16;
  z_stream stream{.next_in = const_cast<u8*>(piece.data()),
                  .avail_in = static_cast<uInt>(piece.size())};
  Buffer member;
  int result = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipWrapper,
                            MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
  if (result == Z_OK) {
    stream.avail_out = deflateBound(&stream, piece.size());
    stream.next_out = member.extend(stream.avail_out).data();
    result = deflate(&stream, Z_FINISH);
    member.shrink_to(stream.total_out);
    deflateEnd(&stream);
  }
  if (result != Z_STREAM_END) {
    throw Error("cannot compress the output: {}", zError(result));
  }
  return member;
}

}  // namespace

void write_fully(int descriptor, ByteView bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      throw_cannot_write(path);
    }
    bytes = bytes.from(std::max<ssize_t>(written, 0));
  }
}

class OutputFile::Stream {
 public:
  Stream(const std::string& path, Workers& workers) : path_(path), compressed_(workers) {
    if (absl::EndsWithIgnoreCase(path, ".gz")) {
      compress_ = as_gzip_member;
    } else if (absl::EndsWithIgnoreCase(path, ".zst")) {
      compress_ = as_zstd_frame;
    }
    open_descriptor();
  }

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  ~Stream() {
    close(descriptor_);
    if (!unfinished_.empty()) {
      unlink(unfinished_.c_str());
    }
  }

  void write(ByteView bytes) {
    if (compress_ == nullptr) {
      return write_fully(descriptor_, bytes, path_);
    }
    while (!bytes.empty()) {
      if (piece_.size() == kCompressedAtOnce) {
        end_piece();
      }
      const size_t size = std::min(bytes.size(), kCompressedAtOnce - piece_.size());
      piece_.append(bytes.first(size));
      bytes = bytes.from(size);
    }
  }

  void finish(std::string_view suffix) {
    if (compress_ != nullptr) {
      end_piece();
    }
    while (!compressed_.empty()) {
      write_fully(descriptor_, compressed_.pop().view(), path_);
    }
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    const std::string final_name = fmt::format("{}{}", destination_, suffix);
    if ((is_nameless_ &&
         linkat(AT_FDCWD, self.c_str(), AT_FDCWD, unfinished_.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
        close(std::exchange(descriptor_, -1)) != 0 ||
        (!unfinished_.empty() && rename(unfinished_.c_str(), final_name.c_str()) != 0)) {
      throw_cannot_write(path_);
    }
    unfinished_.clear();
  }

 private:
  void open_descriptor() {
    struct stat old{};
    const bool exists = stat(path_.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
      descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    } else {
      destination_ = exists ? std::filesystem::canonical(path_).string() : path_;
      unfinished_ = fmt::format("{}.{}.tmp", destination_, getpid());
      open_unfinished(exists ? old.st_mode & 0777 : 0666);
    }
    if (descriptor_ < 0) {
      throw_cannot_write(path_);
    }
  }

  // Where the file system allows it, the file has no name yet, so that a kill leaves nothing.
  void open_unfinished(mode_t mode) {
    const std::filesystem::path folder = std::filesystem::absolute(destination_).parent_path();
    if (access("/proc/self/fd", F_OK) == 0) {
      descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    }
    is_nameless_ = descriptor_ >= 0;
    if (!is_nameless_) {
      descriptor_ = open(unfinished_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    }
  }

  void end_piece() {
    compressed_.push(
        [compress = compress_, piece = std::exchange(piece_, Buffer(kCompressedAtOnce))] {
          return compress(piece.view());
        });
    if (compressed_.full()) {
      write_fully(descriptor_, compressed_.pop().view(), path_);
    }
  }

  std::string path_;
  std::string destination_;  // with links followed
  std::string unfinished_;
  int descriptor_ = -1;
  bool is_nameless_ = false;
  Buffer (*compress_)(ByteView) = nullptr;
  Buffer piece_;
  OrderedTasks<Buffer> compressed_;
};

OutputFile::OutputFile(const std::string& path, Workers& workers)
    : stream_(std::make_unique<Stream>(path, workers)) {}
OutputFile::~OutputFile() = default;

void OutputFile::write(ByteView bytes) { stream_->write(bytes); }
void OutputFile::finish(std::string_view suffix) { stream_->finish(suffix); }

}  // namespace trnkit

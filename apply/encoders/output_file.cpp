#include "apply/encoders/output_file.hpp"

#include <cerrno>
#include <filesystem>

#include <absl/strings/match.h>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

[[noreturn]] void throw_cannot_write(const std::string& path) {
  throw Error("cannot write {}: {}", path, errno_text());
}

// Keeps its failure, since streams swallow exceptions while they close.
struct DescriptorSink : boost::iostreams::sink {
  std::streamsize write(const char* data, std::streamsize size) const {
    try {
      write_fully(descriptor, std::string_view(data, size), *path);
    } catch (const Error&) {
      *failure = std::current_exception();
    }
    return size;
  }

  int descriptor;
  const std::string* path;
  std::exception_ptr* failure;
};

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
  explicit Stream(const std::string& path) : path_(path) {
    namespace io = boost::iostreams;
    constexpr std::streamsize kBufferSize = 256 << 10;
    open_descriptor();
    if (absl::EndsWithIgnoreCase(path, ".gz")) {
      filters_.push(io::gzip_compressor(io::gzip::best_speed, kBufferSize), kBufferSize);
    } else if (absl::EndsWithIgnoreCase(path, ".zst")) {
      filters_.push(io::zstd_compressor(io::zstd::best_speed, kBufferSize), kBufferSize);
    } else {
      return;
    }
    filters_.push(DescriptorSink{{}, descriptor_, &path_, &failure_}, kBufferSize);
  }

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  ~Stream() {
    filters_.set_auto_close(false);
    close(descriptor_);
    if (!unfinished_.empty()) {
      unlink(unfinished_.c_str());
    }
  }

  void write(ByteView bytes) {
    if (filters_.empty()) {
      return write_fully(descriptor_, bytes, path_);
    }
    filters_.sputn(bytes.chars().data(), std::ssize(bytes));
    check();
  }

  void finish() {
    filters_.reset();
    check();
    if (close(std::exchange(descriptor_, -1)) != 0 ||
        (!unfinished_.empty() && rename(unfinished_.c_str(), destination_.c_str()) != 0)) {
      throw_cannot_write(path_);
    }
    unfinished_.clear();
  }

 private:
  void open_descriptor() {
    struct stat old {};
    const bool exists = stat(path_.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
      descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    } else {
      destination_ = exists ? std::filesystem::canonical(path_).string() : path_;
      unfinished_ = fmt::format("{}.{}.partial", destination_, getpid());
      descriptor_ = open(unfinished_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         exists ? old.st_mode & 0777 : 0666);
    }
    if (descriptor_ < 0) {
      throw_cannot_write(path_);
    }
  }

  void check() const {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

  std::string path_;
  std::string destination_;  // with links followed
  std::string unfinished_;
  int descriptor_ = -1;
  std::exception_ptr failure_;
  boost::iostreams::filtering_ostreambuf filters_;
};

OutputFile::OutputFile(const std::string& path) : stream_(std::make_unique<Stream>(path)) {}
OutputFile::~OutputFile() = default;

void OutputFile::write(ByteView bytes) { stream_->write(bytes); }
void OutputFile::finish() { stream_->finish(); }

}  // namespace trnkit

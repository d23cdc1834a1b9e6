#pragma once

#include <mutex>
#include <optional>

#include "backupreader/sources.hpp"

namespace trnkit {

// The extents or log bytes of one MTF block, which may come in several streams.
class Payload : public ByteSource {
 public:
  Payload(std::string file, bool compressed) : file_(std::move(file)), compressed_(compressed) {}

  void add_piece(std::shared_ptr<const ByteSource> bytes, u64 size);

  // States the CSUM of what was added since the last one.
  void add_sum(u32 sum);

  const std::string& file() const { return file_; }
  u64 size() const { return size_; }
  void read(u64 offset, MutableBytes out) const override;

  // To be called on meeting content that has no checksum of its own. The first call checks the
  // whole payload against its CSUM, unless it has none or chunk checksums have done that job.
  void vouch() const;

  // The share of [offset, offset + length) in the CSUM: XOR the shares of whole transfer units.
  u32 share_of_sum(u64 offset, u64 length) const;

  // Throws InputError if the payload has a CSUM, and it is not this.
  void check_sum(u32 sum) const;

 private:
  struct Piece {
    std::shared_ptr<const ByteSource> bytes;
    u64 end;
  };

  std::string file_;
  bool compressed_;
  std::vector<Piece> pieces_;
  u64 size_ = 0;
  u64 summed_size_ = 0;
  u32 sum_ = 0;
  mutable std::mutex mutex_;
  mutable std::optional<u32> actual_sum_;
};

using PayloadPtr = std::shared_ptr<const Payload>;

}  // namespace trnkit

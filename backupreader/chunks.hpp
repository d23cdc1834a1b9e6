// The chunks of a compressed backup.
#pragma once

#include "backupreader/input_file.hpp"

namespace trnkit {

struct ChunkPlace {
  u64 offset = 0;  // of its header in the file
  u32 stored = 0;  // with its header
  u32 decoded = 0;

  u64 end() const { return offset + stored; }
};

// A compressed backup file. Copies are cheap, and calls are thread-safe.
class ChunkFile {
 public:
  // Throws Unsupported for encryption and for unknown kinds of compression.
  explicit ChunkFile(InputFilePtr file);

  const InputFile& file() const { return *file_; }
  u64 first_chunk() const { return first_chunk_; }
  bool is_zstd() const { return zstd_; }

  // Reads only the header of the chunk at `offset`.
  ChunkPlace place_at(u64 offset) const;

  // Verifies a chunk and decodes it. `out` has its decoded size.
  void decode(const ChunkPlace& place, MutableBytes out) const;

  // `size` decoded bytes, starting `skip` bytes into the chunk at `offset`.
  std::shared_ptr<const ByteSource> stretch(u64 offset, size_t skip, u64 size) const;

 private:
  u64 find_version1_start() const;

  InputFilePtr file_;
  size_t header_size_;
  u64 first_chunk_;
  bool zstd_ = false;
};

}  // namespace trnkit

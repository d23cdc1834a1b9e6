// A backup file as the run of MTF bytes that it is or wraps, read from front to back.
#pragma once

#include <optional>

#include "backupreader/input_file.hpp"

namespace trnkit {

enum class Compression : u8 { none, xpress, zstd };

class Tape {
 public:
  virtual ~Tape() = default;

  virtual Compression compression() const = 0;
  virtual void read(MutableBytes out) = 0;
  virtual void skip(u64 length) = 0;

  // A way to read later the bulk data that comes next, as far as the file has it, and to skip it.
  virtual std::shared_ptr<const ByteSource> peek(u64 length) = 0;
  virtual void skip_bulk(u64 length) { skip(length); }

  // Goes past the filemark that comes next.
  virtual void pass_filemark(size_t device_block) = 0;

  // Exact after a filemark; otherwise near enough for messages.
  virtual u64 file_offset() const = 0;
};

bool starts_backup(ByteView start);
std::unique_ptr<Tape> open_tape(const InputFilePtr& file);

bool has_filemark_at(const InputFile& file, u64 offset);

// The offset of the filemark that ends the file, if one does.
std::optional<u64> closing_filemark(const InputFile& file);

}  // namespace trnkit

// Backups that were packed by gzip or zstd. They cannot be read at random, so they are unpacked to
// the temp folder.
#pragma once

#include <functional>

#include "backupreader/input_file.hpp"

namespace trnkit {

// An archive may unpack to the greater of these.
inline constexpr u64 kArchiveSizeAlwaysAllowed = u64{4} << 30;
inline constexpr u64 kMostArchiveRatio = 1000;

bool is_archive(ByteView start);

// All that it unpacks shares one temporary file, so that archives cost no descriptors.
class Unpacker {
 public:
  // Returns null, early, if `wanted` rejects the first bytes of the content. Throws EndsEarly or
  // InputError for an archive that is cut short or damaged.
  InputFilePtr unpack(const InputFile& archive, const std::function<bool(ByteView)>& wanted);

 private:
  void append(ByteView bytes, const InputFile& archive);

  std::shared_ptr<const Descriptor> store_;
  u64 end_ = 0;
};

}  // namespace trnkit

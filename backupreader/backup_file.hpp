// Finds the backup sets in one file by their headers, without reading their data.
#pragma once

#include <optional>

#include "backupreader/payload.hpp"
#include "backupreader/set_header.hpp"
#include "backupreader/tape.hpp"

namespace trnkit {

// Why something cannot be read.
struct Flaw {
  enum class Kind : u8 { incomplete, damaged, unsupported };

  static Flaw of(const InputError& error, std::string file);

  Kind kind;
  std::string file;
  std::string message;  // names the file
};

// The part of a VLF that a backup copied. A stripe holds only some of its bytes, or none.
struct CopiedVlf {
  u32 sequence = 0;
  u32 first_block = 0;
  u64 size = 0;
  u8 parity = 0;
  PayloadPtr payload;
};

// One file's share of a backup set: all of it, unless the set is striped.
struct Stripe {
  InputFilePtr file;
  u16 number = 1;
  u16 count = 1;
  Compression compression = Compression::none;
  u64 stored_bytes = 0;
  SetHeader header;
  std::vector<PayloadPtr> passes;  // over the data files
  std::vector<CopiedVlf> vlfs;
  std::optional<Flaw> flaw;  // then it has only its header, and the VLFs that came before
};

using StripePtr = std::shared_ptr<const Stripe>;

struct BackupFile {
  std::vector<StripePtr> stripes;

  // Set if the file may hold further sets, of which nothing is known.
  std::optional<Flaw> flaw;
};

BackupFile read_backup_file(const InputFilePtr& file);

}  // namespace trnkit

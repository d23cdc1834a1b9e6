// What the later stages see of the input: log bytes and pages, wherever they are kept.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "format/boot_page.hpp"
#include "format/page.hpp"
#include "lsn/lsn.hpp"
#include "lsn/time.hpp"

namespace trnkit {

// Bytes that can be read from any thread. Failures throw InputError, naming the file.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills all of `out`. Reads are cheapest at multiples of kTransferUnit.
  virtual void read(u64 offset, MutableBytes out) const = 0;
};

inline constexpr size_t kTransferUnit = 65536;

// Consecutive log blocks of one VLF, as stored: stamped, and not yet verified.
struct LogSegment {
  std::string file;  // for messages
  std::shared_ptr<const ByteSource> bytes;
  u64 size = 0;
  u32 vlf = 0;
  u32 first_block = 0;  // the number of the block at offset 0
  u8 parity = 0;

  // The records that this segment contributes are [first, end). Its bytes may hold more.
  Lsn first;
  Lsn end;
  ZoneEvidence zone;
  std::vector<std::string> paths;  // of every file that holds some of its bytes
  Guid backup{};                   // the set's id; zero in a log file
};

// Segments in LSN order that do not overlap, together covering [first, end).
struct Log {
  std::vector<LogSegment> segments;
  Lsn first;
  Lsn end;
};

// The pages of a full backup with its differential, or of data files. Thread-safe.
class Base {
 public:
  virtual ~Base() = default;

  // Reads a page, verified and with torn-page bits restored. False if the base does not hold it,
  // as with free extents and leftovers. Throws InputError if it is damaged.
  virtual bool read(PageId id, PageBytes& out) const = 0;

  struct Facts {
    std::string name;  // of its newest file, for messages

    // A backup is consistent once the log in [first, end) is redone on it, and no transaction that
    // is open at `end` began before `first`. For data files both are the boot page's checkpoint;
    // transactions can be open there, and pages can be newer.
    Lsn first;
    Lsn end;
    bool is_data_file = false;

    // How many pages each data file has, by file id; 0 for an id that is no data file.
    std::vector<u32> file_pages;
  };
  virtual const Facts& facts() const = 0;
};

// A base with the unbroken log around it, which reaches as far back and on as the input allows.
// The log is empty for data files that come without one.
struct Chain {
  std::shared_ptr<const Base> base;
  Log log;
};

}  // namespace trnkit

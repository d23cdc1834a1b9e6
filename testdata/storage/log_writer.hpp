// Puts records into blocks, and blocks into VLFs.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "logparse/records/record.hpp"
#include "testdata/storage/clock.hpp"
#include "testdata/storage/scratch.hpp"
#include "testdata/values/bytes.hpp"

namespace trnkit::testdata {

// A record on its way into the log. It only views its elements.
class RecordDraft {
 public:
  RecordDraft(Operation operation, Context context, size_t fixed_length);

  template <class T>
  RecordDraft& set(Field<T> field, const std::type_identity_t<T>& value) {
    put(MutableBytes(fixed_.data(), fixed_length_), field, value);
    return *this;
  }
  RecordDraft& add_flags(u16 flags) {
    return set(record::kFlags, ByteView(fixed_)[record::kFlags] | flags);
  }

  // Even with none, this gives the record an element count.
  RecordDraft& add(std::initializer_list<ByteView> elements);

  size_t size() const;
  void write(MutableBytes zeroed) const;

 private:
  std::array<u8, 208> fixed_{};
  size_t fixed_length_;
  bool has_elements_ = false;
  absl::InlinedVector<ByteView, 12> elements_;
};

struct VirtualLogFile {
  u16 file = 0;
  u64 offset = 0;
  u32 sequence = 0;  // 0 while it is free
  u8 parity = 0;
  size_t used = 0;                   // with the header area
  std::unique_ptr<Scratch> content;  // from its start
};

class LogWriter {
 public:
  LogWriter(const ServerOptions& options, std::string folder, const Clock& clock);

  Lsn append(const RecordDraft& draft);
  void flush();

  // No later record lies before it. After a flush, it is where the next block starts.
  Lsn end() const;
  u64 bytes_written() const { return bytes_written_; }

  // Frees the VLFs before the one of `oldest_needed`.
  void release_before(Lsn oldest_needed);

  const std::deque<VirtualLogFile>& vlfs() const { return vlfs_; }  // in file order
  const std::vector<u16>& file_ids() const { return file_ids_; }
  u64 file_size(u16 file) const;

 private:
  bool fits(size_t record_size) const;
  void close_block(size_t size);
  void open_vlf();

  const ServerOptions& options_;
  std::string folder_;
  const Clock& clock_;
  size_t header_size_;
  std::vector<u16> file_ids_{2};
  std::deque<VirtualLogFile> vlfs_;
  VirtualLogFile* current_ = nullptr;
  std::vector<u16> slots_;
  size_t block_used_;
  u16 previous_size_ = 0;
  u64 bytes_written_ = 0;
};

}  // namespace trnkit::testdata

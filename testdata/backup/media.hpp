// One file of a backup: the framing of Microsoft Tape Format, and the compressing wrapper.
#pragma once

#include <vector>

#include "backupreader/mtf_layout.hpp"
#include "testdata/backup/new_file.hpp"
#include "testdata/definitions.hpp"
#include "testdata/values/bytes.hpp"

namespace trnkit::testdata {

inline constexpr size_t kMediaUnit = 65536;

// One block of MS-XCA's LZ77+Huffman, for at most kMediaUnit bytes.
Bytes compress_xpress(ByteView input);

// Appends UTF-16 text to a block or record, and points the field at it.
void append_text_field(Bytes& owner, Field<mtf::Text> field, std::string_view text);

class MediaFile {
 public:
  MediaFile(std::string path, const ServerOptions& options, const Guid& media_set, u16 stripe);

  // `fields` starts with room for the common header. A block ends with end_block.
  void begin_block(mtf::Tag tag, Bytes fields);
  void add_stream(mtf::Tag tag, ByteView data, u16 attributes = 0);
  void end_block();

  void begin_payload(mtf::Tag tag, u64 units);
  void add_unit(ByteView unit);  // a short one is filled up with zeros
  void end_payload();

  // Writes what follows the MSLS block.
  void close();

  const std::string& path() const { return file_.path(); }
  u64 decoded_size() const { return decoded_ + pending_.size(); }

 private:
  void add_stream_header(mtf::Tag tag, u64 length, u16 attributes);
  void pad_with_stream(mtf::Tag tag, size_t then, size_t alignment, u64 origin, u16 attributes);
  void emit(ByteView bytes);
  void emit_pending();
  void add_seek_index();
  void add_filemark(u32 attributes);

  NewFile file_;
  const ServerOptions& options_;
  Bytes pending_;
  u64 decoded_ = 0;
  u64 set_start_ = 0;
  u32 blocks_ = 0;
  u32 payload_sum_ = 0;
  std::vector<u64> filemarks_;
  Bytes seek_entries_;
};

}  // namespace trnkit::testdata

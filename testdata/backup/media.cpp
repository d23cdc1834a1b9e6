#include "testdata/backup/media.hpp"

#include <zstd.h>

#include "backupreader/wrapper_layout.hpp"
#include "format/checksum.hpp"
#include "testdata/values/encode.hpp"

namespace trnkit::testdata {
namespace {

constexpr size_t kDeviceBlock = 512;
constexpr Field<u16> kWriterSystem{10};
constexpr u16 kWindowsNt = 0x010e;

Bytes compress_zstd(ByteView input) {
  Bytes out(ZSTD_compressBound(input.size()), '\0');
  const size_t size = ZSTD_compress(out.data(), out.size(), input.data(), input.size(), 1);
  if (ZSTD_isError(size) != 0) {
    throw Error("zstd: {}", ZSTD_getErrorName(size));
  }
  out.resize(size);
  return out;
}

void seal_block_header(Bytes& block, mtf::Tag tag) {
  set(block, mtf::kTag, tag);
  set(block, mtf::block::kFirstStream, block.size());
  set(block, kWriterSystem, kWindowsNt);
  set(block, mtf::block::kChecksum,
      mtf::header_sum(ByteView(block).first(mtf::block::kHeaderSize)));
}

}  // namespace

void append_text_field(Bytes& owner, Field<mtf::Text> field, std::string_view text) {
  const Bytes wide = encode_utf16(text);
  set(owner, field, {static_cast<u16>(wide.size()), static_cast<u16>(owner.size())});
  owner += wide;
}

MediaFile::MediaFile(std::string path, const ServerOptions& options, const Guid& media_set,
                     u16 stripe)
    : file_(std::move(path)), options_(options) {
  if (options.codec != BackupCodec::none) {
    Bytes header(wrapper::kSignature);
    header.resize(wrapper::kHeaderSize);
    set(header, wrapper::kVersion, wrapper::kCurrentVersion);
    set(header, wrapper::kFlags,
        wrapper::kAlwaysSet | wrapper::kCompressed |
            (options.codec == BackupCodec::zstd ? wrapper::kZstd : 0));
    file_.write(header);
  }
  Bytes tape(94, '\0');
  set(tape, mtf::tape::kDeviceBlockSectors, kDeviceBlock / kSectorSize);
  append_text_field(tape, mtf::tape::kSoftware, mtf::tape::kServerSoftware);
  begin_block(mtf::block::kTape, tape);
  Bytes raid(mtf::stripe::kSize, '\0');
  set(raid, mtf::stripe::kMediaSet, media_set);
  set(raid, mtf::stripe::kSignature, mtf::stripe::kSignatureValue);
  set(raid, mtf::stripe::kCount, options.stripes);
  set(raid, mtf::stripe::kMirrorCount, 1);
  set(raid, mtf::stripe::kNumber, stripe);
  set(raid, mtf::stripe::kUnit, kMediaUnit);
  add_stream(mtf::stream::kStripe, raid);
  end_block();
  add_filemark(0);
}

void MediaFile::begin_block(mtf::Tag tag, Bytes fields) {
  fields.resize(round_up(fields.size(), mtf::stream::kAlignment));
  if (tag != mtf::block::kTape && tag != mtf::block::kSetEnd) {
    set(fields, mtf::block::kAddress, (decoded_size() - set_start_) / mtf::block::kAlignment);
    set(fields, mtf::block::kCounter, blocks_++);
  }
  seal_block_header(fields, tag);
  pending_ += fields;
}

void MediaFile::add_stream_header(mtf::Tag tag, u64 length, u16 attributes) {
  Bytes header(mtf::stream::kHeaderSize, '\0');
  set(header, mtf::kTag, tag);
  set(header, mtf::stream::kAttributes, attributes);
  set(header, mtf::stream::kLength, length);
  set(header, mtf::stream::kChecksum, mtf::header_sum(header));
  pending_ += header;
}

void MediaFile::add_stream(mtf::Tag tag, ByteView data, u16 attributes) {
  add_stream_header(tag, data.size(), attributes);
  pending_ += data.chars();
  pending_.resize(round_up(pending_.size(), mtf::stream::kAlignment));
}

// Pads so that `then` more bytes end at a multiple of `alignment` from `origin`.
void MediaFile::pad_with_stream(mtf::Tag tag, size_t then, size_t alignment, u64 origin,
                                u16 attributes) {
  const u64 least = decoded_size() - origin + mtf::stream::kHeaderSize + then;
  add_stream(tag, Bytes(round_up(least, alignment) - least, '\0'), attributes);
}

void MediaFile::end_block() {
  pad_with_stream(mtf::stream::kEndPad, 0, mtf::block::kAlignment, set_start_, 0);
}

void MediaFile::begin_payload(mtf::Tag tag, u64 units) {
  using namespace mtf::stream;
  pad_with_stream(kPayloadPad, kHeaderSize + kLeadBytes, kSectorSize, 0, kIsPayloadPad);
  const u16 attributes = (tag == kExtents ? kPiece : 0) | kSumFollows;
  add_stream_header(tag, kLeadBytes + units * kMediaUnit, attributes);
  pending_.append(kLeadBytes, '\0');
  emit_pending();
  payload_sum_ = 0;
}

void MediaFile::add_unit(ByteView unit) {
  if (unit.size() < kMediaUnit) {
    add_unit(Bytes(unit.chars()).append(kMediaUnit - unit.size(), '\0'));
    return;
  }
  payload_sum_ ^= sector_checksum(unit);
  emit(unit);
}

void MediaFile::end_payload() {
  append<u64>(seek_entries_, decoded_ - set_start_);
  append<u64>(seek_entries_, file_.size());
  add_stream(mtf::stream::kPayloadSum, bytes_of(payload_sum_));
}

void MediaFile::emit(ByteView bytes) {
  using namespace wrapper::chunk;
  decoded_ += bytes.size();
  if (options_.codec == BackupCodec::none) {
    file_.write(bytes);
    return;
  }
  const Bytes packed =
      options_.codec == BackupCodec::zstd ? compress_zstd(bytes) : compress_xpress(bytes);
  const bool stored = packed.size() >= bytes.size();
  const ByteView payload = stored ? bytes : ByteView(packed);
  Bytes header(kHeaderSize, '\0');
  set(header, kKind, stored ? kStoredKind : kCompressedKind);
  set(header, kOutputSectors, bytes.size() / kSectorSize);
  set(header, kPayloadSize, static_cast<u16>(payload.size()));
  set(header, checksum_field(kHeaderSize), wrapper::checksum(payload));
  file_.write(header);
  file_.write(payload);
}

void MediaFile::emit_pending() {
  for (size_t at = 0; at < pending_.size(); at += kMediaUnit) {
    emit(ByteView(pending_).sub(at, std::min(kMediaUnit, pending_.size() - at)));
  }
  pending_.clear();
}

void MediaFile::add_seek_index() {
  using namespace wrapper::seek_index;
  Bytes mark(wrapper::chunk::kEndMarkSize, '\0');
  set(mark, wrapper::chunk::kKind, wrapper::chunk::kEndKind);
  file_.write(mark);
  const size_t least = 2 * kDescriptorSize + seek_entries_.size();
  const size_t distance = round_up(file_.size() + least, kDeviceBlock) - file_.size();
  Bytes descriptor(kDescriptorSize, '\0');
  set(descriptor, kSignature, kSignatureValue);
  set(descriptor, kCount, seek_entries_.size() / kEntrySize);
  set(descriptor, kDistance, distance);
  set(descriptor, kChecksum, wrapper::checksum(seek_entries_));
  file_.write(descriptor + seek_entries_ + Bytes(distance - least, '\0') + descriptor);
}

void MediaFile::add_filemark(u32 attributes) {
  emit_pending();
  file_.write(Bytes(round_up(file_.size(), kDeviceBlock) - file_.size(), '\0'));
  Bytes mark(kDeviceBlock, '\0');
  const size_t list = mtf::filemark::entry(0).offset;
  set(mark, mtf::block::kAttributes, 0x80000000 | attributes);
  set(mark, mtf::filemark::kCapacity, (kDeviceBlock - list) / sizeof(u64));
  set(mark, mtf::filemark::kCount, filemarks_.size());
  set(mark, mtf::filemark::kListOffset, list);
  for (size_t i = 0; i < filemarks_.size(); ++i) {
    set(mark, mtf::filemark::entry(i), filemarks_[filemarks_.size() - 1 - i]);
  }
  seal_block_header(mark, mtf::block::kFilemark);
  filemarks_.push_back(file_.size());
  file_.write(mark);
  set_start_ = decoded_ += kDeviceBlock;
}

void MediaFile::close() {
  emit_pending();
  const bool wrapped = options_.codec != BackupCodec::none;
  if (wrapped) {
    add_seek_index();
  }
  add_filemark(wrapped ? mtf::filemark::kFollowsSeekIndex : 0);
  for (int i = 0; i < 2; ++i) {
    begin_block(mtf::block::kSetEnd, Bytes(88, '\0'));
    end_block();
  }
  add_filemark(0);
  file_.flush();
}

}  // namespace trnkit::testdata

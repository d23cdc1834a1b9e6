// A compressed backup wraps an ordinary one. "pad" runs to the next multiple of the device block.
//
//   header, chunk(TAPE), pad, SFMB
//   per set: chunks(SSET..MSLS), end mark, seek index, pad ending in a footer, SFMB,
//            chunk(ESET ESET), pad, SFMB
//
// Filemarks are stored as they are. Chunks are unaligned and independent of each other; inside a
// payload each is one transfer unit. Bytes that are not named here can be stray server memory.
#pragma once

#include <string_view>

#include "base/bytes.hpp"

namespace trnkit::wrapper {

inline constexpr std::string_view kSignature = "MSSQLBAK";
inline constexpr Field<u32> kVersion{8};
inline constexpr Field<u32> kFlags{12};
inline constexpr size_t kHeaderSize = 480;

inline constexpr u32 kCurrentVersion = 2;  // 1 up to SQL Server 2012
inline constexpr u32 kAlwaysSet = 0x01;
inline constexpr u32 kCompressed = 0x02;
inline constexpr u32 kEncrypted = 0x04;
inline constexpr u32 kTde = 0x28;
inline constexpr u32 kZstd = 0x80;

namespace chunk {
inline constexpr size_t kHeaderSize = 28;
inline constexpr size_t kVersion1HeaderSize = 8;  // without the IV and the encrypted length
inline constexpr Field<u8> kKind{0};
inline constexpr Field<u8> kOutputSectors{1};
inline constexpr Field<u16> kPayloadSize{2};  // 0 means 65536
constexpr Field<u32> checksum_field(size_t header_size) { return {header_size - 4}; }

inline constexpr u8 kCompressedKind = 0x21;
inline constexpr u8 kStoredKind = 0x23;
inline constexpr u8 kEndKind = 0x2c;  // followed by zeros
inline constexpr size_t kEndMarkSize = 24;
}  // namespace chunk

// A descriptor follows the end mark, and is repeated as the footer. The entries after it name the
// chunk that follows each payload.
namespace seek_index {
inline constexpr size_t kDescriptorSize = 16;
inline constexpr Field<u32> kSignature{0};
inline constexpr Field<u32> kCount{4};
inline constexpr Field<u32> kDistance{8};  // from the descriptor to the filemark
inline constexpr Field<u32> kChecksum{12};
inline constexpr u32 kSignatureValue = 0x00010001;

inline constexpr size_t kEntrySize = 16;
inline constexpr Field<u64> kDecodedOffset{0};  // from the SSET
inline constexpr Field<u64> kFileOffset{8};
}  // namespace seek_index

// Of a chunk's payload as stored, and of the index's entries: for each word, the last one filled
// up with zeros, rotate the running value left by a bit and XOR the word in.
u32 checksum(ByteView bytes);

}  // namespace trnkit::wrapper

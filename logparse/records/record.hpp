// A log record: a fixed part whose length it states and, for some operations, elements. Those are
// a u16 count, as many u16 lengths, and then each element at the next multiple of 4. Bytes that
// no field uses can be stray memory.
#pragma once

#include <string>

#include "base/bytes.hpp"
#include "format/ids.hpp"
#include "format/log_block.hpp"
#include "format/page.hpp"
#include "logparse/records/operation.hpp"
#include "lsn/lsn.hpp"
#include "lsn/time.hpp"

namespace trnkit {

namespace record {

inline constexpr size_t kHeaderSize = 24;
inline constexpr size_t kElementAlignment = 4;
inline constexpr Field<u16> kFixedLength{2};
inline constexpr Field<Lsn> kPreviousLsn{4};  // in a compensation: that of the record it cancels
inline constexpr Field<u16> kFlags{14};
inline constexpr Field<TransactionId> kTransaction{16};
inline constexpr Field<Operation> kOperation{log_block::kOperationInRecord};
inline constexpr Field<Context> kContext{23};

inline constexpr u16 kCompensation = 0x0001;
inline constexpr u16 kInTransaction = 0x0002;
inline constexpr u16 kReplicated = 0x0004;
inline constexpr u16 kAfterUnloggedFill = 0x0020;
inline constexpr u16 kAcceleratedRecovery = 0x0080;

// Every operation that changes a page.
inline constexpr size_t kPageHeaderSize = 48;
inline constexpr Field<PageId> kPage{24};
inline constexpr Field<u16> kSlot{30};
inline constexpr Field<u32> kUnitMiddle{32};
inline constexpr Field<Lsn> kPreviousPageLsn{36};
inline constexpr Field<u16> kUnitTop{46};

// INSERT_ROWS, DELETE_ROWS, EXPUNGE_ROWS, MODIFY_ROW, MODIFY_COLUMNS and MODIFY_HEADER.
namespace row {
inline constexpr size_t kSize = 62;
inline constexpr Field<RowsetId> kRowset{48};  // 0 when rows only move
inline constexpr Field<u16> kOffset{56};
inline constexpr Field<u16> kReplacedLength{58};  // MODIFY_ROW
inline constexpr Field<u16> kRowFlags{58};        // INSERT_ROWS and DELETE_ROWS

inline constexpr u16 kHalfOfUpdate = 0x0001;
inline constexpr u16 kOverwritesGhost = 0x0002;
inline constexpr u16 kVersionsGhost = 0x0100;
}  // namespace row

namespace format_page {
inline constexpr size_t kSize = 80;
inline constexpr Field<PageType> kType{48};
inline constexpr Field<u8> kTypeFlags{49};
inline constexpr Field<u8> kLevel{50};
inline constexpr Field<PageId> kPrevious{52};
inline constexpr Field<u16> kFixedLength{58};
inline constexpr Field<PageId> kNext{60};
inline constexpr Field<PageId> kIamRangeStart{68};  // only ever seen as 1:0
}  // namespace format_page

namespace delete_split {
inline constexpr size_t kSize = 60;
inline constexpr Field<PageId> kReceivingPage{48};
inline constexpr Field<u16> kCount{54};
inline constexpr Field<u16> kBytesMoved{56};
}  // namespace delete_split

namespace set_bits {
inline constexpr size_t kSize = 54;
inline constexpr Field<u16> kFirstBit{48};
inline constexpr Field<u16> kCount{50};
inline constexpr Field<u8> kValue{52};
}  // namespace set_bits

// Counters in a catalog row. Entries of 16 bytes run until one with offset 0.
namespace count_delta {
inline constexpr Field<u32> kKind{48};
inline constexpr u32 kColumnKind = 2;
inline constexpr size_t kEntries = 80;
inline constexpr size_t kColumnEntries = 88;
inline constexpr size_t kEntrySize = 16;
inline constexpr Field<i64> kEntryValue{0};
inline constexpr Field<u32> kEntryOffset{8};
}  // namespace count_delta

// A page pointer in a sysallocunits row.
namespace root_change {
inline constexpr size_t kSize = 96;
inline constexpr Field<PageId> kNew{72};
inline constexpr Field<PageId> kOld{80};
inline constexpr Field<u32> kOffset{88};
}  // namespace root_change

// Element 0 is the name, and element 1 the login's SID. In 2005, whose record is shorter, the
// session, status and type lie 4 bytes later.
namespace begin_xact {
inline constexpr size_t kSize = 76;
inline constexpr size_t kSize2005 = 48;
inline constexpr Field<u32> kSession{24};
inline constexpr Field<u32> kStatus{28};
inline constexpr Field<u8> kType{32};
inline constexpr Field<LogTime> kTime{40};
inline constexpr Field<TransactionId> kOldestOpen{64};
inline constexpr Field<TransactionId> kParent{70};

inline constexpr u32 kMarked = 0x40000;
inline constexpr u8 kOrdinary = 1;
inline constexpr u8 kSystem = 3;
}  // namespace begin_xact

// COMMIT_XACT and ABORT_XACT. A marked commit has four elements, the last being the mark's name.
namespace end_xact {
inline constexpr size_t kSize = 80;
inline constexpr Field<LogTime> kTime{24};
inline constexpr Field<Lsn> kBeginLsn{32};
inline constexpr Field<u32> kReplicatedRecords{48};
inline constexpr size_t kMarkElements = 4;
}  // namespace end_xact

namespace checkpoint {
inline constexpr Field<LogTime> kTime{24};
inline constexpr Field<Lsn> kRecoveryStart{32};  // END_CKPT only
inline constexpr Field<u16> kDatabaseVersion{42};
// In an entry of XACT_CKPT's element 0, which lists the open transactions.
inline constexpr Field<TransactionId> kOpenTransaction{0};
inline constexpr Field<Lsn> kOpenBeginLsn{8};
}  // namespace checkpoint

namespace hobt_ddl {
inline constexpr Field<TransactionId> kRowsetAbove16Bits{24};  // six bytes, like that type
inline constexpr Field<u32> kAction{32};
inline constexpr u32 kCreate = 1;
inline constexpr u32 kAlter = 2;
inline constexpr u32 kDrop = 3;
}  // namespace hobt_ddl

}  // namespace record

// The elements of a record, taken one after another.
class Elements {
 public:
  explicit Elements(ByteView bytes) : bytes_(bytes) {
    const size_t fixed = bytes[record::kFixedLength];
    if (fixed + 2 <= bytes.size()) {
      lengths_ = bytes.sub(fixed + 2, size_t{2} * bytes.get<u16>(fixed));
      offset_ = fixed + 2 + lengths_.size();
    }
  }

  size_t count() const { return lengths_.size() / 2; }

  ByteView next() {
    const size_t length = lengths_.get<u16>(2 * taken_++);
    if (length == 0) {
      return {};
    }
    offset_ = round_up(offset_, record::kElementAlignment) + length;
    return bytes_.sub(offset_ - length, length);
  }

  Elements& skip(size_t elements) {
    for (; elements != 0; --elements) {
      next();
    }
    return *this;
  }

 private:
  ByteView bytes_;
  ByteView lengths_;
  size_t offset_ = 0;
  size_t taken_ = 0;
};

// A view of one record, which is at least record::kHeaderSize long.
struct Record {
  Lsn lsn;
  ByteView bytes;

  template <class T>
  T operator[](Field<T> field) const {
    return bytes[field];
  }

  Operation operation() const { return in_header(record::kOperation); }
  Context context() const { return in_header(record::kContext); }
  TransactionId transaction() const { return in_header(record::kTransaction); }
  bool has_flag(u16 flag) const { return (in_header(record::kFlags) & flag) != 0; }
  bool is_compensation() const { return has_flag(record::kCompensation); }

  // Only for operations that have elements: after the others comes padding.
  Elements elements() const { return Elements(bytes); }

  // Only for operations that change a page.
  PageId page() const { return bytes[record::kPage]; }
  u16 slot() const { return bytes[record::kSlot]; }
  AllocationUnitId allocation_unit() const {
    return allocation_unit_id(bytes[record::kUnitTop], bytes[record::kUnitMiddle]);
  }

 private:
  template <class T>
  T in_header(Field<T> field) const {
    return Wire<T>::load(bytes.data() + field.offset);
  }
};

// BEGIN_XACT, whatever version wrote it.
struct BeginRecord {
  explicit BeginRecord(const Record& begin);

  u32 session = 0;
  bool is_system = false;
  bool is_marked = false;
  LogTime time;
  TransactionId parent{};  // zero if there is none, and before 2012
  ByteView name;           // UTF-16
  ByteView login_sid;
};

// The UTF-16 name of the mark that a COMMIT_XACT carries; empty if it has none.
ByteView mark_of_commit(const Record& commit);

}  // namespace trnkit

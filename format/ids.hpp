// The ids by which pages and log records name things.
#pragma once

#include <compare>
#include <string>
#include <utility>

#include "base/bytes.hpp"
#include "lsn/lsn.hpp"

namespace trnkit {

enum class ObjectId : i32 {};
enum class RowsetId : u64 {};  // also called the partition id
enum class AllocationUnitId : u64 {};

// Pages and records keep only the top and middle parts of an allocation unit's id.
constexpr AllocationUnitId allocation_unit_id(u16 top, u32 middle) {
  return AllocationUnitId{u64{top} << 48 | u64{middle} << 16};
}
constexpr u16 top_part(AllocationUnitId id) { return static_cast<u64>(id) >> 48; }
constexpr u32 middle_part(AllocationUnitId id) { return static_cast<u64>(id) >> 16; }

// All zero means none.
struct PageId {
  u16 file = 0;
  u32 page = 0;

  constexpr bool is_null() const { return file == 0; }
  constexpr u64 packed() const { return u64{file} << 32 | page; }

  friend constexpr auto operator<=>(const PageId&, const PageId&) = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash state, PageId id) {
    return Hash::combine(std::move(state), id.packed());
  }
};

// The address of a record.
struct Rid {
  PageId page;
  u16 slot = 0;

  constexpr u64 packed() const { return page.packed() << 16 | slot; }

  friend constexpr auto operator<=>(const Rid&, const Rid&) = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash state, Rid id) {
    return Hash::combine(std::move(state), id.packed());
  }
};

inline std::string to_string(PageId id) { return fmt::format("{}:{}", id.file, id.page); }

template <>
struct Wire<PageId> {
  static constexpr size_t kSize = 6;
  static PageId load(const u8* at) { return {Wire<u16>::load(at + 4), Wire<u32>::load(at)}; }
  static void store(u8* at, PageId id) {
    Wire<u32>::store(at, id.page);
    Wire<u16>::store(at + 4, id.file);
  }
};

template <>
struct Wire<Rid> {
  static constexpr size_t kSize = 8;
  static Rid load(const u8* at) { return {Wire<PageId>::load(at), Wire<u16>::load(at + 6)}; }
  static void store(u8* at, Rid id) {
    Wire<PageId>::store(at, id.page);
    Wire<u16>::store(at + 6, id.slot);
  }
};

}  // namespace trnkit

template <>
struct fmt::formatter<trnkit::PageId> : trnkit::FormatWithToString<trnkit::PageId> {};

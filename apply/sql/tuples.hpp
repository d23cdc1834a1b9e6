// Rows as every SQL target takes them. The framing is that of PostgreSQL's binary COPY: a
// big-endian u16 of fields, each a big-endian i32 length, -1 for NULL, and the bytes of its Form.
#pragma once

#include <functional>
#include <optional>

#include "apply/sql/sql_table.hpp"
#include "apply/target_options.hpp"
#include "base/error.hpp"
#include "logparse/rows/row.hpp"

namespace trnkit {

// The target will not take some row. Other rows may do.
class RowRefused : public Error {
 public:
  enum class Cause : u8 {
    duplicate,  // of a key or unique index
    missing,    // the row to update or delete
    constraint,
    value,
    too_long,
  };

  RowRefused(Cause cause, const std::string& reason) : Error("{}", reason), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

using SqlField = std::optional<ByteView>;
using Tuple = std::span<const SqlField>;

// Hands runs of whole tuples to a sink.
using ChunkSink = std::function<void(ByteView)>;
using ChunkSource = std::function<void(const ChunkSink&)>;

// Splits the tuple at the start of `chunk`, and gives the rest.
ByteView split_tuple(ByteView chunk, std::vector<SqlField>& fields);

template <class Visit>
void for_each_tuple(const ChunkSource& source, Visit visit) {
  std::vector<SqlField> fields;
  source([&](ByteView chunk) {
    while (!chunk.empty()) {
      chunk = split_tuple(chunk, fields);
      visit(Tuple(fields));
    }
  });
}

// Holds scratch space, so each thread needs its own.
class TupleEncoder {
 public:
  TupleEncoder(const SqlTable& table, Action action, const TargetOptions& options);

  // Throws RowRefused for a value that its column cannot store.
  void append(Buffer& out, std::span<const Cell> cells);
  void append(Buffer& out, const RowLayout& layout, const RowImage& image) {
    append(out, decoder_.decode(layout, image));
  }

 private:
  void append_field(Buffer& out, const SqlColumn& column, const Cell& cell);
  bool append_value(Buffer& out, const SqlColumn& column, ByteView bytes);
  bool append_companion(Buffer& out, const SqlColumn& column, ByteView bytes);
  bool append_shape(Buffer& out, Form form, const ColumnType& type, ByteView bytes) const;
  DateTime read_time(const SqlColumn& column, ByteView bytes) const;
  void fit_characters(Buffer& out, size_t start, const SqlColumn& column) const;
  void enforce_limits(Buffer& out, size_t start, const SqlColumn& column) const;
  void require_no_companion(const SqlColumn& column, const Cell& cell);

  const SqlTable& table_;
  std::span<const size_t> columns_;
  bool writes_values_;
  const ValueOptions& values_;
  SridChoice srid_;
  RowDecoder decoder_;
  Buffer scratch_;
};

}  // namespace trnkit

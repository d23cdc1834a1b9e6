// Writes changes as a T-SQL script that runs as one transaction, or not at all.
//
// Every statement is one line. An UPDATE or DELETE names the whole row that it expects, and the
// line after it throws unless exactly one row matched.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "apply/encoders/encoder.hpp"

namespace trnkit::tsql {

// What stands before and after the statements.
std::string_view script_opening();
std::string_view script_closing();

// A foreign key with the table that it belongs to.
struct Reference {
  std::string schema;
  std::string table;
  ForeignKey key;
};

inline bool refers_to(const ForeignKey& key, const Table& table) {
  return key.referenced_id == table.id;
}

class ScriptWriter {
 public:
  // A DELETE that would cascade along one of `references` throws instead.
  explicit ScriptWriter(Buffer& out, std::vector<Reference> references = {})
      : out_(out), references_(std::move(references)) {}

  void comment(std::string_view text);

  // A comment that names the transaction.
  void introduce(const Commit& commit);

  // Throws InputError for a value that is not known.
  void write(const Change& change);

  // Makes the script throw if the ddl change that is written next would destroy values.
  void forbid_losses(const Change& change);

  // Call before the script ends or another writer continues it.
  void finish() { allow_identity(nullptr); }

 private:
  struct Plan {
    std::string name;
    std::string name_in_messages;
    std::vector<std::string> key;      // quoted
    std::vector<std::string> columns;  // quoted; empty for those that the server sets
    bool has_identity = false;
  };
  using Cells = std::span<const Cell>;

  const Plan& plan_of(const Table& table);
  void insert(const Change& change, Cells row);
  void update(const Change& change, Cells before, Cells after);
  void remove(const Change& change, Cells row);
  void restructure(const SchemaChange& ddl);
  void append_value(const Table& table, size_t column, const Cell& cell);
  void append_where(const Change& change, Cells row);
  void forbid_cascade(const Change& change, Cells row, const Reference& reference);
  void append_throw(const Change& change, std::string_view problem);
  void allow_identity(const Plan* plan);
  void end_batch();

  Buffer& out_;
  std::vector<Reference> references_;
  std::map<const Table*, Plan> plans_;
  RowDecoder before_;
  RowDecoder after_;
  const Plan* identity_allowed_ = nullptr;
  size_t statements_in_batch_ = 0;
};

// The `tsql` format of `changes`.
std::unique_ptr<Encoder> make_encoder();

}  // namespace trnkit::tsql

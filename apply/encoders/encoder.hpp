// From batches of changes to the bytes of a text format.
#pragma once

#include <memory>
#include <string>

#include "logparse/changes/change.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

struct EncoderOptions {
  SridChoice srid;
  std::string database;               // the source's name, for debezium
  std::string server = "trnkit";      // Debezium's topic prefix
  bool connect_schemas = false;       // debezium: wrap each key and value with its Connect schema
  bool transaction_metadata = false;  // debezium: BEGIN and END events
};

class Encoder {
 public:
  virtual ~Encoder() = default;

  // What comes before the first batch and after the last.
  virtual Buffer prologue() const { return {}; }
  virtual Buffer epilogue() const { return {}; }

  // Many threads may call this at once. Throws InputError, naming the table and the column, for a
  // value that cannot be decoded.
  virtual Buffer encode(const ChangeBatch& batch) const = 0;
};

// These throw UsageError for an unknown format.

// A line for each event. Formats: json, debezium, dms.
std::unique_ptr<Encoder> make_event_encoder(std::string_view format, const EncoderOptions& options);

// A line for the `after` row of each change, all of which belong to `table`. Formats: json, csv.
std::unique_ptr<Encoder> make_row_encoder(std::string_view format, const Table& table,
                                          const EncoderOptions& options);

// A table's schema as a JSON object on one line, as `tables --json` and ddl events show it.
std::string table_json(const Table& table);

}  // namespace trnkit

// From batches of changes to the bytes of a text format.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/observer.hpp"
#include "base/pipeline.hpp"
#include "logparse/changes/change.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

struct EncoderOptions {
  SridChoice srid;
  std::string database;                // the source's name
  std::string server = "trnkit";       // the start of every topic's name
  bool with_keys = false;              // lines are whole messages: topic, key and value
  bool without_large_columns = false;  // for formats with fixed columns, under --lob none
  Observer* observer = nullptr;

  // For debezium, after its connector's settings.
  bool connect_schemas = false;
  bool transaction_metadata = false;
  bool without_tombstones = false;
  std::string decimal_handling = "precise";  // or "string" or "double"
  std::string time_precision = "adaptive";   // or "isostring"
};

// Throws UsageError if an option is set that means nothing to the format.
void check_encoder_options(std::string_view format, const EncoderOptions& options);

class Encoder {
 public:
  virtual ~Encoder() = default;

  // What comes before the first batch and after the last.
  virtual Buffer prologue() const { return {}; }
  virtual Buffer epilogue() const { return {}; }

  // Many threads may call this at once. Throws InputError, naming the table and the column, for a
  // value that cannot be decoded.
  virtual Buffer encode(const ChangeBatch& batch) const = 0;

  // For a stream, in which a transaction can span batches: call this for each in order, and run the
  // results on any thread.
  virtual std::function<Buffer()> schedule(ChangeBatch batch);
};

// Encodes in parallel what `next` gives until it gives nothing, with the prologue and the epilogue.
void encode_all(Encoder& encoder, Workers& workers,
                const std::function<std::optional<ChangeBatch>()>& next,
                const std::function<void(ByteView)>& write);

// These throw UsageError for an unknown format.

// A line for each event. Formats: json, debezium, dms.
std::unique_ptr<Encoder> make_event_encoder(std::string_view format, const EncoderOptions& options);

// A line for the `after` row of each change, all of which belong to `table`. Formats: json, csv,
// debezium, dms.
std::unique_ptr<Encoder> make_row_encoder(std::string_view format, const Table& table,
                                          const EncoderOptions& options);

// A table's schema as a JSON object on one line, as `tables --json` and ddl events show it.
std::string table_json(const Table& table);

}  // namespace trnkit

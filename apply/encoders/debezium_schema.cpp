#include "apply/encoders/debezium_schema.hpp"

#include "apply/encoders/messages.hpp"
#include "apply/row_key.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {
namespace {

struct ConnectType {
  JsonForm form;
  std::string type;
  std::string name;  // of a logical type
};

ConnectType connect_time_type(const NeutralType& type, const EncoderOptions& options) {
  const std::string package = "io.debezium.time.";
  if (type.kind == Neutral::timestamp_offset) {
    return {JsonForm::utc_string, "string", package + "ZonedTimestamp"};
  }
  const std::string noun =
      type.kind == Neutral::date ? "Date" : (type.kind == Neutral::time ? "Time" : "Timestamp");
  if (options.time_precision == "isostring") {
    return {JsonForm::utc_string, "string", package + "Iso" + noun};
  }
  if (type.kind == Neutral::date) {
    return {JsonForm::days, "int32", package + noun};
  }
  if (type.scale <= 3) {
    return {JsonForm::milliseconds, type.kind == Neutral::time ? "int32" : "int64", package + noun};
  }
  return type.scale <= 6 ? ConnectType{JsonForm::microseconds, "int64", package + "Micro" + noun}
                         : ConnectType{JsonForm::nanoseconds, "int64", package + "Nano" + noun};
}

ConnectType connect_type(const ColumnType& type, const EncoderOptions& options) {
  const JsonForm native = native_json_form(type);
  switch (const NeutralType neutral = neutral_type(type); neutral.kind) {
    using enum Neutral;
    case boolean:
      return {native, "boolean"};
    case uint8:
    case int16:
      return {native, "int16"};
    case int32:
    case int64:
      return {native, to_string(neutral)};
    case float32:
      return {native, "float"};
    case float64:
      return {native, "double"};
    case decimal:
      if (options.decimal_handling == "precise") {
        return {JsonForm::decimal_bytes, "bytes", "org.apache.kafka.connect.data.Decimal"};
      }
      return options.decimal_handling == "double" ? ConnectType{JsonForm::decimal_number, "double"}
                                                  : ConnectType{native, "string"};
    case date:
    case time:
    case timestamp:
    case timestamp_offset:
      return connect_time_type(neutral, options);
    case binary:
    case opaque:
      return {JsonForm::base64, "bytes"};
    case xml:
      return {native, "string", "io.debezium.data.Xml"};
    case variant:
    case vector:
      return {JsonForm::text_form, "string"};
    default:
      return {native, "string"};
  }
}

std::string connect_field(std::string_view name, std::string_view type, bool optional = false,
                          std::string_view more = "") {
  return fmt::format(R"({{"type":"{}","optional":{}{},"field":{}}})", type, optional, more,
                     json_string(name));
}

// The members that follow "type" and "optional" in the schema of a struct.
std::string connect_members(std::string_view name, const std::vector<std::string>& fields) {
  return fmt::format(R"(,"name":{},"fields":{})", json_string(name),
                     json_array(fields, std::identity{}));
}

std::string connect_struct(std::string_view name, const std::vector<std::string>& fields) {
  return fmt::format(R"({{"type":"struct","optional":false{}}})", connect_members(name, fields));
}

std::string connect_column(const Column& column, const EncoderOptions& options) {
  const ConnectType type = connect_type(column.type, options);
  std::string more = type.name.empty() ? "" : fmt::format(R"(,"name":"{}","version":1)", type.name);
  if (type.form == JsonForm::decimal_bytes) {
    const NeutralType neutral = neutral_type(column.type);
    more += fmt::format(R"(,"parameters":{{"scale":"{}","connect.decimal.precision":"{}"}})",
                        neutral.scale, neutral.precision);
  }
  return connect_field(column.name, type.type, column.nullable, more);
}

std::string connect_source_field() {
  return connect_field(
      "source", "struct", false,
      connect_members(
          "io.debezium.connector.sqlserver.Source",
          {connect_field("version", "string"), connect_field("connector", "string"),
           connect_field("name", "string"), connect_field("ts_ms", "int64"),
           connect_field("snapshot", "string", true), connect_field("db", "string"),
           connect_field("sequence", "string", true), connect_field("ts_us", "int64", true),
           connect_field("ts_ns", "int64", true), connect_field("schema", "string"),
           connect_field("table", "string"), connect_field("change_lsn", "string", true),
           connect_field("commit_lsn", "string", true),
           connect_field("event_serial_no", "int64", true)}));
}

}  // namespace

JsonStyle debezium_style(const EncoderOptions& options) {
  return {[options](const ColumnType& type) { return connect_type(type, options).form; },
          options.srid, "__debezium_unavailable_value"};
}

std::string connect_key_schema(const Table& table, const EncoderOptions& options) {
  std::vector<std::string> fields;
  for (const size_t column : row_key(table)) {
    fields.push_back(connect_column(table.columns[column], options));
  }
  return connect_struct(topic_name(options, table) + ".Key", fields);
}

std::string connect_value_schema(const Table& table, const EncoderOptions& options) {
  std::vector<std::string> fields;
  fields.reserve(table.columns.size());
  for (const Column& column : table.columns) {
    fields.push_back(connect_column(column, options));
  }
  const std::string topic = topic_name(options, table);
  const std::string row = connect_members(topic + ".Value", fields);
  const std::string block = connect_members(
      "event.block", {connect_field("id", "string"), connect_field("total_order", "int64"),
                      connect_field("data_collection_order", "int64")});
  return connect_struct(
      topic + ".Envelope",
      {connect_field("before", "struct", true, row), connect_field("after", "struct", true, row),
       connect_source_field(), connect_field("transaction", "struct", true, block),
       connect_field("op", "string"), connect_field("ts_ms", "int64", true),
       connect_field("ts_us", "int64", true), connect_field("ts_ns", "int64", true)});
}

std::string connect_transaction_key_schema() {
  return connect_struct("io.debezium.connector.common.TransactionMetadataKey",
                        {connect_field("id", "string")});
}

std::string connect_transaction_value_schema() {
  const std::string collection = connect_struct(
      "event.collection",
      {connect_field("data_collection", "string"), connect_field("event_count", "int64")});
  return connect_struct(
      "io.debezium.connector.common.TransactionMetadataValue",
      {connect_field("status", "string"), connect_field("id", "string"),
       connect_field("event_count", "int64", true),
       connect_field("data_collections", "array", true, R"(,"items":)" + collection),
       connect_field("ts_ms", "int64")});
}

}  // namespace trnkit

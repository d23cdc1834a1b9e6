// The messages that AWS DMS sends to Kafka and Kinesis, with its settings for transaction details,
// control details, table alterations, NULLs and before images all on.
#include "apply/encoders/planned_format.hpp"
#include "apply/encoders/schema_json.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {
namespace {

JsonForm dms_json_form(const ColumnType& type) {
  switch (const JsonForm native = native_json_form(type)) {
    case JsonForm::decimal_string:
      return JsonForm::decimal_number;
    case JsonForm::typed_variant:
    case JsonForm::number_array:
      return JsonForm::text_form;
    case JsonForm::labelled_bytes:
      return JsonForm::base64;
    default:
      return native;
  }
}

std::string dms_table_definition(const Table& table) {
  std::string columns;
  for (const Column& column : table.columns) {
    const NeutralType type = neutral_type(column.type);
    columns += fmt::format(R"({}{}:{{"type":"{}")", columns.empty() ? "" : ",",
                           json_string(column.name), type.dms_name);
    if (type.kind == Neutral::decimal) {
      columns += fmt::format(R"(,"precision":{},"scale":{})", type.precision, type.scale);
    } else if (type.length != 0 && type.kind != Neutral::vector) {
      columns += fmt::format(R"(,"length":{})", type.length);
    }
    columns += fmt::format(R"(,"nullable":{}}})", column.nullable);
  }
  return fmt::format(R"({{"columns":{{{}}},"primary-key":{}}})", columns, key_names_json(table));
}

std::string_view dms_control_operation(const Change& change) {
  static constexpr const char* kByAction[] = {"add-column", "drop-column", "rename-column",
                                              "column-type-change"};
  if (change.op == Op::truncate) {
    return "truncate-table";
  }
  if (change.ddl->before == nullptr || change.ddl->after == nullptr) {
    return change.ddl->before == nullptr ? "create-table" : "drop-table";
  }
  if (renames_table(*change.ddl)) {
    return "rename-table";
  }
  const std::vector<ColumnChange> columns = column_changes(*change.ddl);
  return columns.size() == 1 ? kByAction[static_cast<size_t>(columns[0].action)] : "change-columns";
}

std::string dms_control(const Change& change) {
  if (change.op == Op::truncate || change.ddl->after == nullptr) {
    return "{}";
  }
  const Table* old = change.ddl->before;
  std::string text = R"({"table-def":)" + dms_table_definition(*change.ddl->after);
  if (old != nullptr) {
    text += R"(,"old-table-def":)" + dms_table_definition(*old);
  }
  if (renames_table(*change.ddl)) {
    text += fmt::format(R"(,"old-schema-name":{},"old-table-name":{})", json_string(old->schema),
                        json_string(old->name));
  }
  return text + "}";
}

class DmsWriter {
 public:
  static constexpr bool kNeedsUtc = true;

  struct Plan : TableMessagePlan {
    Plan(const Table& table, const EncoderOptions& options)
        : TableMessagePlan(table, options, {dms_json_form, options.srid}),
          names(fmt::format(R"(","partition-key-type":"{}","schema-name":{},"table-name":{},)",
                            !has_key ? "schema-table" : "primary-key", json_string(table.schema),
                            json_string(table.name))) {}

    Literal names;
  };

  DmsWriter(const MessageRun& work, const EncoderOptions& /*options*/, MessageWriter& out)
      : is_load_(work.is_load), out_(out), previous_(work.previous) {}

  void start_commit(const Commit& commit) {
    commit_ = commit;
    write_utc_time(time_.data(), commit_unix_microseconds(commit), 'T');
  }

  void write(const Change& change, const Plan& plan) {
    static constexpr std::string_view kOperations[] = {"insert", "update", "delete"};
    Buffer& bytes = out_.bytes;
    images_.decode(change);
    images_.begin(out_, plan, change);
    if (change.op >= Op::truncate) {
      bytes.append(R"({"control":)" + dms_control(change));
      append_metadata(change, plan, "control", dms_control_operation(change));
    } else {
      bytes.append(R"({"data":)");
      images_.append(bytes, plan.row, images_.current());
      if (change.op == Op::update) {
        bytes.append(R"(,"before-image":)");
        images_.append(bytes, plan.row, images_.before);
      }
      append_metadata(change, plan, "data",
                      is_load_ ? "load" : kOperations[static_cast<size_t>(change.op)]);
    }
    images_.append_incomplete(bytes, *change.table);
    bytes.push_back('}');
    out_.end();
  }

  static void finish() {}

 private:
  void append_metadata(const Change& change, const Plan& plan, std::string_view record_type,
                       std::string_view operation) {
    constexpr size_t kSpace = 640;
    char* at = out_.bytes.room(plan.names.space() + kSpace);
    at = std::copy(time_.begin(), time_.end(), write_literal(at, R"(,"metadata":{"timestamp":")"));
    at = std::copy(record_type.begin(), record_type.end(),
                   write_literal(at, R"(Z","record-type":")"));
    at = std::copy(operation.begin(), operation.end(), write_literal(at, R"(","operation":")"));
    at = write_literal(plan.names.write(at), R"("transaction-id":)");
    at = write_integer(at, static_cast<i64>(commit_.transaction));
    at = is_load_ ? at : write_record_ids(at);
    at = std::copy(time_.begin(), time_.end(), write_literal(at, R"(,"commit-timestamp":")"));
    at = write_position(write_literal(at, R"(Z","stream-position":")"), commit_.lsn, change.lsn,
                        change.seq);
    out_.bytes.advance_to(write_literal(at, "\"}"));
  }

  char* write_record_ids(char* at) {
    const EventNumber previous = std::exchange(previous_, previous_.after(commit_));
    at = write_integer(write_literal(at, R"(,"transaction-record-id":)"),
                       static_cast<i64>(previous_.number));
    if (previous.number == 0) {
      return at;
    }
    at = write_integer(write_literal(at, R"(,"prev-transaction-id":)"),
                       static_cast<i64>(previous.transaction));
    return write_integer(write_literal(at, R"(,"prev-transaction-record-id":)"),
                         static_cast<i64>(previous.number));
  }

  bool is_load_;
  MessageWriter& out_;
  EventNumber previous_;
  ChangeImages images_;
  Commit commit_;
  std::array<char, kUtcTimeSize> time_{};
};

}  // namespace

std::unique_ptr<MessageFormat> make_dms_format(const EncoderOptions& options) {
  return std::make_unique<PlannedFormat<DmsWriter>>(options);
}

}  // namespace trnkit

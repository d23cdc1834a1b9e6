// The events of Debezium's SQL Server connector. Its processing times are commit times here, so
// that the same input always gives the same bytes.
#include "apply/encoders/debezium_schema.hpp"
#include "apply/encoders/planned_format.hpp"

namespace trnkit {
namespace {

std::string payload_opening(const std::string& schema) {
  return fmt::format(R"({{"schema":{},"payload":)", schema);
}

class DebeziumWriter {
 public:
  static constexpr bool kNeedsUtc = true;

  struct Plan : TableMessagePlan {
    Plan(const Table& table, const EncoderOptions& options)
        : TableMessagePlan(table, options, debezium_style(options)),
          source(fmt::format(
              R"(,"source":{{"version":"trnkit","connector":"sqlserver","name":{},"db":{},)"
              R"("sequence":null,"schema":{},"table":{},)",
              json_string(options.server), json_string(options.database), json_string(table.schema),
              json_string(table.name))) {
      if (options.connect_schemas) {
        key_opening = payload_opening(connect_key_schema(table, options));
        value_opening = payload_opening(connect_value_schema(table, options));
      }
    }

    Literal source;
    std::string key_opening;
    std::string value_opening;
  };

  DebeziumWriter(const MessageRun& work, const EncoderOptions& options, MessageWriter& out)
      : work_(work),
        options_(options),
        out_(out),
        open_(work.open),
        counts_(options.transaction_metadata && !work.is_load) {}

  void start_commit(const Commit& commit) {
    if (commit.lsn != open_.commit.lsn) {
      end_transaction();
      open_.commit = commit;
    }
    write_text(commit_lsn_.data(), commit.lsn);
    const i64 microseconds = commit_unix_microseconds(commit);
    char* at = write_integer(write_literal(times_.data(), R"("ts_ms":)"), microseconds / 1000);
    at = write_integer(write_literal(at, R"(,"ts_us":)"), microseconds);
    at = write_integer(write_literal(at, R"(,"ts_ns":)"),
                       static_cast<i64>(microseconds * u64{1000}));
    times_size_ = at - times_.data();
  }

  void write(const Change& change, const Plan& plan) {
    if (!is_data_event(change)) {
      return;
    }
    if (counts_ && open_.events == 0) {
      write_boundary("BEGIN", R"("event_count":null,"data_collections":null)");
    }
    Buffer& bytes = out_.bytes;
    images_.decode(change);
    begin(change, plan);
    bytes.append(plan.value_opening);
    append_image(R"({"before":)", plan, images_.before);
    append_image(R"(,"after":)", plan, images_.after);
    append_envelope(change, plan);
    images_.append_incomplete(bytes, *change.table);
    bytes.append(options_.connect_schemas ? "}}" : "}");
    if (!out_.has_keys() || !ChangeImages::has_key(plan, change)) {
      return out_.end();
    }
    if (const std::span<const Cell> other = images_.counterpart(change); !other.empty()) {
      out_.begin_header(change.op == Op::remove ? "__debezium.newkey" : "__debezium.oldkey");
      append_key(plan, other);
    }
    out_.end();
    if (change.op == Op::remove && !options_.without_tombstones) {
      begin(change, plan);
      out_.end();
    }
  }

  void finish() {
    if (ends_transaction(work_.run)) {
      end_transaction();
    }
  }

 private:
  void begin(const Change& change, const Plan& plan) {
    out_.begin(plan.topic, &change);
    if (out_.has_keys() && ChangeImages::has_key(plan, change)) {
      append_key(plan, images_.current());
    }
    out_.begin_value();
  }

  void append_key(const Plan& plan, std::span<const Cell> cells) {
    out_.bytes.append(plan.key_opening);
    images_.append(out_.bytes, plan.key, cells);
    out_.bytes.append(options_.connect_schemas ? "}" : "");
  }

  void append_image(std::string_view key, const Plan& plan, std::span<const Cell> cells) {
    out_.bytes.append(key);
    if (cells.empty()) {
      out_.bytes.append("null");
    } else {
      images_.append(out_.bytes, plan.row, cells);
    }
  }

  void append_envelope(const Change& change, const Plan& plan) {
    constexpr size_t kSpace = 768;
    char* at = write_times(plan.source.write(out_.bytes.room(plan.source.space() + kSpace)));
    if (work_.is_load) {
      at = write_literal(at, R"(,"snapshot":"true","change_lsn":null,"event_serial_no":null)");
    } else {
      at = write_text(write_literal(at, R"(,"snapshot":"false","change_lsn":")"), change.lsn);
      // Debezium reads an update from two rows of a change table, and gives the second's number.
      at = write_integer(write_literal(at, R"(","event_serial_no":)"),
                         change.seq + (change.op == Op::update ? 1 : 0));
    }
    at = write_commit_lsn(write_literal(at, R"(,"commit_lsn":")"));
    if (counts_) {
      const u64 order = open_.count(change);
      at = write_commit_lsn(write_literal(at, R"("},"transaction":{"id":")"));
      at = write_integer(write_literal(at, R"(","total_order":)"), open_.events);
      at = write_integer(write_literal(at, R"(,"data_collection_order":)"), order);
      at = write_literal(at, R"(},"op":")");
    } else {
      at = write_literal(at, R"("},"transaction":null,"op":")");
    }
    *at = work_.is_load && change.op == Op::insert ? 'r' : "cudtt"[static_cast<size_t>(change.op)];
    out_.bytes.advance_to(write_times(write_literal(at + 1, "\",")));
  }

  char* write_times(char* at) const {
    std::memcpy(at, times_.data(), times_.size());
    return at + times_size_;
  }

  char* write_commit_lsn(char* at) const {
    std::memcpy(at, commit_lsn_.data(), commit_lsn_.size());
    return at + commit_lsn_.size();
  }

  void end_transaction() {
    if (open_.events == 0) {
      return;
    }
    const std::string tables = json_array(open_.events_by_table, [this](const auto& entry) {
      return fmt::format(R"({{"data_collection":{},"event_count":{}}})",
                         json_string(options_.database + "." + entry.first), entry.second);
    });
    write_boundary("END",
                   fmt::format(R"("event_count":{},"data_collections":{})", open_.events, tables));
    open_ = {};
  }

  void write_boundary(std::string_view status, std::string_view counts) {
    static const std::string key_opening = payload_opening(connect_transaction_key_schema());
    static const std::string value_opening = payload_opening(connect_transaction_value_schema());
    const auto append = [this](const std::string& opening, const std::string& payload) {
      out_.bytes.append(options_.connect_schemas ? opening + payload + "}" : payload);
    };
    out_.begin(legal_topic(options_.server + ".transaction"), nullptr);
    if (out_.has_keys()) {
      append(key_opening, fmt::format(R"({{"id":"{}"}})", open_.commit.lsn));
    }
    out_.begin_value();
    append(value_opening,
           fmt::format(R"({{"status":"{}","id":"{}",{},"ts_ms":{}}})", status, open_.commit.lsn,
                       counts, commit_unix_microseconds(open_.commit) / 1000));
    out_.end();
  }

  const MessageRun& work_;
  const EncoderOptions& options_;
  MessageWriter& out_;
  TransactionTally open_;
  bool counts_;
  ChangeImages images_;
  std::array<char, Lsn::kTextSize> commit_lsn_{};
  std::array<char, 96> times_{};
  size_t times_size_ = 0;
};

}  // namespace

std::unique_ptr<MessageFormat> make_debezium_format(const EncoderOptions& options) {
  return std::make_unique<PlannedFormat<DebeziumWriter>>(options);
}

}  // namespace trnkit

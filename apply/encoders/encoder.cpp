#include "apply/encoders/encoder.hpp"

#include "apply/encoders/csv_row.hpp"
#include "apply/encoders/json_row.hpp"
#include "apply/encoders/messages.hpp"

namespace trnkit {
namespace {

class MessageLineEncoder : public Encoder {
 public:
  MessageLineEncoder(std::string_view format, const EncoderOptions& options, bool is_load)
      : format_(make_message_format(format, options)),
        options_(options),
        is_load_(is_load),
        needs_sequence_(!is_load && (format != "json" || options.with_keys)),
        sequencer_(options) {}

  Buffer encode(const ChangeBatch& batch) const override {
    const ChangeRun borrowed{{std::shared_ptr<void>(), &batch}, batch.changes};
    if (!needs_sequence_) {
      return lines({borrowed, is_load_});
    }
    MessageSequencer alone(options_);
    Buffer text = lines(alone.next(borrowed));
    text.append(lines(alone.finish()).view());
    return text;
  }

  std::function<Buffer()> schedule(ChangeBatch batch) override {
    if (!needs_sequence_) {
      return Encoder::schedule(std::move(batch));
    }
    return [this, work = sequencer_.next(whole_run(std::move(batch)))] { return lines(work); };
  }

 private:
  Buffer lines(const MessageRun& work) const {
    MessageWriter out(options_.with_keys ? Framing::keyed_lines : Framing::value_lines);
    format_->write(work, out);
    return std::move(out.bytes);
  }

  std::unique_ptr<MessageFormat> format_;
  EncoderOptions options_;
  bool is_load_;
  bool needs_sequence_;
  MessageSequencer sequencer_;
};

template <class Plan>
class RowLineEncoder : public Encoder {
 public:
  RowLineEncoder(const Table& table, Plan plan, std::string line_end, std::string heading)
      : table_name_(table.qualified_name()),
        plan_(std::move(plan)),
        line_end_(std::move(line_end)),
        heading_(std::move(heading)) {}

  Buffer prologue() const override {
    Buffer out;
    out.append(heading_);
    return out;
  }

  Buffer encode(const ChangeBatch& batch) const override {
    constexpr size_t kUsualRowSize = 256;
    Buffer out(batch.changes.size() * kUsualRowSize);
    Buffer scratch;
    RowDecoder decoder;
    try {
      for (const Change& change : batch.changes) {
        plan_.append(out, decoder.decode(*change.layout, change.after), scratch);
        out.append(line_end_);
      }
    } catch (InputError& error) {
      error.add_context(table_name_);
      throw;
    }
    return out;
  }

 private:
  std::string table_name_;
  Plan plan_;
  std::string line_end_;
  std::string heading_;
};

}  // namespace

void check_encoder_options(std::string_view format, const EncoderOptions& options) {
  const EncoderOptions usual;
  for (const auto& [name, is_set] :
       {std::pair{"--connect-schemas", options.connect_schemas},
        {"--transaction-metadata", options.transaction_metadata},
        {"--no-tombstones", options.without_tombstones},
        {"--decimal-handling", options.decimal_handling != usual.decimal_handling},
        {"--time-precision", options.time_precision != usual.time_precision}}) {
    if (is_set && format != "debezium") {
      throw UsageError("{} needs --format debezium", name);
    }
  }
  if (options.with_keys && format != "json" && format != "debezium" && format != "dms") {
    throw UsageError("--with-keys needs --format json, debezium or dms");
  }
}

std::function<Buffer()> Encoder::schedule(ChangeBatch batch) {
  return [this, run = whole_run(std::move(batch))] { return encode(*run.batch); };
}

void encode_all(Encoder& encoder, Workers& workers,
                const std::function<std::optional<ChangeBatch>()>& next,
                const std::function<void(ByteView)>& write) {
  using Job = std::function<Buffer()>;
  write(encoder.prologue().view());
  run_ordered(
      workers,
      [&]() -> std::optional<Job> {
        std::optional<ChangeBatch> batch = next();
        return batch ? std::optional(encoder.schedule(std::move(*batch))) : std::nullopt;
      },
      [](Job& job) { return job(); }, [&](const Buffer& text) { write(text.view()); });
  write(encoder.epilogue().view());
}

std::unique_ptr<Encoder> make_event_encoder(std::string_view format,
                                            const EncoderOptions& options) {
  return std::make_unique<MessageLineEncoder>(format, options, false);
}

std::unique_ptr<Encoder> make_row_encoder(std::string_view format, const Table& table,
                                          const EncoderOptions& options) {
  if (format == "json" && !options.with_keys) {
    return std::make_unique<RowLineEncoder<JsonRowPlan>>(
        table, JsonRowPlan(table, {.srid = options.srid}), "\n", "");
  }
  if (format != "csv") {
    return std::make_unique<MessageLineEncoder>(format, options, true);
  }
  CsvRowPlan plan(table, CsvReader::person, options);
  Buffer heading;
  heading.append("\xef\xbb\xbf");  // without it, Excel reads the file in the local code page
  plan.append_names(heading);
  heading.append("\r\n");
  return std::make_unique<RowLineEncoder<CsvRowPlan>>(table, std::move(plan), "\r\n",
                                                      std::string(heading.chars()));
}

}  // namespace trnkit

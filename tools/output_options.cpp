#include "tools/output_options.hpp"

#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/parquet_program.hpp"

namespace trnkit {
namespace {

void declare_topic_prefix(Command& command, EncoderOptions& options) {
  command.option("--topic-prefix", "NAME", options.server,
                 "The start of topics' names, and Debezium's server name (default: trnkit)");
}

void declare_debezium_options(Command& command, EncoderOptions& options) {
  command.flag("--connect-schemas", options.connect_schemas,
               "debezium: wrap keys and values with their schemas");
  command.flag("--transaction-metadata", options.transaction_metadata,
               "debezium: add BEGIN and END events, and each event's order");
  command.flag("--no-tombstones", options.without_tombstones,
               "debezium: send no empty message after a delete");
  command.choice("--decimal-handling", options.decimal_handling, {"precise", "string", "double"},
                 "debezium: as decimal.handling.mode");
  command.choice("--time-precision", options.time_precision, {"adaptive", "isostring"},
                 "debezium: as time.precision.mode");
}

}  // namespace

void OutputArguments::declare(Command& command, const std::vector<std::string>& formats) {
  command.choice("--format", format_, formats, "What to write (default: json)");
  command.option("--output", "FILE", path_, "Write here; compressed if it ends in .gz or .zst");
  declare_srid(command, srid_);
  command.flag("--with-keys", options_.with_keys,
               "Print whole messages, as Kafka would get them: topic, key and value");
  declare_topic_prefix(command, options_);
  declare_debezium_options(command, options_);
}

EncoderOptions OutputArguments::options(const Source& source, const DecodeOptions& decode) const {
  check_encoder_options(format_, options_);
  EncoderOptions options = options_;
  options.srid = SridChoice::parse(srid_);
  options.database = source.inventory().database().name;
  options.without_large_columns = decode.lob_limit == 0;
  options.observer = &console();
  return options;
}

void declare_fine_times(Command& command, FileOptions& options) {
  command.choice(
      "--fine-times", options.fine_times, {"split", "nanos", "text"},
      "parquet: a seventh digit goes in a column of its own, in nanoseconds, or in text");
}

void declare_kafka_access(Command& command, KafkaOptions& options) {
  command.option("--kafka-properties", "FILE", options.properties_file,
                 "kafka: librdkafka's settings, for TLS and SASL");
  declare_topic_prefix(command, options.messages);
}

void StreamTargetArguments::declare(Command& command, TargetOptions& target) {
  command.choice("--format", target.kafka.format, {"json", "debezium", "dms"},
                 "kafka: the messages (default: json)");
  declare_kafka_access(command, target.kafka);
  declare_debezium_options(command, target.kafka.messages);
  command.option("--file-size", "SIZE", file_size,
                 "csv, parquet: start a new file past this size (default: 256M)");
  command.option("--file-interval", "SECONDS", target.files.interval,
                 "csv, parquet: commit at least this often (default: 60)");
  command.option("--date-folders", "PATTERN", target.files.date_folders,
                 "csv, parquet: put change files in folders such as YYYY/MM/DD");
  command.flag("--csv-header", target.files.csv_header, "csv: start each file with column names");
  declare_fine_times(command, target.files);
}

void StreamTargetArguments::apply(TargetOptions& target) const {
  if (target.kafka.format != "json" && !target.url.starts_with("kafka://")) {
    throw UsageError("--format is for kafka:// targets");
  }
  check_encoder_options(target.kafka.format, target.kafka.messages);
  target.files.most_file_size = parse_size(file_size);
  if (target.url.starts_with("parquet:")) {
    hand_over_to_parquet();
  }
}

}  // namespace trnkit

#include "tools/output_options.hpp"

#include <filesystem>
#include <fstream>

#include <unistd.h>

#include "apply/targets/files/table_file.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"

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

bool is_sql_server_file(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) {
    return false;
  }
  try {
    Observer deaf;
    const Inventory inventory({.paths = {path}}, deaf);
    return true;
  } catch (const UsageError&) {
    return true;  // of several databases
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void OutputArguments::declare(Command& command, const std::vector<std::string>& formats) {
  command.choice("--format", format_, formats, "What to write (default: json)");
  command.option("--output", "FILE", path_, "Write here; compressed if it ends in .gz or .zst");
  command.option("--srid", "stored|default|N", srid_,
                 "Relabel shapes; default gives 0 and 4326, as DMS does");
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

Output::Output(const std::string& path, Workers& workers) : path_(path) {
  if (names_standard_output(path)) {
    return;
  }
  if (is_sql_server_file(path)) {
    throw UsageError("--output {} would replace a backup or database file", path);
  }
  file_.emplace(path, workers);
}

void Output::write(ByteView bytes) {
  has_content_ |= !bytes.empty();
  file_ ? file_->write(bytes) : print(bytes);
}

void Output::keep_partial() {
  if (file_ && has_content_) {
    file_->finish(".partial");
    if (std::filesystem::is_regular_file(path_ + ".partial")) {
      console().warn(fmt::format("what came before the error is in {}.partial", path_));
    }
  }
}

void Output::finish() {
  if (file_) {
    file_->finish();
  }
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

void hand_over_to_parquet() {
  std::error_code unknown;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", unknown);
  const std::filesystem::path program = self.parent_path() / "trnkit-parquet";
  if (parquet_file_factory() == nullptr && !unknown && program != self) {
    std::ifstream command_line("/proc/self/cmdline");
    std::vector<std::string> words;
    for (std::string word; std::getline(command_line, word, '\0');) {
      words.push_back(word);
    }
    std::vector<char*> pointers(words.size() + 1);
    std::transform(words.begin(), words.end(), pointers.begin(),
                   [](std::string& word) { return word.data(); });
    execv(program.c_str(), pointers.data());
  }
  require_parquet();
}

}  // namespace trnkit

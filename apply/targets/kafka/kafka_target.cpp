// A topic for each table, and one for the task. Each Kafka transaction ends with a message there
// that holds the whole ledger, so that only the last one is ever needed.
#include "apply/targets/kafka/kafka_target.hpp"

#include <chrono>

#include <nlohmann/json.hpp>
#include <zstd.h>

#include "apply/background.hpp"
#include "apply/encoders/messages.hpp"
#include "apply/encoders/position.hpp"
#include "apply/encoders/schema_json.hpp"
#include "apply/row_key.hpp"
#include "apply/targets/kafka/kafka_producer.hpp"
#include "apply/targets/kafka/kafka_reader.hpp"
#include "base/json.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {
namespace {

constexpr int kKafkaStateVersion = 1;

// The ledger of thousands of tables would pass the limit on a message's size.
std::string packed_if_large(std::string text) {
  constexpr size_t kLongestPlain = size_t{256} << 10;
  if (text.size() <= kLongestPlain) {
    return text;
  }
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const size_t size = ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1);
  return ZSTD_isError(size) != 0 ? text : packed.substr(0, size);
}

std::string unpacked(const std::string& stored) {
  constexpr size_t kLongestLedger = size_t{256} << 20;
  const auto size = ZSTD_getFrameContentSize(stored.data(), stored.size());
  if (size > kLongestLedger) {
    return stored;  // which includes "not compressed"
  }
  std::string text(size, '\0');
  return ZSTD_decompress(text.data(), size, stored.data(), stored.size()) == size ? text : stored;
}

EncoderOptions message_options(const TargetOptions& target, Observer& observer) {
  EncoderOptions options = target.kafka.messages;
  options.srid = target.srid;
  options.database = target.database;
  options.observer = &observer;
  return options;
}

std::string key_signature(const Table& table) {
  std::string text;
  for (const size_t place : row_key(table)) {
    NeutralType type = neutral_type(table.columns[place].type);
    type.length = type.padded ? type.length : 0;
    text += json_string(table.columns[place].name) + to_string(type);
  }
  return text;
}

bool moves_messages(const SchemaChange& ddl) {
  return ddl.before != nullptr && ddl.after != nullptr &&
         (renames_table(ddl) || key_signature(*ddl.before) != key_signature(*ddl.after));
}

class KafkaTarget : public Target {
 public:
  KafkaTarget(const TargetOptions& options, KafkaProperties properties, const Services& services)
      : options_(message_options(options, services.observer)),
        format_name_(options.kafka.format),
        format_(make_message_format(format_name_, options_)),
        sequencer_(options_),
        state_topic_(legal_topic(fmt::format("{}.position.{}", options_.server, options.task))),
        properties_(std::move(properties)),
        observer_(services.observer),
        sending_(services.workers) {}

  Ledger peek() override {
    KafkaReader reader(properties_, state_topic_, observer_);
    if (reader.topic_exists()) {
      read_state(reader);
    }
    return ledger_;
  }

  // A broker that lags can deny a topic that exists, so only creating it shows a task to be new.
  Ledger open() override {
    KafkaReader reader(properties_, state_topic_, observer_);
    producer_.emplace(properties_, state_topic_, observer_);
    const bool is_new = !reader.topic_exists() && producer_->create_topic(state_topic_, true);
    producer_->topic(state_topic_, true);
    if (const std::string format = is_new ? "" : read_state(reader);
        !format.empty() && format != format_name_) {
      throw UsageError("this task sends --format {}", format);
    }
    return ledger_;
  }

  // Consumers learn a table's columns as they would from CREATE TABLE.
  void begin_load(const Table& table, bool again) override {
    if (again) {
      send_event(table, Op::truncate, {});
    }
    send_event(table, Op::ddl, {nullptr, &table});
  }

  void load(const LoadSlice& slice, unsigned /*lane*/) override {
    for (size_t part = slice.first_part; part != slice.end_part; ++part) {
      // Numbers that stay the same when a load resumes, and sort before any change at the cut.
      ChangeBatch batch = slice.scan.read(part);
      u32 row = 0;
      for (Change& change : batch.changes) {
        change.lsn = {0, static_cast<u32>(part), 0};
        change.seq = ++row;
      }
      send({whole_run(std::move(batch)), true});
    }
    commit(slice.done());
  }

  void apply(const ChangeRun& run) override {
    sync();
    has_changes_ = true;
    send(sequencer_.next(run));
  }

  // A renamed table has a new topic, and new keys go to other partitions. Either needs the rows.
  bool restructure(const ChangeRun& run) override {
    const Change& change = run.changes.front();
    if (change.op != Op::ddl || !moves_messages(*change.ddl)) {
      apply(run);
      return true;
    }
    ChangeBatch both{run.batch->commits, {change, change}, ends_transaction(run)};
    both.changes[0].op = Op::truncate;
    both.changes[0].table = change.ddl->before;
    both.schemas = run.batch;
    apply(whole_run(std::move(both)));
    return false;
  }

  bool wants_commit(double seconds) const override { return seconds >= 1; }

  void commit(const Ledger& updates) override {
    send(sequencer_.finish());
    sending_.wait();
    update_ledger(ledger_, updates);
    // A load commits three times for each table, so those of a second share a Kafka transaction.
    is_committed_ = false;
    if (has_changes_ || Clock::now() - committed_at_ >= std::chrono::seconds(1)) {
      sync();
    }
  }

  void sync() override {
    if (is_committed_) {
      return;
    }
    const std::string state = packed_if_large(nlohmann::json{
        {"version", kKafkaStateVersion},
        {"format", format_name_},
        {"ledger", ledger_},
        {"tables", tables_by_topic_}}.dump());
    // So that even a reader of uncommitted messages never sees a position ahead of the data.
    producer_->flush();
    if (!producer_->produce(producer_->topic(state_topic_, true), {0, state_topic_, state})) {
      throw Error("this task's position takes {} bytes; raise message.max.bytes", state.size());
    }
    producer_->commit();
    is_committed_ = true;
    has_changes_ = false;
    committed_at_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Returns the stored format.
  std::string read_state(KafkaReader& reader) {
    const std::optional<std::string> stored = reader.last_value();
    if (!stored) {
      return "";
    }
    try {
      const auto state = nlohmann::json::parse(unpacked(*stored));
      if (state.at("version") != kKafkaStateVersion) {
        throw Error("the topic {} was written by another version of trnkit", state_topic_);
      }
      ledger_ = state.at("ledger").get<Ledger>();
      tables_by_topic_ = state.at("tables").get<Ledger>();
      return state.at("format");
    } catch (const nlohmann::json::exception&) {
      throw Error("the last message of the topic {} is no position of trnkit", state_topic_);
    }
  }

  // An event that is not in the log, and so has no position.
  void send_event(const Table& table, Op op, const SchemaChange& ddl) {
    send({whole_run({{Commit{}}, {{.op = op, .table = &table, .ddl = &ddl}}}), true});
    sending_.wait();
  }

  void send(const MessageRun& work) {
    MessageWriter messages(Framing::separate);
    format_->write(work, messages);
    sending_.run([this, work, out = std::move(messages)] { produce_all(work, out); });
  }

  void produce_all(const MessageRun& work, const MessageWriter& out) {
    const KafkaTopic* topic = nullptr;
    const Table* table = nullptr;
    for (const Message& message : out.messages) {
      const auto part = [&](size_t start, size_t end) {
        return out.bytes.view().first(end).from(start);
      };
      const Change* change = message.change;
      if (change == nullptr || change->table != table) {
        table = change == nullptr ? nullptr : change->table;
        topic = &claim_topic(std::string(part(message.topic, message.key).chars()), table);
      }
      KafkaRecord record{KafkaRecord::kByKey,
                         part(message.key, message.value),
                         part(message.value, message.header_value),
                         {},
                         message.header_name,
                         part(message.header_value, message.end)};
      std::array<char, kPositionSize> position{};
      if (change != nullptr && !work.run.batch->commits[change->commit].lsn.is_null()) {
        write_position(position.data(), work.run.batch->commits[change->commit].lsn, change->lsn,
                       change->seq);
        record.position = {position.data(), position.size()};
      }
      produce(*topic, record, change);
    }
    producer_->collect_reports();
  }

  // Order holds only within a partition. So rows without a key all go to the first, and what
  // concerns a whole table goes to each.
  void produce(const KafkaTopic& topic, KafkaRecord& record, const Change* change) {
    const bool to_each = change != nullptr && change->op >= Op::truncate;
    for (int copy = 0; copy < (to_each ? topic.partitions : 1); ++copy) {
      if (record.key.empty() || change == nullptr) {
        record.partition = copy;
      }
      if (!producer_->produce(topic, record)) {
        throw Error(
            "{}: the message for the row {} has {} bytes, which is more than Kafka takes; raise "
            "message.max.bytes here and in the broker, or use --lob limit:SIZE",
            change == nullptr ? topic.name : describe_change(*change),
            record.key.empty() ? "without a key" : record.key.chars(), record.value.size());
      }
    }
  }

  const KafkaTopic& claim_topic(const std::string& name, const Table* table) {
    if (table != nullptr) {
      const std::string claimant = fmt::format("[{}].[{}]", table->schema, table->name);
      const std::string& owner = tables_by_topic_.try_emplace(name, claimant).first->second;
      if (owner != claimant) {
        throw UsageError("{} and {} would share the topic {}; rename one with a mapping", owner,
                         claimant, name);
      }
    }
    return producer_->topic(name, false);
  }

  EncoderOptions options_;
  std::string format_name_;
  std::unique_ptr<MessageFormat> format_;
  MessageSequencer sequencer_;
  std::string state_topic_;
  KafkaProperties properties_;
  Observer& observer_;
  std::optional<KafkaProducer> producer_;
  Ledger ledger_;
  Ledger tables_by_topic_;
  bool is_committed_ = true;  // the ledger
  bool has_changes_ = false;  // in the open Kafka transaction
  Clock::time_point committed_at_ = Clock::now();
  Background sending_;
};

}  // namespace

std::unique_ptr<Target> open_kafka_target(const TargetOptions& options, const Services& services) {
  const std::string_view url = options.url;
  std::string_view brokers = url.substr(url.find("://") + 3);
  brokers.remove_suffix(brokers.ends_with('/') ? 1 : 0);
  if (brokers.empty() || brokers.find_first_of("@/? ") != std::string_view::npos) {
    throw UsageError(
        "--to takes kafka://HOST:PORT; credentials and settings go in --kafka-properties");
  }
  KafkaProperties properties;
  if (!options.kafka.properties_file.empty()) {
    properties = read_kafka_properties(options.kafka.properties_file);
  }
  properties.erase("metadata.broker.list");
  properties["bootstrap.servers"] = brokers;
  return std::make_unique<KafkaTarget>(options, std::move(properties), services);
}

}  // namespace trnkit

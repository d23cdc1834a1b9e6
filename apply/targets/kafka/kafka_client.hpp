// A transactional producer on librdkafka, and a reader of the last message of a topic.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/observer.hpp"

struct rd_kafka_s;
struct rd_kafka_topic_s;
struct rd_kafka_message_s;
struct rd_kafka_error_s;

namespace trnkit {

using KafkaProperties = std::map<std::string, std::string>;

// Reads name=value lines. Errors name the file and the line, and never show a value.
KafkaProperties read_kafka_properties(const std::string& path);

struct KafkaTopic {
  std::string name;
  int partitions = 0;
  std::shared_ptr<rd_kafka_topic_s> handle;
};

struct KafkaRecord {
  static constexpr int kByKey = -1;

  int partition = kByKey;
  ByteView key;  // empty for null, like the next
  ByteView value;
  std::string_view position;  // for the header trnkit.position; empty for none
  const char* header_name = nullptr;
  ByteView header_value;
};

// Failures that may pass are ConnectionLost.
class KafkaClient {
 public:
  KafkaClient(KafkaProperties properties, Observer& observer);
  ~KafkaClient();

  // The last committed value in partition 0. Nothing if there is none, or no such topic.
  std::optional<std::string> last_value(const std::string& topic);

  // Ends the open transaction of any earlier producer with this id, and shuts that producer out.
  void start_producing(const std::string& transactional_id);

  // Creates it if need be. One for state has a single partition, and is compacted.
  const KafkaTopic& topic(const std::string& name, bool for_state);

  // Begins a transaction if none is open. False if the record is too large.
  [[nodiscard]] bool produce(const KafkaTopic& topic, const KafkaRecord& record);

  // Waits until the brokers have all that was produced.
  void flush();
  void commit();

 private:
  using Handle = std::unique_ptr<rd_kafka_s, void (*)(rd_kafka_s*)>;
  struct Undelivered {
    int code;
    size_t size;
    std::string action;  // names the row
  };

  Handle make_handle(bool is_producer, const KafkaProperties& fixed);
  rd_kafka_s* consumer();
  int partitions_of(rd_kafka_s* handle, const std::string& topic);
  std::string create_topic(const std::string& name, bool for_state);
  std::optional<std::string> read_last_from(const std::string& topic, i64 offset);
  void note_delivery(const rd_kafka_message_s& message);
  void check(rd_kafka_error_s* error, std::string_view action);
  [[noreturn]] void fail(int code, std::string_view action, std::string_view detail = "");

  KafkaProperties properties_;
  Observer& observer_;
  std::mutex log_mutex_;
  std::string last_complaint_;
  std::string refusal_;  // by TLS or SASL, which waiting does not mend
  std::optional<Undelivered> undelivered_;
  bool in_transaction_ = false;
  Handle consumer_;
  Handle producer_;
  std::map<std::string, KafkaTopic> topics_;  // must go before the producer does
};

}  // namespace trnkit

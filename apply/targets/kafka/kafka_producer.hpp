// A transactional producer.
#pragma once

#include "apply/targets/kafka/kafka_handle.hpp"

namespace trnkit {

struct KafkaTopic {
  std::string name;
  int partitions = 0;
  KafkaOwned<rd_kafka_topic_t> handle;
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

// For one thread at a time.
class KafkaProducer {
 public:
  // Ends the open transaction of any earlier producer with this id, and shuts that producer out.
  // The properties can name another id.
  KafkaProducer(const KafkaProperties& properties, const std::string& transactional_id,
                Observer& observer);
  ~KafkaProducer();

  // One for state has a single partition, and is compacted. A failure is not final: the topic may
  // exist by now, or the broker may create it when it is used.
  bool create_topic(const std::string& name, bool for_state);

  // Creates it if need be.
  const KafkaTopic& topic(const std::string& name, bool for_state);

  // Begins a transaction if none is open. False if the record is too large.
  [[nodiscard]] bool produce(const KafkaTopic& topic, const KafkaRecord& record);

  // Frees the messages that the brokers have taken.
  void collect_reports() { rd_kafka_poll(handle_.get(), 0); }

  // Waits until the brokers have all that was produced.
  void flush();
  void commit();

 private:
  int await_partitions(const KafkaTopic& topic);

  KafkaHandle handle_;
  std::string creation_failure_;
  bool in_transaction_ = false;
  std::map<std::string, KafkaTopic> topics_;  // must go before the handle does
};

}  // namespace trnkit

// Reads the last message of a topic.
#pragma once

#include "apply/targets/kafka/kafka_handle.hpp"

namespace trnkit {

class KafkaReader {
 public:
  KafkaReader(const KafkaProperties& properties, std::string topic, Observer& observer);

  // Asking does not create it.
  bool topic_exists() { return handle_.partitions_of(topic_.get()) != 0; }

  // The last committed value in partition 0, if there is one. The topic must exist.
  std::optional<std::string> last_value();

 private:
  std::optional<std::string> last_value_from(i64 offset);
  [[noreturn]] void fail(rd_kafka_resp_err_t code) {
    handle_.fail(code, "read the topic " + name_);
  }

  std::string name_;
  KafkaHandle handle_;
  KafkaOwned<rd_kafka_topic_t> topic_;  // must go before the handle does
};

}  // namespace trnkit

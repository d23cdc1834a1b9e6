// An instance of librdkafka whose failures are our exceptions.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "apply/targets/kafka/kafka_properties.hpp"
#include "apply/targets/kafka/librdkafka.hpp"
#include "base/observer.hpp"

namespace trnkit {

inline constexpr int kKafkaAnswerMilliseconds = 15'000;

template <class T>
using KafkaOwned = std::unique_ptr<T, void (*)(T*)>;

template <class T>
KafkaOwned<T> owned_by(T* pointer, void (*destroy)(T*)) {
  return {pointer, destroy};
}

// Failures that may pass are ConnectionLost.
class KafkaHandle {
 public:
  // Each set of properties overrides those before it, also under another of a property's names.
  KafkaHandle(rd_kafka_type_t type, std::initializer_list<KafkaProperties> properties,
              Observer& observer);

  rd_kafka_t* get() const { return handle_.get(); }
  KafkaOwned<rd_kafka_topic_t> topic(const std::string& name);

  // 0 if there is no such topic, or not yet.
  int partitions_of(rd_kafka_topic_t* topic);

  // These know only what a poll has brought.
  bool is_refused() const { return !refusal_.empty(); }
  bool has_undelivered() const { return undelivered_.has_value(); }

  // For when the brokers have shown that they accept the login.
  void forget_refusal() { refusal_.clear(); }

  // Takes the error, and fails unless it is null.
  void check(rd_kafka_error_t* error, std::string_view action);
  [[noreturn]] void fail(rd_kafka_resp_err_t code, std::string_view action,
                         const rd_kafka_error_t* error = nullptr);

 private:
  struct Undelivered {
    rd_kafka_resp_err_t code;
    size_t size;
    std::string action;  // names the row
  };

  void listen(rd_kafka_conf_t* settings);
  void note_delivery(const rd_kafka_message_t& message);

  Observer& observer_;
  std::mutex log_mutex_;  // the log comes from librdkafka's own threads
  std::string last_complaint_;
  std::string refusal_;  // by TLS or SASL, which waiting does not mend
  std::optional<Undelivered> undelivered_;
  KafkaOwned<rd_kafka_t> handle_{nullptr, rd_kafka_destroy};  // last, since it calls back
};

}  // namespace trnkit

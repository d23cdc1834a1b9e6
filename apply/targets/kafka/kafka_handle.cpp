#include "apply/targets/kafka/kafka_handle.hpp"

#include <array>

#include "apply/target.hpp"

namespace trnkit {
namespace {

bool kafka_may_recover(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__RESOLVE:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
    case RD_KAFKA_RESP_ERR__PURGE_QUEUE:
    case RD_KAFKA_RESP_ERR__PURGE_INFLIGHT:
    case RD_KAFKA_RESP_ERR__STATE:
    case RD_KAFKA_RESP_ERR__INCONSISTENT:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_CONCURRENT_TRANSACTIONS:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_ID_MAPPING:
    case RD_KAFKA_RESP_ERR_UNKNOWN_PRODUCER_ID:
    case RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER:
      return true;
    default:
      return false;
  }
}

// librdkafka's own words would show the value.
void set_kafka_properties(rd_kafka_conf_t* settings, const KafkaProperties& properties) {
  std::array<char, 512> unshown{};
  for (const auto& [name, value] : properties) {
    const auto result =
        rd_kafka_conf_set(settings, name.c_str(), value.c_str(), unshown.data(), unshown.size());
    if (result != RD_KAFKA_CONF_OK) {
      throw UsageError("librdkafka {} {}",
                       result == RD_KAFKA_CONF_UNKNOWN ? "has no property" : "refuses the value of",
                       name);
    }
  }
}

}  // namespace

KafkaHandle::KafkaHandle(rd_kafka_type_t type, std::initializer_list<KafkaProperties> properties,
                         Observer& observer)
    : observer_(observer) {
  auto settings = owned_by(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  set_kafka_properties(settings.get(), {{"client.id", "trnkit"}, {"socket.nagle.disable", "true"}});
  for (const KafkaProperties& some : properties) {
    set_kafka_properties(settings.get(), some);
  }
  listen(settings.get());
  std::array<char, 512> problem{};
  handle_.reset(rd_kafka_new(type, settings.get(), problem.data(), problem.size()));
  if (handle_ == nullptr) {
    throw UsageError("librdkafka refuses its settings: {}", problem.data());
  }
  std::ignore = settings.release();  // the handle has taken them
}

void KafkaHandle::listen(rd_kafka_conf_t* settings) {
  const auto on_log = [](const rd_kafka_t* handle, int level, const char*, const char* text) {
    constexpr int kErrorLevel = 3;
    auto& self = *static_cast<KafkaHandle*>(rd_kafka_opaque(handle));
    self.observer_.note(text);
    const std::lock_guard lock(self.log_mutex_);
    self.last_complaint_ = level <= kErrorLevel ? text : self.last_complaint_;
  };
  const auto on_delivery = [](rd_kafka_t*, const rd_kafka_message_t* message, void* self) {
    static_cast<KafkaHandle*>(self)->note_delivery(*message);
  };
  const auto on_error = [](rd_kafka_t*, int code, const char* text, void* self) {
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL) {
      static_cast<KafkaHandle*>(self)->refusal_ = text;
    }
  };
  rd_kafka_conf_set_opaque(settings, this);
  rd_kafka_conf_set_log_cb(settings, on_log);
  rd_kafka_conf_set_dr_msg_cb(settings, on_delivery);
  rd_kafka_conf_set_error_cb(settings, on_error);
}

void KafkaHandle::note_delivery(const rd_kafka_message_t& message) {
  if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    return;
  }
  // One failure purges the rest of the queue; the largest refused message is the likely cause.
  const bool is_cause = message.err != RD_KAFKA_RESP_ERR__PURGE_QUEUE &&
                        message.err != RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
  if (is_cause && (!undelivered_ || message.len > undelivered_->size)) {
    const std::string_view key(static_cast<const char*>(message.key), message.key_len);
    undelivered_ = {message.err, message.len,
                    fmt::format("send the row {} of {} bytes to the topic {}",
                                key.empty() ? "without a key" : key, message.len,
                                rd_kafka_topic_name(message.rkt))};
  }
}

KafkaOwned<rd_kafka_topic_t> KafkaHandle::topic(const std::string& name) {
  auto topic = owned_by(rd_kafka_topic_new(get(), name.c_str(), nullptr), rd_kafka_topic_destroy);
  if (topic == nullptr) {
    fail(rd_kafka_last_error(), "use the topic " + name);
  }
  return topic;
}

int KafkaHandle::partitions_of(rd_kafka_topic_t* topic) {
  const rd_kafka_metadata_t* found = nullptr;
  rd_kafka_resp_err_t code = rd_kafka_metadata(get(), 0, topic, &found, kKafkaAnswerMilliseconds);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
    const auto metadata = owned_by(found, rd_kafka_metadata_destroy);
    code =
        metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      return metadata->topics[0].partition_cnt;
    }
  }
  const bool being_created =
      code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE && rd_kafka_type(get()) == RD_KAFKA_PRODUCER;
  if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !being_created) {
    fail(code, fmt::format("look up the topic {}", rd_kafka_topic_name(topic)));
  }
  return 0;
}

void KafkaHandle::check(rd_kafka_error_t* error, std::string_view action) {
  if (const auto owned = owned_by(error, rd_kafka_error_destroy)) {
    fail(rd_kafka_error_code(error), action, error);
  }
}

void KafkaHandle::fail(rd_kafka_resp_err_t code, std::string_view action,
                       const rd_kafka_error_t* error) {
  rd_kafka_poll(get(), 0);
  if (is_refused()) {
    throw Error("Kafka: cannot log in: {}; check --kafka-properties", refusal_);
  }
  rd_kafka_resp_err_t cause = undelivered_ ? undelivered_->code : code;
  std::array<char, 512> fatal{};
  if (cause == RD_KAFKA_RESP_ERR__FATAL) {
    cause = rd_kafka_fatal_error(get(), fatal.data(), fatal.size());
  }
  if (cause == RD_KAFKA_RESP_ERR__FENCED || cause == RD_KAFKA_RESP_ERR_PRODUCER_FENCED ||
      cause == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH) {
    throw Error(
        "another process has taken over this task, or a Kafka transaction outlasted "
        "transaction.timeout.ms");
  }
  const std::lock_guard lock(log_mutex_);
  const std::string_view detail = error == nullptr ? "" : rd_kafka_error_string(error);
  const std::string_view more = last_complaint_.empty() ? detail : last_complaint_;
  const std::string message =
      fmt::format("Kafka: cannot {}: {}{}{}", undelivered_ ? undelivered_->action : action,
                  rd_kafka_err2str(cause), more.empty() ? "" : "; ", more);
  const bool retriable = error != nullptr && rd_kafka_error_is_retriable(error) != 0;
  if (kafka_may_recover(cause) || (retriable && !undelivered_)) {
    throw ConnectionLost("{}", message);
  }
  throw Error("{}", message);
}

}  // namespace trnkit

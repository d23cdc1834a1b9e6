#include "apply/targets/kafka/kafka_producer.hpp"

#include <array>
#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "base/memory.hpp"

namespace trnkit {
namespace {

KafkaProperties usual_producer_properties(const std::string& transactional_id) {
  constexpr size_t kLeastQueueKilobytes = 2048;
  const size_t kilobytes = std::max(memory_limit() / 8 / 1024, kLeastQueueKilobytes);
  return {{"transactional.id", transactional_id},
          {"partitioner", "murmur2_random"},  // as Java's clients
          {"compression.type", "lz4"},
          {"linger.ms", "20"},
          {"queue.buffering.max.kbytes", std::to_string(kilobytes)},
          {"transaction.timeout.ms", "600000"}};
}

// Without a report of each message to wake it, a flush looks only every 10 ms.
KafkaProperties fixed_producer_properties() {
  return {{"enable.idempotence", "true"}, {"delivery.report.only.error", "false"}};
}

KafkaOwned<rd_kafka_headers_t> kafka_headers(const KafkaRecord& record) {
  auto headers = owned_by(rd_kafka_headers_new(2), rd_kafka_headers_destroy);
  if (!record.position.empty()) {
    rd_kafka_header_add(headers.get(), "trnkit.position", -1, record.position.data(),
                        std::ssize(record.position));
  }
  if (record.header_name != nullptr) {
    rd_kafka_header_add(headers.get(), record.header_name, -1, record.header_value.data(),
                        std::ssize(record.header_value));
  }
  return headers;
}

}  // namespace

KafkaProducer::KafkaProducer(const KafkaProperties& properties, const std::string& transactional_id,
                             Observer& observer)
    : handle_(
          RD_KAFKA_PRODUCER,
          {usual_producer_properties(transactional_id), properties, fixed_producer_properties()},
          observer) {
  // A call that timed out resumes when it is repeated. In between, a refused login ends the wait.
  constexpr int kStepMilliseconds = 1000;
  for (int left = kKafkaAnswerMilliseconds - kStepMilliseconds;; left -= kStepMilliseconds) {
    const auto error = owned_by(rd_kafka_init_transactions(handle_.get(), kStepMilliseconds),
                                rd_kafka_error_destroy);
    if (error == nullptr) {
      return;
    }
    collect_reports();
    if (left <= 0 || handle_.is_refused() || rd_kafka_error_is_retriable(error.get()) == 0) {
      handle_.fail(rd_kafka_error_code(error.get()), "start transactions", error.get());
    }
  }
}

KafkaProducer::~KafkaProducer() {
  // An open transaction would hold up every consumer until it timed out.
  constexpr int kAbortMilliseconds = 3000;
  if (in_transaction_) {
    rd_kafka_error_destroy(rd_kafka_abort_transaction(handle_.get(), kAbortMilliseconds));
  }
}

bool KafkaProducer::create_topic(const std::string& name, bool for_state) {
  constexpr int kBrokerDefault = -1;
  const auto request = owned_by(rd_kafka_NewTopic_new(name.c_str(), for_state ? 1 : kBrokerDefault,
                                                      kBrokerDefault, nullptr, 0),
                                rd_kafka_NewTopic_destroy);
  if (for_state) {
    rd_kafka_NewTopic_set_config(request.get(), "cleanup.policy", "compact");
  }
  const auto queue = owned_by(rd_kafka_queue_new(handle_.get()), rd_kafka_queue_destroy);
  rd_kafka_NewTopic_t* requests = request.get();
  rd_kafka_CreateTopics(handle_.get(), &requests, 1, nullptr, queue.get());
  const auto event =
      owned_by(rd_kafka_queue_poll(queue.get(), kKafkaAnswerMilliseconds), rd_kafka_event_destroy);
  if (event == nullptr) {
    creation_failure_ = "no answer";
    return false;
  }
  size_t count = 0;
  const rd_kafka_topic_result_t** results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event.get()), &count);
  const char* reason = count == 0 ? rd_kafka_event_error_string(event.get())
                                  : rd_kafka_topic_result_error_string(results[0]);
  creation_failure_ = reason == nullptr ? "it is not ready" : reason;
  return count != 0 && rd_kafka_topic_result_error(results[0]) == RD_KAFKA_RESP_ERR_NO_ERROR;
}

// Asking also tells the producer the partitions' leaders now, and not at its next periodic look.
const KafkaTopic& KafkaProducer::topic(const std::string& name, bool for_state) {
  if (const auto known = topics_.find(name); known != topics_.end()) {
    return known->second;
  }
  KafkaTopic topic = {name, 0, handle_.topic(name)};
  topic.partitions = handle_.partitions_of(topic.handle.get());
  if (topic.partitions == 0) {
    create_topic(name, for_state);
    topic.partitions = await_partitions(topic);
  }
  return topics_.emplace(name, std::move(topic)).first->second;
}

int KafkaProducer::await_partitions(const KafkaTopic& topic) {
  constexpr int kLongestPause = 100;
  for (int waited = 0; waited <= kKafkaAnswerMilliseconds;) {
    if (const int partitions = handle_.partitions_of(topic.handle.get())) {
      return partitions;
    }
    const int pause = std::min(waited + 1, kLongestPause);
    std::this_thread::sleep_for(std::chrono::milliseconds(pause));
    waited += pause;
  }
  throw Error("the topic {} does not exist, and the broker will not create it: {}", topic.name,
              creation_failure_);
}

bool KafkaProducer::produce(const KafkaTopic& topic, const KafkaRecord& record) {
  rd_kafka_t* producer = handle_.get();
  if (!in_transaction_) {
    handle_.check(rd_kafka_begin_transaction(producer), "begin a transaction");
    in_transaction_ = true;
  }
  KafkaOwned<rd_kafka_headers_t> headers = kafka_headers(record);
  const auto start_of = [](ByteView bytes) {
    return bytes.empty() ? nullptr : const_cast<u8*>(bytes.data());
  };
  const std::array<rd_kafka_vu_t, 6> parts = {{
      {RD_KAFKA_VTYPE_RKT, {.rkt = topic.handle.get()}},
      {RD_KAFKA_VTYPE_PARTITION, {.i32 = record.partition}},
      {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
      {RD_KAFKA_VTYPE_KEY, {.mem = {start_of(record.key), record.key.size()}}},
      {RD_KAFKA_VTYPE_VALUE, {.mem = {start_of(record.value), record.value.size()}}},
      {RD_KAFKA_VTYPE_HEADERS, {.headers = headers.get()}},
  }};
  for (bool queue_was_empty = false;; queue_was_empty = rd_kafka_outq_len(producer) == 0) {
    const auto error =
        owned_by(rd_kafka_produceva(producer, parts.data(), parts.size()), rd_kafka_error_destroy);
    const rd_kafka_resp_err_t code = rd_kafka_error_code(error.get());
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      std::ignore = headers.release();  // the message has taken them
      return true;
    }
    const bool queue_is_full = code == RD_KAFKA_RESP_ERR__QUEUE_FULL;
    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || (queue_is_full && queue_was_empty)) {
      return false;
    }
    rd_kafka_poll(producer, 1);
    if (!queue_is_full) {
      handle_.fail(code, "send to the topic " + topic.name);
    }
  }
}

void KafkaProducer::flush() {
  constexpr int kFlushMilliseconds = 120'000;
  const rd_kafka_resp_err_t code = rd_kafka_flush(handle_.get(), kFlushMilliseconds);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR || handle_.has_undelivered()) {
    handle_.fail(code, "send messages");
  }
}

void KafkaProducer::commit() {
  constexpr int kRestOfTransactionTimeout = -1;  // librdkafka warns against any other
  handle_.check(rd_kafka_commit_transaction(handle_.get(), kRestOfTransactionTimeout), "commit");
  in_transaction_ = false;
  handle_.forget_refusal();
}

}  // namespace trnkit

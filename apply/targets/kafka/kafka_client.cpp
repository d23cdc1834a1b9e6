#include "apply/targets/kafka/kafka_client.hpp"

#include <chrono>
#include <fstream>
#include <thread>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "apply/target.hpp"
#include "apply/targets/kafka/librdkafka.hpp"

namespace trnkit {
namespace {

constexpr int kKafkaAnswerMilliseconds = 15'000;
constexpr int kKafkaFlushMilliseconds = 120'000;
constexpr int kKafkaPauseMilliseconds = 100;

template <class T>
auto owned_by(T* pointer, void (*destroy)(T*)) {
  return std::unique_ptr<T, void (*)(T*)>(pointer, destroy);
}

bool kafka_may_recover(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__RESOLVE:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
    case RD_KAFKA_RESP_ERR__PURGE_QUEUE:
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
      return true;
    default:
      return false;
  }
}

}  // namespace

KafkaProperties read_kafka_properties(const std::string& path) {
  std::ifstream file(path);
  KafkaProperties properties;
  std::string line;
  for (size_t number = 1; std::getline(file, line); ++number) {
    const auto text = absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xef\xbb\xbf"));
    if (text.empty() || text[0] == '#' || text[0] == '!') {
      continue;
    }
    const size_t equals = text.find('=');
    const std::string name(absl::StripAsciiWhitespace(text.substr(0, equals)));
    const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_'; };
    if (equals == absl::string_view::npos || name.empty() ||
        !std::all_of(name.begin(), name.end(), is_plain)) {
      throw UsageError("line {} of {} is not NAME=VALUE in UTF-8", number, path);
    }
    properties[name] = std::string(absl::StripAsciiWhitespace(text.substr(equals + 1)));
  }
  if (!file.eof()) {
    throw UsageError("cannot read {}: {}", path, errno_text());
  }
  return properties;
}

KafkaClient::KafkaClient(KafkaProperties properties, Observer& observer)
    : properties_(std::move(properties)),
      observer_(observer),
      consumer_(nullptr, rd_kafka_destroy),
      producer_(nullptr, rd_kafka_destroy) {}

KafkaClient::~KafkaClient() {
  // An open transaction would hold up every consumer until it timed out.
  constexpr int kAbortMilliseconds = 3000;
  if (in_transaction_) {
    rd_kafka_error_destroy(rd_kafka_abort_transaction(producer_.get(), kAbortMilliseconds));
  }
}

KafkaClient::Handle KafkaClient::make_handle(bool is_producer, const KafkaProperties& fixed) {
  KafkaProperties all = fixed;
  all.insert(properties_.begin(), properties_.end());
  all.insert({{"client.id", "trnkit"},
              {"partitioner", "murmur2_random"},  // as Java's clients
              {"compression.type", "lz4"},
              {"linger.ms", "20"},
              {"queue.buffering.max.kbytes",
               std::to_string(std::max<size_t>(memory_limit() / 8 / 1024, 2048))},
              {"transaction.timeout.ms", "600000"}});
  auto settings = owned_by(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  std::array<char, 512> problem{};
  for (const auto& [name, value] : all) {
    const auto result = rd_kafka_conf_set(settings.get(), name.c_str(), value.c_str(),
                                          problem.data(), problem.size());
    if (result != RD_KAFKA_CONF_OK) {
      throw UsageError("librdkafka {} {}",
                       result == RD_KAFKA_CONF_UNKNOWN ? "has no property" : "refuses the value of",
                       name);
    }
  }
  rd_kafka_conf_set_opaque(settings.get(), this);
  rd_kafka_conf_set_log_cb(
      settings.get(), [](const rd_kafka_t* handle, int level, const char*, const char* text) {
        constexpr int kErrorLevel = 3;
        auto& client = *static_cast<KafkaClient*>(rd_kafka_opaque(handle));
        client.observer_.note(text);
        const std::lock_guard lock(client.log_mutex_);
        client.last_complaint_ = level <= kErrorLevel ? text : client.last_complaint_;
      });
  rd_kafka_conf_set_dr_msg_cb(settings.get(),
                              [](rd_kafka_t*, const rd_kafka_message_t* message, void* client) {
                                static_cast<KafkaClient*>(client)->note_delivery(*message);
                              });
  rd_kafka_conf_set_error_cb(
      settings.get(), [](rd_kafka_t*, int code, const char* text, void* client) {
        if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL) {
          static_cast<KafkaClient*>(client)->refusal_ = text;
        }
      });
  rd_kafka_t* handle = rd_kafka_new(is_producer ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER,
                                    settings.get(), problem.data(), problem.size());
  if (handle == nullptr) {
    throw UsageError("librdkafka refuses its settings: {}", problem.data());
  }
  std::ignore = settings.release();  // the handle has taken them
  return {handle, rd_kafka_destroy};
}

rd_kafka_t* KafkaClient::consumer() {
  if (consumer_ == nullptr) {
    consumer_ = make_handle(false, {{"isolation.level", "read_committed"},
                                    {"enable.partition.eof", "true"},
                                    {"enable.auto.commit", "false"},
                                    {"auto.offset.reset", "earliest"},
                                    {"allow.auto.create.topics", "false"},
                                    {"fetch.wait.max.ms", "10"}});
  }
  return consumer_.get();
}

// 0 if there is no such topic, or not yet.
int KafkaClient::partitions_of(rd_kafka_t* handle, const std::string& topic) {
  const auto named =
      owned_by(rd_kafka_topic_new(handle, topic.c_str(), nullptr), rd_kafka_topic_destroy);
  const rd_kafka_metadata_t* found = nullptr;
  rd_kafka_resp_err_t code = named == nullptr ? rd_kafka_last_error()
                                              : rd_kafka_metadata(handle, 0, named.get(), &found,
                                                                  kKafkaAnswerMilliseconds);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
    const auto metadata = owned_by(found, rd_kafka_metadata_destroy);
    code =
        metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      return metadata->topics[0].partition_cnt;
    }
  }
  const bool being_created =
      code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE && handle == producer_.get();
  if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !being_created) {
    fail(code, "look up the topic " + topic);
  }
  return 0;
}

std::optional<std::string> KafkaClient::last_value(const std::string& topic) {
  if (partitions_of(consumer(), topic) == 0) {
    return std::nullopt;
  }
  i64 low = 0;
  i64 high = 0;
  if (const auto code = rd_kafka_query_watermark_offsets(consumer(), topic.c_str(), 0, &low, &high,
                                                         kKafkaAnswerMilliseconds)) {
    fail(code, "read the topic " + topic);
  }
  // Transaction markers and aborted messages take up offsets too.
  for (i64 back = 4; low != high; back *= 16) {
    if (std::optional<std::string> value = read_last_from(topic, std::max(low, high - back))) {
      return value;
    }
    if (high - back <= low) {
      break;
    }
  }
  if (low > 0) {
    throw Error("the topic {} has lost this task's position; it needs cleanup.policy=compact",
                topic);
  }
  return std::nullopt;
}

std::optional<std::string> KafkaClient::read_last_from(const std::string& topic, i64 offset) {
  const auto named =
      owned_by(rd_kafka_topic_new(consumer(), topic.c_str(), nullptr), rd_kafka_topic_destroy);
  if (rd_kafka_consume_start(named.get(), 0, offset) != 0) {
    fail(rd_kafka_last_error(), "read the topic " + topic);
  }
  const absl::Cleanup stopper = [&] { rd_kafka_consume_stop(named.get(), 0); };
  std::optional<std::string> last;
  while (true) {
    const auto message = owned_by(rd_kafka_consume(named.get(), 0, kKafkaAnswerMilliseconds),
                                  rd_kafka_message_destroy);
    const rd_kafka_resp_err_t code = message == nullptr ? rd_kafka_last_error() : message->err;
    if (code == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      return last;
    }
    if (message == nullptr || code != RD_KAFKA_RESP_ERR_NO_ERROR) {
      fail(code, "read the topic " + topic);
    }
    last.emplace(static_cast<const char*>(message->payload), message->len);
  }
}

void KafkaClient::start_producing(const std::string& transactional_id) {
  const auto chosen = properties_.find("transactional.id");
  producer_ = make_handle(
      true, {{"transactional.id", chosen == properties_.end() ? transactional_id : chosen->second},
             {"enable.idempotence", "true"},
             {"delivery.report.only.error", "true"}});
  // A call that timed out resumes when it is repeated. In between, a refused login ends the wait.
  constexpr int kStepMilliseconds = 1000;
  for (int left = kKafkaAnswerMilliseconds - kStepMilliseconds;; left -= kStepMilliseconds) {
    const auto error = owned_by(rd_kafka_init_transactions(producer_.get(), kStepMilliseconds),
                                rd_kafka_error_destroy);
    if (error == nullptr) {
      return;
    }
    rd_kafka_poll(producer_.get(), 0);
    if (left <= 0 || !refusal_.empty() || rd_kafka_error_is_retriable(error.get()) == 0) {
      fail(rd_kafka_error_code(error.get()), "start transactions",
           rd_kafka_error_string(error.get()));
    }
  }
}

// Returns why it failed. That is not final: the topic may exist by now, or the broker may create
// it when it is used.
std::string KafkaClient::create_topic(const std::string& name, bool for_state) {
  constexpr int kBrokerDefault = -1;
  const auto request = owned_by(rd_kafka_NewTopic_new(name.c_str(), for_state ? 1 : kBrokerDefault,
                                                      kBrokerDefault, nullptr, 0),
                                rd_kafka_NewTopic_destroy);
  if (for_state) {
    rd_kafka_NewTopic_set_config(request.get(), "cleanup.policy", "compact");
  }
  const auto queue = owned_by(rd_kafka_queue_new(producer_.get()), rd_kafka_queue_destroy);
  rd_kafka_NewTopic_t* requests = request.get();
  rd_kafka_CreateTopics(producer_.get(), &requests, 1, nullptr, queue.get());
  const auto event =
      owned_by(rd_kafka_queue_poll(queue.get(), kKafkaAnswerMilliseconds), rd_kafka_event_destroy);
  if (event == nullptr) {
    return "no answer";
  }
  size_t count = 0;
  const rd_kafka_topic_result_t** results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event.get()), &count);
  const char* reason = count == 0 ? rd_kafka_event_error_string(event.get())
                                  : rd_kafka_topic_result_error_string(results[0]);
  return reason == nullptr ? "it is not ready" : reason;
}

const KafkaTopic& KafkaClient::topic(const std::string& name, bool for_state) {
  if (const auto known = topics_.find(name); known != topics_.end()) {
    return known->second;
  }
  int partitions = partitions_of(consumer(), name);
  const std::string refusal = partitions == 0 ? create_topic(name, for_state) : "";
  for (int waited = 0; partitions == 0; waited += kKafkaPauseMilliseconds) {
    if (waited > kKafkaAnswerMilliseconds) {
      throw Error("the topic {} does not exist, and the broker will not create it: {}", name,
                  refusal);
    }
    std::this_thread::sleep_for(
        std::chrono::milliseconds(std::min(waited, kKafkaPauseMilliseconds)));
    partitions = partitions_of(producer_.get(), name);
  }
  // Asking the producer tells it the partitions' leaders now, and not at its next periodic look.
  rd_kafka_topic_t* handle = rd_kafka_topic_new(producer_.get(), name.c_str(), nullptr);
  if (handle == nullptr) {
    fail(rd_kafka_last_error(), "use the topic " + name);
  }
  const KafkaTopic& topic = topics_[name] = {name, partitions, {handle, rd_kafka_topic_destroy}};
  partitions_of(producer_.get(), name);
  return topic;
}

bool KafkaClient::produce(const KafkaTopic& topic, const KafkaRecord& record) {
  if (!in_transaction_) {
    check(rd_kafka_begin_transaction(producer_.get()), "begin a transaction");
    in_transaction_ = true;
  }
  auto headers = owned_by(rd_kafka_headers_new(2), rd_kafka_headers_destroy);
  if (!record.position.empty()) {
    rd_kafka_header_add(headers.get(), "trnkit.position", -1, record.position.data(),
                        std::ssize(record.position));
  }
  if (record.header_name != nullptr) {
    rd_kafka_header_add(headers.get(), record.header_name, -1, record.header_value.data(),
                        std::ssize(record.header_value));
  }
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
  for (bool queue_was_empty = false;; queue_was_empty = rd_kafka_outq_len(producer_.get()) == 0) {
    const auto error = owned_by(rd_kafka_produceva(producer_.get(), parts.data(), parts.size()),
                                rd_kafka_error_destroy);
    const rd_kafka_resp_err_t code = rd_kafka_error_code(error.get());
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      std::ignore = headers.release();  // the message has taken them
      return true;
    }
    const bool queue_is_full = code == RD_KAFKA_RESP_ERR__QUEUE_FULL;
    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || (queue_is_full && queue_was_empty)) {
      return false;
    }
    rd_kafka_poll(producer_.get(), 1);
    if (!queue_is_full) {
      fail(code, "send to the topic " + topic.name);
    }
  }
}

void KafkaClient::note_delivery(const rd_kafka_message_t& message) {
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

void KafkaClient::flush() {
  const rd_kafka_resp_err_t code = rd_kafka_flush(producer_.get(), kKafkaFlushMilliseconds);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR || undelivered_) {
    fail(code, "send messages");
  }
}

void KafkaClient::commit() {
  constexpr int kRestOfTransactionTimeout = -1;  // librdkafka warns against any other
  check(rd_kafka_commit_transaction(producer_.get(), kRestOfTransactionTimeout), "commit");
  in_transaction_ = false;
}

void KafkaClient::check(rd_kafka_error_t* error, std::string_view action) {
  if (error != nullptr) {
    const auto owned = owned_by(error, rd_kafka_error_destroy);
    fail(rd_kafka_error_code(owned.get()), action, rd_kafka_error_string(error));
  }
}

void KafkaClient::fail(int code, std::string_view action, std::string_view detail) {
  for (const Handle* handle : {&consumer_, &producer_}) {
    if (*handle != nullptr) {
      rd_kafka_poll(handle->get(), 0);
    }
  }
  if (!refusal_.empty()) {
    throw Error("Kafka: cannot log in: {}; check --kafka-properties", refusal_);
  }
  auto cause = static_cast<rd_kafka_resp_err_t>(undelivered_ ? undelivered_->code : code);
  std::array<char, 512> fatal{};
  if (cause == RD_KAFKA_RESP_ERR__FATAL) {
    cause = rd_kafka_fatal_error(producer_.get(), fatal.data(), fatal.size());
  }
  if (cause == RD_KAFKA_RESP_ERR__FENCED || cause == RD_KAFKA_RESP_ERR_PRODUCER_FENCED ||
      cause == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH) {
    throw Error(
        "another process has taken over this task, or a Kafka transaction outlasted "
        "transaction.timeout.ms");
  }
  const std::lock_guard lock(log_mutex_);
  const std::string_view more = last_complaint_.empty() ? detail : last_complaint_;
  const std::string message =
      fmt::format("Kafka: cannot {}: {}{}{}", undelivered_ ? undelivered_->action : action,
                  rd_kafka_err2str(cause), more.empty() ? "" : "; ", more);
  if (kafka_may_recover(cause)) {
    throw ConnectionLost("{}", message);
  }
  throw Error("{}", message);
}

}  // namespace trnkit

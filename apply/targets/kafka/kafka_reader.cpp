#include "apply/targets/kafka/kafka_reader.hpp"

#include <algorithm>

#include <absl/cleanup/cleanup.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

KafkaProperties fixed_reader_properties() {
  return {{"isolation.level", "read_committed"}, {"enable.partition.eof", "true"},
          {"enable.auto.commit", "false"},       {"auto.offset.reset", "earliest"},
          {"allow.auto.create.topics", "false"}, {"fetch.wait.max.ms", "10"}};
}

}  // namespace

KafkaReader::KafkaReader(const KafkaProperties& properties, std::string topic, Observer& observer)
    : name_(std::move(topic)),
      handle_(RD_KAFKA_CONSUMER, {properties, fixed_reader_properties()}, observer),
      topic_(handle_.topic(name_)) {}

std::optional<std::string> KafkaReader::last_value() {
  i64 low = 0;
  i64 high = 0;
  if (const auto code = rd_kafka_query_watermark_offsets(handle_.get(), name_.c_str(), 0, &low,
                                                         &high, kKafkaAnswerMilliseconds)) {
    fail(code);
  }
  // Transaction markers and aborted messages take up offsets too.
  for (i64 back = 4; high - back > low; back *= 16) {
    if (std::optional<std::string> value = last_value_from(high - back)) {
      return value;
    }
  }
  // When one of its two requests fails, librdkafka can report both ends as the same.
  if (std::optional<std::string> value = last_value_from(RD_KAFKA_OFFSET_BEGINNING)) {
    return value;
  }
  if (low > 0) {
    throw Error("the topic {} has lost this task's position; it needs cleanup.policy=compact",
                name_);
  }
  return std::nullopt;
}

std::optional<std::string> KafkaReader::last_value_from(i64 offset) {
  if (rd_kafka_consume_start(topic_.get(), 0, offset) != 0) {
    fail(rd_kafka_last_error());
  }
  const absl::Cleanup stopper = [&] { rd_kafka_consume_stop(topic_.get(), 0); };
  std::optional<std::string> last;
  while (true) {
    const auto message = owned_by(rd_kafka_consume(topic_.get(), 0, kKafkaAnswerMilliseconds),
                                  rd_kafka_message_destroy);
    const rd_kafka_resp_err_t code = message == nullptr ? rd_kafka_last_error() : message->err;
    if (code == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      return last;
    }
    if (message == nullptr || code != RD_KAFKA_RESP_ERR_NO_ERROR) {
      fail(code);
    }
    last.emplace(static_cast<const char*>(message->payload), message->len);
  }
}

}  // namespace trnkit

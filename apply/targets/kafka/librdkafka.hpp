// librdkafka, loaded on first use.
#pragma once

#include <librdkafka/rdkafka.h>

#include "apply/late_library.hpp"

namespace trnkit {

#define TRNKIT_LIBRDKAFKA(name) TRNKIT_LATE_FUNCTION("librdkafka.so.1", name)
TRNKIT_LIBRDKAFKA(rd_kafka_CreateTopics);
TRNKIT_LIBRDKAFKA(rd_kafka_CreateTopics_result_topics);
TRNKIT_LIBRDKAFKA(rd_kafka_NewTopic_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_NewTopic_new);
TRNKIT_LIBRDKAFKA(rd_kafka_NewTopic_set_config);
TRNKIT_LIBRDKAFKA(rd_kafka_abort_transaction);
TRNKIT_LIBRDKAFKA(rd_kafka_begin_transaction);
TRNKIT_LIBRDKAFKA(rd_kafka_commit_transaction);
TRNKIT_LIBRDKAFKA(rd_kafka_conf_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_conf_new);
TRNKIT_LIBRDKAFKA(rd_kafka_conf_set);
TRNKIT_LIBRDKAFKA(rd_kafka_conf_set_dr_msg_cb);
TRNKIT_LIBRDKAFKA(rd_kafka_conf_set_error_cb);
TRNKIT_LIBRDKAFKA(rd_kafka_conf_set_log_cb);
TRNKIT_LIBRDKAFKA(rd_kafka_conf_set_opaque);
TRNKIT_LIBRDKAFKA(rd_kafka_consume);
TRNKIT_LIBRDKAFKA(rd_kafka_consume_start);
TRNKIT_LIBRDKAFKA(rd_kafka_consume_stop);
TRNKIT_LIBRDKAFKA(rd_kafka_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_err2str);
TRNKIT_LIBRDKAFKA(rd_kafka_error_code);
TRNKIT_LIBRDKAFKA(rd_kafka_error_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_error_is_retriable);
TRNKIT_LIBRDKAFKA(rd_kafka_error_string);
TRNKIT_LIBRDKAFKA(rd_kafka_event_CreateTopics_result);
TRNKIT_LIBRDKAFKA(rd_kafka_event_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_event_error_string);
TRNKIT_LIBRDKAFKA(rd_kafka_fatal_error);
TRNKIT_LIBRDKAFKA(rd_kafka_flush);
TRNKIT_LIBRDKAFKA(rd_kafka_header_add);
TRNKIT_LIBRDKAFKA(rd_kafka_headers_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_headers_new);
TRNKIT_LIBRDKAFKA(rd_kafka_init_transactions);
TRNKIT_LIBRDKAFKA(rd_kafka_last_error);
TRNKIT_LIBRDKAFKA(rd_kafka_message_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_metadata);
TRNKIT_LIBRDKAFKA(rd_kafka_metadata_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_new);
TRNKIT_LIBRDKAFKA(rd_kafka_opaque);
TRNKIT_LIBRDKAFKA(rd_kafka_outq_len);
TRNKIT_LIBRDKAFKA(rd_kafka_poll);
TRNKIT_LIBRDKAFKA(rd_kafka_produceva);
TRNKIT_LIBRDKAFKA(rd_kafka_query_watermark_offsets);
TRNKIT_LIBRDKAFKA(rd_kafka_queue_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_queue_new);
TRNKIT_LIBRDKAFKA(rd_kafka_queue_poll);
TRNKIT_LIBRDKAFKA(rd_kafka_topic_destroy);
TRNKIT_LIBRDKAFKA(rd_kafka_topic_name);
TRNKIT_LIBRDKAFKA(rd_kafka_topic_new);
TRNKIT_LIBRDKAFKA(rd_kafka_topic_result_error_string);
TRNKIT_LIBRDKAFKA(rd_kafka_topic_result_error);
TRNKIT_LIBRDKAFKA(rd_kafka_type);
#undef TRNKIT_LIBRDKAFKA

}  // namespace trnkit

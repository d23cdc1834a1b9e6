// How Debezium's SQL Server connector encodes each type, and the Kafka Connect schemas that say so.
#pragma once

#include "apply/encoders/encoder.hpp"
#include "apply/encoders/json_row.hpp"

namespace trnkit {

JsonStyle debezium_style(const EncoderOptions& options);

std::string connect_key_schema(const Table& table, const EncoderOptions& options);
std::string connect_value_schema(const Table& table, const EncoderOptions& options);
std::string connect_transaction_key_schema();
std::string connect_transaction_value_schema();

}  // namespace trnkit

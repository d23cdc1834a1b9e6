#pragma once

#include <map>
#include <string>

namespace trnkit {

using KafkaProperties = std::map<std::string, std::string>;

// Reads name=value lines. Errors name the file and the line, and never show a value.
KafkaProperties read_kafka_properties(const std::string& path);

}  // namespace trnkit

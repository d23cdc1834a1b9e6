#pragma once

#include <string>

#include "apply/encoders/encoder.hpp"

namespace trnkit {

struct KafkaOptions {
  std::string format = "json";  // or "debezium" or "dms"
  std::string properties_file;
  EncoderOptions messages;  // its database, SRID and observer are taken from the replay
};

}  // namespace trnkit

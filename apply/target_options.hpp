#pragma once

#include <string>

#include "apply/sql/options.hpp"
#include "apply/targets/files/options.hpp"
#include "apply/targets/kafka/options.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

struct TargetOptions {
  std::string url;               // may hold a password: never print or store it
  std::string task = "default";  // letters, digits, - and _; each has a ledger of its own
  std::string database;          // the source's name
  SridChoice srid;
  SqlOptions sql;
  KafkaOptions kafka;
  FileOptions files;
};

}  // namespace trnkit

#include "apply/target.hpp"

#include "apply/sql/sql_target.hpp"
#include "apply/targets/files/file_target.hpp"
#include "apply/targets/kafka/kafka_target.hpp"

namespace trnkit {

void update_ledger(Ledger& ledger, const Ledger& updates) {
  for (const auto& [name, value] : updates) {
    if (value.empty()) {
      ledger.erase(name);
    } else {
      ledger[name] = value;
    }
  }
}

std::unique_ptr<Target> open_target(const TargetOptions& options, const Services& services) {
  if (sql_connector(options.url) != nullptr) {
    return open_sql_target(options, services);
  }
  if (options.url.starts_with("kafka://")) {
    return open_kafka_target(options, services);
  }
  if (options.url.starts_with("csv:") || options.url.starts_with("parquet:")) {
    return open_file_target(options, services);
  }
  throw UsageError(
      "--to takes sqlite:FILE, postgresql://..., mysql://..., kafka://HOST:PORT, csv:DIR or "
      "parquet:DIR");
}

}  // namespace trnkit

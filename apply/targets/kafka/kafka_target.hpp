#pragma once

#include "apply/target.hpp"

namespace trnkit {

// For kafka://HOST:PORT, with further brokers after commas.
std::unique_ptr<Target> open_kafka_target(const TargetOptions& options, const Services& services);

}  // namespace trnkit

#pragma once

#include "apply/target.hpp"

namespace trnkit {

// For csv:DIR and parquet:DIR.
std::unique_ptr<Target> open_file_target(const TargetOptions& options, const Services& services);

}  // namespace trnkit

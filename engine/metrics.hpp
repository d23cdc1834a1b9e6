#pragma once

#include <string>

#include "engine/status.hpp"

namespace trnkit {

// Prometheus's text format.
std::string metrics_text(const TaskStatus& status);

}  // namespace trnkit

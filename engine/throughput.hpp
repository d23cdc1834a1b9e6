// How fast each stage runs on a given input.
#pragma once

#include <functional>
#include <string>

#include "engine/source.hpp"

namespace trnkit {

// Each stage is timed in a run of its own, which includes the stages that it builds on.
struct StageTiming {
  std::string stage;
  std::string description;
  double seconds = 0;
  u64 bytes = 0;  // of log; for the load, of JSON
  u64 items = 0;
  std::string unit;  // of the items; empty if there are none
};

// Reports each stage as it ends. Those that need a base are left out, with a warning, if there is
// none.
void measure_stages(Source& source, const DecodeOptions& options,
                    const std::function<void(const StageTiming&)>& report);

}  // namespace trnkit

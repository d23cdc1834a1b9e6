#pragma once

#include <string_view>

#include "base/bytes.hpp"

namespace trnkit {

// Hears how a run is going. The default hears nothing. Calls may come from any thread.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void progress(std::string_view /*activity*/, u64 /*done*/, u64 /*total*/) {}
  virtual void warn(std::string_view /*message*/) {}

  // Detail that is shown only on request.
  virtual void note(std::string_view /*message*/) {}
};

}  // namespace trnkit

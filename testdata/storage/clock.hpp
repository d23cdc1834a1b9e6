#pragma once

#include <memory>

#include "lsn/time.hpp"
#include "testdata/definitions.hpp"

namespace trnkit::testdata {

// The server's clock, which moves only when told to.
class Clock {
 public:
  explicit Clock(const ServerOptions& options);

  void advance(i64 ticks) { utc_.ticks += ticks; }
  LogTime utc() const { return utc_; }
  CommitTime now() const;

 private:
  struct Zone;
  std::shared_ptr<const Zone> zone_;
  LogTime utc_;
};

// "2026-03-14T09:26:53.590-05:00", or without the offset if there is none.
std::string spell_time(const CommitTime& time);

}  // namespace trnkit::testdata

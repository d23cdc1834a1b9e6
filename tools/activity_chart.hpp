#pragma once

#include <map>
#include <string>

#include "engine/transactions.hpp"

namespace trnkit {

// Inserts, updates and deletes over time. Each kind has its own scale, so that a few hundred
// deletes show among millions of inserts.
class ActivityChart {
 public:
  void add(const TransactionSummary& transaction);
  std::string draw() const;

 private:
  struct Period {
    OpCounts changes;
    TransactionId largest{};
    u64 largest_weight = 0;

    void merge(const Period& other);
  };

  void lengthen_periods();

  i64 seconds_per_period_ = 1;
  size_t lengthenings_ = 0;
  std::map<i64, Period> periods_;  // by their number since 1900
  bool estimated_ = false;
};

}  // namespace trnkit

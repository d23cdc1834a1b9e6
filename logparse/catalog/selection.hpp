#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/observer.hpp"
#include "logparse/catalog/table.hpp"

namespace trnkit {

// Which tables the user's names stand for. A name is SCHEMA.TABLE or TABLE, with * as a wildcard,
// and perhaps in brackets. Letter case counts only where a table is spelled exactly so.
class Selection {
 public:
  Selection(const std::vector<std::string>& included, const std::vector<std::string>& excluded,
            std::function<bool(const Table&)> condition);

  // Shows the tables that exist at the start. Throws UsageError if a name is ambiguous.
  void settle_spelling(const std::vector<const Table*>& tables);

  // Tables that only repeat others' changes, such as CDC's, are left out unless they are named.
  bool selects(const Table& table, bool repeats_changes);

  bool takes_all() const { return included_.empty() && !condition_; }

  void warn_of_idle_exclusions(Observer& observer) const;

  // Throws UsageError for a name that no table has had so far.
  void require_matches() const;

 private:
  struct Pattern {
    std::string written;
    std::string text;
    std::string folded;
    bool exact_case = false;
    bool matched = false;
    std::set<std::pair<size_t, std::string>> near_misses;  // the shortest first

    bool matches(const Table& table, bool in_exact_case) const;
    bool nearly_matches(const Table& table) const;
  };
  static Pattern parse(const std::string& written);

  std::vector<Pattern> included_;
  std::vector<Pattern> excluded_;
  std::function<bool(const Table&)> condition_;
};

}  // namespace trnkit

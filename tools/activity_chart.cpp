#include "tools/activity_chart.hpp"

#include <algorithm>

namespace trnkit {
namespace {

constexpr i64 kMostPeriods = 40;
constexpr u64 kBarWidth = 14;

// From a second through 5, 10 and 30 seconds and minutes, and 3, 6 and 12 hours, to a day.
constexpr std::array<i64, 12> kPeriodFactors = {5, 2, 3, 2, 5, 2, 3, 2, 3, 2, 2, 2};

constexpr std::array<std::pair<Op, char>, 3> kBars = {
    {{Op::insert, '+'}, {Op::update, '~'}, {Op::remove, '-'}}};

std::string period_length(i64 seconds) {
  for (const auto& [unit, name] : {std::pair(86400, "d"), {3600, "h"}, {60, "min"}}) {
    if (seconds >= unit) {
      return fmt::format("{} {}", seconds / unit, name);
    }
  }
  return fmt::format("{} s", seconds);
}

}  // namespace

void ActivityChart::Period::merge(const Period& other) {
  std::ranges::transform(changes.counts, other.changes.counts, changes.counts.begin(), std::plus());
  if (other.largest_weight > largest_weight) {
    largest = other.largest;
    largest_weight = other.largest_weight;
  }
}

void ActivityChart::add(const TransactionSummary& transaction) {
  const OpCounts& changes = transaction.changes;
  const u64 weight = changes[Op::truncate] != 0 ? ~u64{0} : changes.rows() + changes[Op::ddl];
  if (weight == 0) {
    return;
  }
  estimated_ |= transaction.estimated;
  const i64 second =
      std::max<i64>(transaction.commit.time.local.ticks, 0) / LogTime::kTicksPerSecond;
  periods_[second / seconds_per_period_].merge({changes, transaction.commit.transaction, weight});
  while (periods_.rbegin()->first - periods_.begin()->first >= kMostPeriods) {
    lengthen_periods();
  }
}

void ActivityChart::lengthen_periods() {
  const i64 factor = kPeriodFactors[std::min(lengthenings_++, kPeriodFactors.size() - 1)];
  seconds_per_period_ *= factor;
  for (const auto& [number, period] : std::exchange(periods_, {})) {
    periods_[number / factor].merge(period);
  }
}

std::string ActivityChart::draw() const {
  if (periods_.empty()) {
    return "No rows changed.\n";
  }
  OpCounts most;
  for (const auto& [number, period] : periods_) {
    std::ranges::transform(most.counts, period.changes.counts, most.counts.begin(),
                           std::ranges::max);
  }
  const auto digits = [&](Op op) { return std::to_string(most[op]).size(); };
  std::string text = fmt::format("{:<19}", "EVERY " + period_length(seconds_per_period_));
  for (const auto& [op, title] :
       {std::pair(Op::insert, "INSERTS"), {Op::update, "UPDATES"}, {Op::remove, "DELETES"}}) {
    text += fmt::format("  {:<{}}", title, digits(op) + 1 + kBarWidth);
  }
  text += "  LARGEST\n";
  for (i64 number = periods_.begin()->first; number <= periods_.rbegin()->first; ++number) {
    const LogTime start{number * seconds_per_period_ * LogTime::kTicksPerSecond};
    text += fmt::format("{:.19}", to_string(CommitTime{start}));
    if (const auto found = periods_.find(number); found != periods_.end()) {
      const OpCounts& changes = found->second.changes;
      for (const auto& [op, sign] : kBars) {
        const u64 length = changes[op] == 0 ? 0 : (changes[op] * kBarWidth - 1) / most[op] + 1;
        text += fmt::format("  {:>{}} {:<{}}", changes[op], digits(op), std::string(length, sign),
                            kBarWidth);
      }
      text += fmt::format("  {}{}{}", found->second.largest,
                          changes[Op::truncate] != 0 ? " TRUNCATE" : "",
                          changes[Op::ddl] != 0 ? " DDL" : "");
    }
    text += '\n';
  }
  return estimated_ ? text + "Where no base reaches, rows are estimated from log records.\n" : text;
}

}  // namespace trnkit

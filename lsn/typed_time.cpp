#include "lsn/typed_time.hpp"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "base/calendar.hpp"
#include "base/error.hpp"

namespace trnkit {
namespace {

constexpr i64 kUnitsPerMillisecond = kUnitsPerSecond / 1000;
constexpr i64 kUnitsPerDay = kUnitsPerSecond * kSecondsPerDay;
constexpr size_t kFractionDigits = 7;

constexpr std::array<std::string_view, 12> kMonthNames = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};

// Takes pieces off the front of a text, in any letter case.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  std::string_view digits() { return take_while(absl::ascii_isdigit); }
  std::string_view letters() { return take_while(absl::ascii_isalpha); }

  void skip_any(std::string_view characters) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(characters), rest_.size()));
  }

  bool take(std::string_view word) {
    const bool found = absl::AsciiStrToLower(std::string(rest_.substr(0, word.size()))) == word;
    rest_.remove_prefix(found ? word.size() : 0);
    return found;
  }

 private:
  std::string_view take_while(bool (*belongs)(unsigned char)) {
    const auto* end = std::find_if_not(rest_.begin(), rest_.end(), belongs);
    const std::string_view taken = rest_.substr(0, end - rest_.begin());
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

// -1 unless it is one to seven digits.
int small_number(std::string_view digits) {
  int value = -1;
  const bool valid =
      digits.size() <= kFractionDigits && absl::SimpleAtoi(std::string(digits), &value);
  return valid ? value : -1;
}

// From 1; 0 if the word does not begin a month's name.
int month_named(std::string_view word) {
  for (size_t i = 0; word.size() >= 3 && i < kMonthNames.size(); ++i) {
    if (absl::StartsWithIgnoreCase(std::string(kMonthNames[i]), std::string(word))) {
      return static_cast<int>(i) + 1;
    }
  }
  return 0;
}

struct DatePart {
  int value = -1;
  size_t digits = 0;  // none for a month's name
};

struct WrittenDate {
  int year;
  int month;
  int day;
};

DatePart take_date_part(TimeScanner& scanner) {
  if (const std::string_view digits = scanner.digits(); !digits.empty()) {
    return {small_number(digits), digits.size()};
  }
  const int month = month_named(scanner.letters());
  return {month == 0 ? -1 : month, 0};
}

WrittenDate order_day_and_month(DatePart first, DatePart second, int year) {
  if (first.digits == 0 || (second.digits != 0 && second.value > 12)) {
    return {year, first.value, second.value};
  }
  const bool either = first.value != second.value && first.value >= 1 && second.value >= 1;
  if (second.digits != 0 && first.value <= 12 && either) {
    throw UsageError(
        "the day and month could be swapped: it is {0} {1} or {2} {3}; write {4}-{2:02}-{0:02} or "
        "{4}-{0:02}-{2:02}",
        first.value, kMonthNames[second.value - 1], second.value, kMonthNames[first.value - 1],
        year);
  }
  return {year, second.value, first.value};
}

std::optional<WrittenDate> take_date(TimeScanner& scanner) {
  TimeScanner compact = scanner;
  if (const std::string_view digits = compact.digits(); digits.size() == 8 && !compact.take(":")) {
    scanner = compact;
    return WrittenDate{small_number(digits.substr(0, 4)), small_number(digits.substr(4, 2)),
                       small_number(digits.substr(6))};
  }
  std::array<DatePart, 3> parts;
  for (DatePart& part : parts) {
    scanner.skip_any(&part == parts.data() ? "" : "-/., ");
    part = take_date_part(scanner);
    if (part.value < 0 || part.digits == 3 || part.digits > 4) {
      return std::nullopt;
    }
  }
  if (parts[0].digits == 4) {
    return WrittenDate{parts[0].value, parts[1].value, parts[2].value};
  }
  if (parts[2].digits != 4) {
    throw UsageError("the year needs four digits, as in 2026-03-14");
  }
  return order_day_and_month(parts[0], parts[1], parts[2].value);
}

i64 units_of_date(const WrittenDate& written) {
  namespace chrono = std::chrono;
  const chrono::year_month_day date(chrono::year(written.year), chrono::month(written.month),
                                    chrono::day(written.day));
  if (written.month > 12 || written.day > 31 || !date.ok()) {
    throw UsageError("there is no such date");
  }
  if (written.year < 1900) {
    throw UsageError("a log has no times before 1900");
  }
  return (day_of_date(date) - kDayOf1900) * kUnitsPerDay;
}

// After a colon come milliseconds, as in fn_dblog's "17:55:41:450".
i64 take_fraction(TimeScanner& scanner) {
  const bool after_colon = scanner.take(":");
  if (!after_colon && !scanner.take(".") && !scanner.take(",")) {
    return 0;
  }
  std::string digits(scanner.digits());
  if (digits.empty()) {
    throw UsageError("a fraction of a second has no digits");
  }
  if (after_colon && digits.size() < 3) {
    digits.insert(0, 3 - digits.size(), '0');
  }
  digits.resize(kFractionDigits, '0');
  return small_number(digits);
}

i64 take_time_of_day(TimeScanner& scanner) {
  const std::string_view lead = scanner.digits();
  if (lead.empty()) {
    return 0;
  }
  const bool compact = lead.size() == 4 || lead.size() == 6;
  int hour = small_number(compact ? lead.substr(0, 2) : lead);
  const auto take_part = [&](size_t at) -> std::optional<int> {
    if (compact) {
      return at < lead.size() ? std::optional(small_number(lead.substr(at, 2))) : std::nullopt;
    }
    return scanner.take(":") ? std::optional(small_number(scanner.digits())) : std::nullopt;
  };
  const int minute = take_part(2).value_or(0);
  const std::optional<int> second = take_part(4);
  const i64 fraction = second ? take_fraction(scanner) : 0;
  scanner.skip_any(" ");
  if (const bool morning = scanner.take("am"); morning || scanner.take("pm")) {
    hour = hour < 1 || hour > 12 ? -1 : hour % 12 + (morning ? 0 : 12);
  }
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second.value_or(0) < 0 || second > 59) {
    throw UsageError("there is no such time of day");
  }
  return (hour * 3600 + minute * 60 + second.value_or(0)) * kUnitsPerSecond + fraction;
}

std::optional<TypedTime> take_time(TimeScanner& scanner) {
  scanner.skip_any(" \t");
  const std::optional<WrittenDate> date = take_date(scanner);
  if (!date) {
    return std::nullopt;
  }
  TypedTime time{units_of_date(*date)};
  if (!scanner.take("t")) {
    scanner.skip_any(" \t,");
  }
  time.units += take_time_of_day(scanner);
  scanner.skip_any(" \t\r\n");
  if (scanner.rest().empty()) {
    return time;
  }
  time.offset = parse_utc_offset(scanner.rest());
  if (!time.offset) {
    throw UsageError("'{}' is not an offset such as Z or +01:00", scanner.rest());
  }
  return time;
}

}  // namespace

i64 units_of(LogTime time) {
  // Garbage in a log without checksums must not overflow.
  const i64 ticks = std::clamp<i64>(time.ticks, 0, kLastDay * LogTime::kTicksPerDay);
  return static_cast<i64>(milliseconds_of_ticks(ticks)) * kUnitsPerMillisecond;
}

LogTime log_time_of(i64 units) { return {(units / kUnitsPerMillisecond * 3 + 1) / 10}; }

std::string to_string(const TypedTime& time) {
  char text[CommitTime::kMostTextSize];
  char* out = write_calendar_date(text, static_cast<i32>(time.units / kUnitsPerDay) + kDayOf1900);
  *out++ = 'T';
  out = write_time_of_day(out, time.units % kUnitsPerDay / kUnitsPerSecond);
  if (const i64 fraction = time.units % kUnitsPerSecond; fraction != 0) {
    *out++ = '.';
    out = write_padded(out, fraction, kFractionDigits);
    out -= fraction % kUnitsPerMillisecond == 0 ? kFractionDigits - 3 : 0;
  }
  return {text, time.offset ? write_utc_offset(out, *time.offset) : out};
}

std::optional<TypedTime> try_parse_time(std::string_view text) {
  TimeScanner scanner(text);
  try {
    return take_time(scanner);
  } catch (UsageError& error) {
    error.add_context(fmt::format("'{}'", text));
    throw;
  }
}

TypedTime parse_time(std::string_view text) {
  if (const std::optional<TypedTime> time = try_parse_time(text)) {
    return *time;
  }
  throw UsageError("'{}' is not a time; write one like '2026-03-14 13:45' or 2026-03-14T12:45:00Z",
                   text);
}

std::optional<i16> parse_utc_offset(std::string_view text) {
  constexpr int kMostMinutes = 14 * 60;
  TimeScanner scanner(text);
  const bool named = scanner.take("utc") || scanner.take("gmt") || scanner.take("z");
  const bool west = scanner.take("-");
  int total = 0;
  if (west || scanner.take("+")) {
    const std::string_view lead = scanner.digits();
    const int hours = small_number(lead.size() == 4 ? lead.substr(0, 2) : lead);
    const int minutes = lead.size() == 4    ? small_number(lead.substr(2))
                        : scanner.take(":") ? small_number(scanner.digits())
                                            : 0;
    total = hours * 60 + minutes;
    if (hours < 0 || minutes < 0 || minutes > 59 || total > kMostMinutes) {
      return std::nullopt;
    }
  } else if (!named) {
    return std::nullopt;
  }
  scanner.skip_any(" \t\r\n");
  return scanner.rest().empty() ? std::optional<i16>(west ? -total : total) : std::nullopt;
}

}  // namespace trnkit

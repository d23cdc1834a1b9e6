#include "logparse/catalog/selection.hpp"

#include <algorithm>

#include <absl/strings/str_replace.h>
#include <unicode/unistr.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

std::string fold_case(const std::string& text) {
  std::string folded;
  return icu::UnicodeString::fromUTF8(text).foldCase().toUTF8String(folded);
}

bool wildcard_match(std::string_view pattern, std::string_view text) {
  size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return pattern == text;
  }
  if (!text.starts_with(pattern.substr(0, star))) {
    return false;
  }
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) {
      return false;
    }
    text.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

// "[dbo].[Order Details]" and "dbo.[Order Details]" give "dbo.Order Details".
std::string without_brackets(const std::string& name) {
  const bool bracketed = name.starts_with('[') || name.contains(".[");
  if (!bracketed) {
    return name;
  }
  const std::string inner =
      absl::StrReplaceAll("." + name + ".", {{"]]", "]"}, {"].[", "."}, {"].", "."}, {".[", "."}});
  return inner.substr(1, inner.size() - 2);
}

}  // namespace

Selection::Pattern Selection::parse(const std::string& written) {
  const std::string text = without_brackets(written);
  return {written, text, fold_case(text)};
}

bool Selection::Pattern::matches(const Table& table, bool in_exact_case) const {
  const auto fits = [&](const std::string& name) {
    return name == written ||
           (in_exact_case ? wildcard_match(text, name) : wildcard_match(folded, fold_case(name)));
  };
  const bool is_bare = !text.contains('.');
  return fits(is_bare ? table.name : table.qualified_name());
}

// The schema is wrong, a database's name comes first, or the end is missing.
bool Selection::Pattern::nearly_matches(const Table& table) const {
  const std::string last = folded.substr(folded.rfind('.') + 1);
  return !last.empty() && fold_case(table.name).starts_with(last);
}

Selection::Selection(const std::vector<std::string>& included,
                     const std::vector<std::string>& excluded,
                     std::function<bool(const Table&)> condition)
    : condition_(std::move(condition)) {
  std::ranges::transform(included, std::back_inserter(included_), parse);
  std::ranges::transform(excluded, std::back_inserter(excluded_), parse);
}

void Selection::settle_spelling(const std::vector<const Table*>& tables) {
  for (std::vector<Pattern>* patterns : {&included_, &excluded_}) {
    for (Pattern& pattern : *patterns) {
      if (pattern.text.contains('*')) {
        continue;
      }
      std::set<std::string> exact;
      std::set<std::string> loose;
      for (const Table* table : tables) {
        if (pattern.matches(*table, false)) {
          (pattern.matches(*table, true) ? exact : loose).insert(table->qualified_name());
        }
      }
      pattern.exact_case = !exact.empty() && !loose.empty();
      if (const auto& meant = exact.empty() ? loose : exact; meant.size() > 1) {
        throw UsageError("the table name '{}' could mean {} or {}", pattern.written, *meant.begin(),
                         *meant.rbegin());
      }
    }
  }
}

bool Selection::selects(const Table& table, bool repeats_changes) {
  bool named = false;
  for (Pattern& pattern : included_) {
    if (pattern.matches(table, pattern.exact_case)) {
      named = pattern.matched = true;
    } else if (!pattern.matched && pattern.nearly_matches(table)) {
      pattern.near_misses.emplace(table.name.size(), table.qualified_name());
    }
  }
  const bool wanted = included_.empty() ? !repeats_changes : named;
  bool excluded = false;
  for (Pattern& pattern : excluded_) {
    if (pattern.matches(table, pattern.exact_case)) {
      excluded = pattern.matched = true;
    }
  }
  return wanted && !excluded && (!condition_ || condition_(table));
}

void Selection::warn_of_idle_exclusions(Observer& observer) const {
  for (const Pattern& pattern : excluded_) {
    if (!pattern.matched) {
      observer.warn(fmt::format("--exclude-table '{}' matches no table so far", pattern.written));
    }
  }
}

void Selection::require_matches() const {
  for (const Pattern& pattern : included_) {
    if (!pattern.matched && pattern.text != "*") {
      const auto& near = pattern.near_misses;
      throw UsageError("no table is named '{}'{}; `trnkit tables` lists them", pattern.written,
                       near.empty() ? "" : ", but one is named " + near.begin()->second);
    }
  }
}

}  // namespace trnkit

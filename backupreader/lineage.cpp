#include "backupreader/lineage.hpp"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "backupreader/log_file.hpp"

namespace trnkit {
namespace {

Branch& branch_for(std::vector<Branch>& branches, const std::string& name, const Guid& family,
                   const Fork& fork, const Guid& parent) {
  for (Branch& branch : branches) {
    if (branch.family == family && branch.fork.id == fork.id && branch.name() == name) {
      return branch;
    }
  }
  return branches.emplace_back(Branch{{name}, family, fork, parent == fork.id ? Guid{} : parent});
}

bool shares_binding(const Branch& branch, const DatabaseFile& file) {
  return std::ranges::any_of(branch.files,
                             [&](const auto& other) { return other->binding == file.binding; }) ||
         std::ranges::any_of(branch.sets,
                             [&](const auto& set) { return set->header.binding == file.binding; });
}

bool has_checkpoint_in(const Branch& branch, const DatabaseFile& log) {
  return std::ranges::any_of(branch.files, [&](const DatabaseFilePtr& data) {
    return data->is_primary() && holds_checkpoint(log.log, data->checkpoint);
  });
}

// Whether `later` is `earlier` under a new name, rather than a copy of its files that was attached
// elsewhere: one's log must take up exactly where the other's stops.
bool is_renamed(const Branch& earlier, const Branch& later) {
  if (earlier.family != later.family || earlier.fork.id != later.fork.id) {
    return false;
  }
  for (const DatabaseFilePtr& file : earlier.files) {
    if (file->is_log && std::ranges::contains(later.files, file) &&
        has_checkpoint_in(earlier, *file) && has_checkpoint_in(later, *file)) {
      return true;
    }
  }
  const auto is_log = [](const BackupSetPtr& set) { return set->header.is_log(); };
  const auto next = std::ranges::find_if(later.sets, is_log);
  if (next == later.sets.end() || (*next)->header.end < earlier.end) {
    return false;
  }
  const auto last = std::find_if(earlier.sets.rbegin(), earlier.sets.rend(), is_log);
  return (*next)->header.first <= earlier.end &&
         (last == earlier.sets.rend() || (*next)->header.first == (*last)->header.end);
}

// Checkpoints in a log file are what shows that data files of two names are one database.
void require_intact_checkpoints(const std::vector<const Branch*>& kin) {
  std::vector<DatabaseFilePtr> files;
  for (const Branch* branch : kin) {
    files.append_range(branch->files);
  }
  for (const DatabaseFilePtr& data : files) {
    for (const DatabaseFilePtr& log : files) {
      if (data->is_primary() && is_damaged_at(log->log, data->checkpoint)) {
        throw InputError("{} is damaged at {}, the checkpoint of {}", log->file->path(),
                         data->checkpoint, data->file->path());
      }
    }
  }
}

std::string bare_guid(std::string text) {
  std::erase_if(text, [](char c) { return c == '-' || c == '{' || c == '}'; });
  return absl::AsciiStrToUpper(text);
}

bool is_called(const Branch& branch, const std::string& name, bool exactly) {
  return std::ranges::any_of(branch.names, [&](const std::string& own) {
    return exactly ? own == name : absl::EqualsIgnoreCase(own, name);
  });
}

std::set<std::string> names_of(const std::vector<const Branch*>& branches) {
  std::set<std::string> names;
  for (const Branch* branch : branches) {
    names.insert(branch->name());
  }
  return names;
}

std::string list_forks(const std::vector<const Branch*>& branches) {
  return absl::StrJoin(branches, ", ", [](std::string* out, const Branch* branch) {
    *out += fmt::format("{} (up to {})", guid_text(branch->fork.id), branch->end);
  });
}

// Keeps the branches that pass, unless none would.
template <class Test>
bool narrow_branches(std::vector<const Branch*>& branches, Test passes) {
  const auto test = [&](const Branch* branch) { return passes(*branch); };
  if (std::ranges::none_of(branches, test)) {
    return false;
  }
  std::erase_if(branches, std::not_fn(test));
  return true;
}

}  // namespace

DatabaseIdentity identity_of(const Line& line) {
  DatabaseIdentity identity{line.back()->name(), line.back()->family, {}};
  for (const Branch* branch : line) {
    identity.line.push_back(branch->fork);
  }
  if (line.front()->parent != Guid{}) {
    identity.line.insert(identity.line.begin(), Fork{line.front()->parent, {}});
  }
  return identity;
}

Lineage::Lineage(const Findings& findings) : unreadable_(findings.unreadable) {
  for (const BackupSetPtr& set : findings.sets) {
    add_set(set);
  }
  for (const DatabaseFilePtr& file : findings.database_files) {
    if (file->is_primary()) {
      add_primary(file);
    }
  }
  for (const DatabaseFilePtr& file : findings.database_files) {
    if (!file->is_primary()) {
      add_other_file(file);
    }
  }
  join_renamed();
}

void Lineage::add_set(const BackupSetPtr& set) {
  const SetHeader& header = set->header;
  Branch& branch = branch_for(branches_, header.database, header.family,
                              {header.fork, header.fork_start}, header.parent_fork);
  branch.sets.push_back(set);
  branch.end = std::max(branch.end, header.end);
}

void Lineage::add_primary(const DatabaseFilePtr& primary) {
  Branch& branch = branch_for(branches_, primary->name, primary->family,
                              {primary->fork, primary->fork_start}, primary->parent_fork);
  branch.files.push_back(primary);
  branch.end = std::max(branch.end, primary->checkpoint);
}

void Lineage::add_other_file(const DatabaseFilePtr& file) {
  std::vector<Branch*> owners;
  for (Branch& branch : branches_) {
    if (shares_binding(branch, *file) || has_checkpoint_in(branch, *file)) {
      owners.push_back(&branch);
    }
  }
  const std::string& path = file->file->path();
  if (owners.empty() && !file->is_log) {
    unreadable_.push_back({Flaw::Kind::incomplete, path,
                           fmt::format("{} is a secondary data file whose primary data file "
                                       "(.mdf) is not in the input",
                                       path)});
  } else if (owners.empty() && branches_.size() == 1 && branches_[0].family != Guid{} &&
             !branches_[0].files.empty()) {
    unreadable_.push_back(
        {Flaw::Kind::damaged, path,
         fmt::format("{} does not hold the checkpoint of {}: it belongs to another database, or "
                     "the log between them is missing",
                     path, branches_[0].files.front()->file->path())});
  } else if (owners.empty()) {
    owners.push_back(&branch_for(branches_, file->name, {}, {file->binding, {}}, {}));
  }
  for (Branch* owner : owners) {
    owner->files.push_back(file);
    owner->end = std::max(owner->end, file->log.empty() ? Lsn{} : file->log.back().end);
  }
}

void Lineage::join_renamed() {
  std::ranges::stable_sort(branches_, {}, &Branch::end);
  for (auto later = branches_.begin(); later != branches_.end(); ++later) {
    for (auto earlier = branches_.begin(); earlier != later; ++earlier) {
      if (earlier->names.empty() || !is_renamed(*earlier, *later)) {
        continue;
      }
      later->names.insert(later->names.begin(), earlier->names.begin(), earlier->names.end());
      later->sets.insert(later->sets.begin(), earlier->sets.begin(), earlier->sets.end());
      for (const DatabaseFilePtr& file : earlier->files) {
        if (!std::ranges::contains(later->files, file)) {
          later->files.push_back(file);
        }
      }
      earlier->names.clear();
    }
  }
  std::erase_if(branches_, [](const Branch& branch) { return branch.names.empty(); });
}

const Branch* Lineage::parent_of(const Branch& branch) const {
  const auto parent = std::ranges::find_if(branches_, [&](const Branch& other) {
    return branch.parent != Guid{} && other.family == branch.family &&
           other.fork.id == branch.parent;
  });
  return parent == branches_.end() ? nullptr : &*parent;
}

// Whether a later branch of the same name takes over all that this one holds.
bool Lineage::is_continued(const Branch& branch) const {
  return std::ranges::any_of(branches_, [&](const Branch& child) {
    return parent_of(child) == &branch && branch.end <= child.fork.start &&
           branch.fork.start < child.fork.start && child.names.front() == branch.name();
  });
}

Line Lineage::line_to(const Branch& tip) const {
  Line line;
  for (const Branch* branch = &tip; branch != nullptr && !std::ranges::contains(line, branch);
       branch = parent_of(*branch)) {
    line.insert(line.begin(), branch);
  }
  return line;
}

std::vector<Line> Lineage::lines(const std::string& database, const std::string& fork) const {
  std::vector<const Branch*> tips;
  tips.reserve(branches_.size());
  for (const Branch& branch : branches_) {
    tips.push_back(&branch);
  }
  if (tips.empty()) {
    return {};
  }
  if (!database.empty() &&
      !narrow_branches(tips, [&](const Branch& b) { return is_called(b, database, true); }) &&
      !narrow_branches(tips, [&](const Branch& b) { return is_called(b, database, false); })) {
    throw UsageError("the input holds no database '{}', only: {}", database,
                     absl::StrJoin(names_of(tips), ", "));
  }
  const auto is_fork = [&](const Branch& branch) {
    return bare_guid(guid_text(branch.fork.id)).starts_with(bare_guid(fork));
  };
  if (fork.empty()) {
    narrow_branches(tips, [&](const Branch& branch) { return !is_continued(branch); });
  } else if (!narrow_branches(tips, is_fork)) {
    throw UsageError("the input holds no fork '{}', only: {}", fork, list_forks(tips));
  }
  std::vector<Line> result;
  result.reserve(tips.size());
  for (const Branch* tip : tips) {
    result.push_back(line_to(*tip));
  }
  return result;
}

Line Lineage::only_line(const std::string& database, const std::string& fork) const {
  const std::vector<Line> found = lines(database, fork);
  if (found.empty() && !unreadable_.empty()) {
    throw InputError("{}", unreadable_.front().message);
  }
  if (found.empty()) {
    throw InputError("the input holds no SQL Server backup, data file or log file");
  }
  std::vector<const Branch*> tips;
  tips.reserve(found.size());
  for (const Line& line : found) {
    tips.push_back(line.back());
  }
  if (const std::set<std::string> names = names_of(tips); names.size() > 1) {
    const auto is_kin = [&](const Branch* tip) { return tip->family == tips[0]->family; };
    if (!unreadable_.empty() && std::ranges::all_of(tips, is_kin)) {
      throw InputError("{}; without it, nothing shows that these are one database: {}",
                       unreadable_.front().message, absl::StrJoin(names, ", "));
    }
    if (std::ranges::all_of(tips, is_kin)) {
      require_intact_checkpoints(tips);
    }
    throw UsageError("the input holds several databases; choose one with --database: {}",
                     absl::StrJoin(names, ", "));
  }
  if (found.size() > 1) {
    throw UsageError(
        "{} was restored or made anew, and the input holds several of its histories; "
        "choose one with --fork: {}",
        tips[0]->name(), list_forks(tips));
  }
  return found.front();
}

}  // namespace trnkit

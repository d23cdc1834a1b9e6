#include "logparse/changes/transaction.hpp"

#include <algorithm>

namespace trnkit {
namespace {

// Reuse saves small transactions their allocations. Anything unusual is not worth keeping.
bool is_reusable(const Transaction& transaction) {
  constexpr size_t kMostKeptBytes = size_t{1} << 20;
  return transaction.bytes.capacity() <= kMostKeptBytes && !transaction.needs_review &&
         transaction.fragments.empty() && transaction.tables.empty();
}

}  // namespace

void Transaction::hold_fault(Lsn lsn, const TableVersion* version, std::string_view message) {
  hold({.lsn = lsn, .flags = Held::is_fault, .version = version}, message);
  needs_review = true;
}

size_t Transaction::held_until(Lsn last_kept) const {
  // Events for DDL carry an earlier LSN than their place, but never a later one.
  size_t count = held.size();
  for (size_t i = count; i != 0; --i) {
    if (held[i - 1].lsn > last_kept) {
      count = i - 1;
    } else if (!held[i - 1].has(Held::not_on_page)) {
      break;
    }
  }
  return count;
}

void Transaction::roll_back_to(Lsn last_kept) {
  const size_t count = held_until(last_kept);
  if (count != held.size()) {
    const u64 offset = held[count].offset;
    const Held* end = std::remove_if(held.begin() + count, held.end(),
                                     [&](const Held& change) { return change.lsn > last_kept; });
    held.shrink_to(end - held.begin());
    bytes.shrink_to(held.size() == count ? offset : bytes.size());
  }
  arrival = {};
  while (!allocated.empty() && allocated.back().lsn > last_kept) {
    allocated.shrink_to(allocated.size() - 1);
  }
  while (!freed.empty() && freed.back().lsn > last_kept) {
    freed.shrink_to(freed.size() - 1);
  }
  std::erase_if(emptied, [&](const EmptiedRowset& rowset) { return rowset.lsn > last_kept; });
  for (auto& [table_id, table] : tables) {
    table.settled = table.settled && table.last_ddl <= count;
    std::erase_if(table.rewrites, [&](const auto& rewrite) { return rewrite.lsn > last_kept; });
  }
}

Transaction& OpenTransactions::add(TransactionId id) {
  std::unique_ptr<Transaction>& added = open_[id];
  if (spare_.empty()) {
    added = std::make_unique<Transaction>();
  } else {
    added = std::move(spare_.back());
    spare_.pop_back();
  }
  added->id = id;
  recent_ = added.get();
  return *added;
}

void OpenTransactions::close(TransactionId id) {
  constexpr size_t kMostSpare = 32;
  if (closed_ && is_reusable(*closed_) && spare_.size() < kMostSpare) {
    Transaction& spare = *spare_.emplace_back(std::move(closed_));
    spare.begin_lsn = {};
    spare.parent = {};
    spare.is_system = false;
    spare.uses_adr = false;
    spare.held.clear();
    spare.bytes.clear();
    spare.allocated.clear();
    spare.freed.clear();
    spare.first_freed.clear();
    spare.arrival = {};
  }
  closed_ = std::move(open_.extract(id).mapped());
  recent_ = nullptr;
}

Transaction& OpenTransactions::root_of(Transaction& child) {
  Transaction* root = &child;
  for (auto parent = open_.find(root->parent);
       parent != open_.end() && parent->second->begin_lsn < root->begin_lsn;
       parent = open_.find(root->parent)) {
    root = parent->second.get();
  }
  // Before 2012 a child names no parent, but shares its session.
  if (root == &child && child.session != 0) {
    for (const auto& [id, other] : open_) {
      if (other->session == child.session && !other->begin_lsn.is_null() &&
          other->begin_lsn < root->begin_lsn) {
        root = other.get();
      }
    }
  }
  return *root;
}

std::vector<Transaction*> OpenTransactions::all() const {
  std::vector<Transaction*> open;
  open.reserve(open_.size());
  for (const auto& [id, transaction] : open_) {
    open.push_back(transaction.get());
  }
  std::ranges::sort(open, {}, [](const Transaction* transaction) {
    return std::pair(transaction->begin_lsn, transaction->id);
  });
  return open;
}

}  // namespace trnkit

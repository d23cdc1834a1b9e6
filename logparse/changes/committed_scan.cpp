#include "logparse/changes/committed_scan.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/changes/large_values.hpp"

namespace trnkit {
namespace {

constexpr size_t kPagesPerPart = 16;
constexpr size_t kImagesPerPart = 1024;

// Version tags change without being logged.
ByteView logged_part(ByteView record) { return record.first(length_without_version(record, 0)); }

u64 hash_record(ByteView record) { return std::hash<std::string_view>()(record.chars()); }

}  // namespace

CommittedScan::CommittedScan(const Database& database, const TableVersion& version,
                             const Table& table, const DecodeOptions& options, Lsn cut,
                             std::shared_ptr<const void> schemas)
    : database_(database),
      version_(version),
      table_(table),
      options_(options),
      cut_(cut),
      schemas_(std::move(schemas)) {
  collect_open_images();
  net_images();
  for (const Rowset& rowset : version.rowsets) {
    add_rowset(rowset);
  }
  std::ranges::sort(hidden_);
  if (std::ranges::any_of(images_, [](const OpenImage& image) { return image.count < 0; })) {
    lose("a row that an open transaction wrote is not on its pages");
  }
  const auto spent = std::ranges::remove(images_, 0, &OpenImage::count);
  images_.shrink_to(spent.begin() - images_.begin());
  for (size_t first = 0; first < images_.size(); first += kImagesPerPart) {
    parts_.push_back({nullptr, first, std::min(first + kImagesPerPart, images_.size())});
  }
}

void CommittedScan::lose(std::string_view why) const {
  if (!options_.on_loss) {
    throw InputError("{}", why);
  }
  options_.on_loss(&table_, why);
}

// Salvage takes the rows that are known of a page that is not.
const ShadowPage* CommittedScan::data_page(PageId id, const Rowset& rowset,
                                           ShadowPage& scratch) const {
  try {
    return database_.read_data_page(id, rowset.id, scratch);
  } catch (const InputError& error) {
    lose(error.what());
  }
  const ShadowPage* kept = database_.pages.kept()[id].page();
  return kept != nullptr && kept->type() == PageType::data ? kept : nullptr;
}

void CommittedScan::collect_open_images() {
  for (const Transaction* transaction : database_.open.all()) {
    if (!transaction->fragments.empty()) {
      journals_.push_back(&transaction->fragments);
    }
    for (const AllocatedPage& allocated : transaction->allocated) {
      if (database_.pages.awaits_format(allocated.page)) {
        unfilled_.insert(allocated.page);
      }
    }
    for (const Held& change : transaction->held) {
      if (change.version == nullptr || change.version->table->id != table_.id) {
        continue;
      }
      if (transaction->begin_lsn.is_null()) {
        lose(fmt::format("transaction {} is open, and began before the log that is given",
                         transaction->id));
      }
      if (change.has(Held::is_fault | Held::unknown)) {
        const bool is_fault = change.has(Held::is_fault);
        lose(fmt::format(
            "open transaction {} cannot be taken back: {}", transaction->id,
            (is_fault ? transaction->before(change) : transaction->after(change)).chars()));
        continue;
      }
      if (change.is_row() && change.op != Op::insert) {
        add_image(change, transaction->before(change), 1);
      }
      if (change.is_row() && change.op != Op::remove) {
        add_image(change, transaction->after(change), -1);
      }
    }
  }
}

void CommittedScan::add_image(const Held& change, ByteView record, i64 count) {
  if (const Rowset* rowset = version_.find(change.rowset->id)) {
    const ByteView logged = logged_part(record);
    images_.push_back({hash_record(logged), logged, record, rowset, count});
  }
}

void CommittedScan::net_images() {
  const auto identity = [](const OpenImage& image) {
    return std::tuple(image.hash, image.rowset->id, image.record.chars());
  };
  std::ranges::sort(images_, {}, identity);
  size_t kept = 0;
  for (const OpenImage& image : images_) {
    if (kept != 0 && identity(images_[kept - 1]) == identity(image)) {
      images_[kept - 1].count += image.count;
    } else {
      images_[kept++] = image;
    }
  }
  images_.shrink_to(kept);
}

void CommittedScan::add_rowset(const Rowset& rowset) {
  const size_t start = pages_.size();
  for (const PageId id : database_.pages_of(rowset.id)) {
    if (unfilled_.contains(id)) {
      continue;
    }
    pages_.push_back(id);
    // Only a page that the log changed can hold an open transaction's row.
    if (!images_.empty() && !database_.pages.kept()[id].empty()) {
      hide_open_rows(rowset, id);
    }
  }
  for (size_t first = start; first < pages_.size(); first += kPagesPerPart) {
    parts_.push_back({&rowset, first, std::min(first + kPagesPerPart, pages_.size())});
  }
}

void CommittedScan::hide_open_rows(const Rowset& rowset, PageId id) {
  ShadowPage scratch;
  const ShadowPage* page = data_page(id, rowset, scratch);
  if (page == nullptr) {
    return;
  }
  database_.for_each_row(*page, [&](size_t slot, ByteView row) {
    const ByteView logged = logged_part(row);
    for (OpenImage& image :
         std::ranges::equal_range(images_, hash_record(logged), {}, &OpenImage::hash)) {
      if (image.count < 0 && image.rowset == &rowset && image.record == logged) {
        ++image.count;
        hidden_.push_back(Rid{id, static_cast<u16>(slot)}.packed());
      }
    }
  });
}

void CommittedScan::read_rows(const Part& part, BatchBuilder& builder) const {
  LargeValueReader large_values(database_.pages, journals_, options_);
  const LargeValueReader::Moment before_all = [](ByteView) { return Lsn{}; };
  Buffer attached;
  const auto add = [&](const Rowset& rowset, ByteView row) {
    ByteView values;
    if (LargeValueReader::may_attach(rowset, options_)) {
      large_values.attach(rowset, row, before_all, attached);
      values = builder.take(attached);
    }
    Change& change = builder.add_change();
    change.lsn = cut_;
    change.table = &table_;
    change.layout = rowset.layout;
    change.after = {builder.store(row), values};
  };
  ShadowPage scratch;
  for (size_t i = part.first; i < part.end; ++i) {
    if (part.rowset == nullptr) {
      for (i64 copy = 0; copy < images_[i].count; ++copy) {
        add(*images_[i].rowset, images_[i].whole);
      }
    } else if (const ShadowPage* page = data_page(pages_[i], *part.rowset, scratch)) {
      database_.for_each_row(*page, [&](size_t slot, ByteView row) {
        if (!std::ranges::binary_search(hidden_, Rid{pages_[i], static_cast<u16>(slot)}.packed())) {
          add(*part.rowset, row);
        }
      });
    }
  }
}

ChangeBatch CommittedScan::read(size_t part) const {
  BatchBuilder builder(schemas_);
  builder.batch().commits.push_back({.lsn = cut_});
  try {
    read_rows(parts_.at(part), builder);
  } catch (const InputError& error) {
    lose(fmt::format("table {} at {}: {}", table_.qualified_name(), cut_, error.what()));
  }
  return builder.finish(cut_, true);
}

}  // namespace trnkit

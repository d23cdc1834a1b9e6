#include "testdata/storage/log_writer.hpp"

#include <algorithm>

#include "backupreader/vlf_layout.hpp"
#include "format/log_block.hpp"

namespace trnkit::testdata {
namespace {

constexpr size_t kRecordAlignment = 8;
constexpr size_t kBlockHeaderWithoutUtc = 48;
constexpr u32 kFirstVlfSequence = 0x27;

}  // namespace

RecordDraft::RecordDraft(Operation operation, Context context, size_t fixed_length)
    : fixed_length_(fixed_length) {
  set(record::kFixedLength, fixed_length);
  set(record::kOperation, operation);
  set(record::kContext, context);
}

RecordDraft& RecordDraft::add(std::initializer_list<ByteView> elements) {
  has_elements_ = true;
  elements_.insert(elements_.end(), elements);
  return *this;
}

size_t RecordDraft::size() const {
  size_t size = fixed_length_ + (has_elements_ ? 2 + 2 * elements_.size() : 0);
  for (const ByteView element : elements_) {
    size = round_up(size, record::kElementAlignment) + element.size();
  }
  return round_up(size, kRecordAlignment);
}

void RecordDraft::write(MutableBytes zeroed) const {
  put(zeroed, 0, ByteView(fixed_).first(fixed_length_));
  if (!has_elements_) {
    return;
  }
  put(zeroed, Field<u16>{fixed_length_}, elements_.size());
  size_t at = fixed_length_ + 2 + 2 * elements_.size();
  for (size_t i = 0; i < elements_.size(); ++i) {
    put(zeroed, Field<u16>{fixed_length_ + 2 + 2 * i}, elements_[i].size());
    at = round_up(at, record::kElementAlignment);
    put(zeroed, at, elements_[i]);
    at += elements_[i].size();
  }
}

LogWriter::LogWriter(const ServerOptions& options, std::string folder, const Clock& clock)
    : options_(options),
      folder_(std::move(folder)),
      clock_(clock),
      header_size_(options.release >= 2019 ? log_block::kHeaderSizeWithUtc
                                           : kBlockHeaderWithoutUtc),
      block_used_(header_size_) {
  for (unsigned i = 1; i < options.log_files; ++i) {
    file_ids_.push_back(options.data_files + 1 + i);
  }
  open_vlf();
}

bool LogWriter::fits(size_t record_size) const {
  const size_t room = std::min<size_t>(log_block::kMostSize, options_.vlf_size - current_->used);
  return block_used_ + record_size + 2 * (slots_.size() + 1) + room / kSectorSize <= room;
}

Lsn LogWriter::append(const RecordDraft& draft) {
  const size_t size = draft.size();
  if (!fits(size)) {
    flush();
  }
  if (!fits(size)) {
    close_block(options_.vlf_size - current_->used);  // a filler
  }
  const Lsn lsn = end();
  draft.write(current_->content->bytes().subspan(current_->used + block_used_, size));
  slots_.push_back(block_used_);
  block_used_ += size;
  return lsn;
}

Lsn LogWriter::end() const {
  return {current_->sequence, static_cast<u32>(current_->used / kSectorSize),
          static_cast<u16>(slots_.size() + 1)};
}

void LogWriter::flush() {
  if (slots_.empty()) {
    return;
  }
  const size_t used = block_used_ + 2 * slots_.size();
  const size_t size = round_up(used, options_.sector_size);
  close_block(used + size / kSectorSize <= size ? size : size + options_.sector_size);
}

void LogWriter::close_block(size_t size) {
  using namespace log_block;
  const MutableBytes block = current_->content->bytes().subspan(current_->used, size);
  const size_t used = block_used_ + 2 * slots_.size();
  const bool states_utc = header_size_ == kHeaderSizeWithUtc;
  put(block, kVersion, states_utc ? kVersionWithUtc : kVersionWithUtc - 1);
  put(block, kRecordCount, slots_.size());
  put(block, kUsedLength, used);
  put(block, kSize, size);
  put(block, kFlags, kAlwaysSet | kHasChecksum);
  put(block, kPreviousSize, previous_size_);
  put(block, kFirstLsn, {current_->sequence, end().block, 1});
  if (states_utc) {
    put(block, kClosedAtUtc, clock_.utc());
  }
  for (size_t i = 0; i < slots_.size(); ++i) {
    put(block, Field<u16>{used - 2 - 2 * i}, slots_[i]);
  }
  seal(block, current_->parity);

  slots_.clear();
  block_used_ = header_size_;
  previous_size_ = size;
  bytes_written_ += size;
  current_->used += size;
  if (current_->used == options_.vlf_size) {
    open_vlf();
  }
}

void LogWriter::open_vlf() {
  const u32 sequence = current_ == nullptr ? kFirstVlfSequence : current_->sequence + 1;
  const auto free = std::ranges::find(vlfs_, 0U, &VirtualLogFile::sequence);
  if (free != vlfs_.end()) {
    current_ = &*free;
  } else {
    const u16 file = file_ids_[vlfs_.size() % file_ids_.size()];
    current_ = &vlfs_.emplace_back(VirtualLogFile{file, file_size(file)});
  }
  current_->sequence = sequence;
  current_->parity = current_->parity == 0x40 ? 0x80 : 0x40;
  current_->used = vlf_header::kAreaSize;
  current_->content = std::make_unique<Scratch>(options_.vlf_size, folder_);
}

void LogWriter::release_before(Lsn oldest_needed) {
  for (VirtualLogFile& vlf : vlfs_) {
    if (vlf.sequence < oldest_needed.vlf && !options_.keep_whole_log) {
      vlf.sequence = 0;
      vlf.content.reset();
    }
  }
}

u64 LogWriter::file_size(u16 file) const {
  return kPageSize +
         u64{options_.vlf_size} * std::ranges::count(vlfs_, file, &VirtualLogFile::file);
}

}  // namespace trnkit::testdata

#include "backupreader/backup_file.hpp"

#include <algorithm>

#include "format/checksum.hpp"

namespace trnkit {
namespace {

constexpr u64 kMostHeaderRecordBytes = u64{64} << 20;  // several times what 32,767 files need
constexpr u8 kOldestMajorVersion = 9;                  // SQL Server 2005

struct MtfBlock {
  std::string fields;   // up to its first stream
  std::string records;  // of its MQCI or RAID stream
  std::shared_ptr<Payload> payload;

  mtf::Tag tag() const { return ByteView(fields)[mtf::kTag]; }
};

class BackupWalker {
 public:
  explicit BackupWalker(InputFilePtr file) : file_(std::move(file)) {}

  BackupFile walk() {
    try {
      tape_ = open_tape(file_);
      read_label();
      do {
        read_set();
      } while (!at_end());
    } catch (const InputError& error) {
      give_up(Flaw::of(error, file_->path()));
    }
    return std::move(result_);
  }

 private:
  [[noreturn]] void throw_damaged(std::string_view why) const {
    throw InputError("{} is damaged near offset {}: {}", file_->path(), tape_->file_offset(), why);
  }

  // Runs code that reads fields, whose errors do not name the file.
  template <class Parse>
  void parse(Parse read_fields) const {
    try {
      read_fields();
    } catch (const InputError& error) {
      throw_damaged(error.what());
    }
  }

  std::string read_bytes(size_t length) {
    std::string bytes(length, '\0');
    tape_->read(writable(bytes));
    return bytes;
  }

  std::string read_header(size_t size) {
    std::string header = read_bytes(size);
    const auto is_letter = [](char c) { return c > ' ' && c <= 'Z'; };
    if (mtf::header_sum(header) != 0 || !std::all_of(header.data(), header.data() + 4, is_letter)) {
      throw_damaged("a header is not intact");
    }
    return header;
  }

  MtfBlock read_block() {
    MtfBlock& block = open_block_ = {read_header(mtf::block::kHeaderSize)};
    const size_t size = ByteView(block.fields)[mtf::block::kFirstStream];
    if (size < mtf::block::kHeaderSize || block.tag() == mtf::block::kFilemark) {
      throw_damaged("a backup set stops before its end");
    }
    block.fields += read_bytes(size - mtf::block::kHeaderSize);
    size_t misalignment = size;
    for (mtf::Tag tag{}; tag != mtf::stream::kEndPad;) {
      tape_->skip(-misalignment % mtf::stream::kAlignment);
      const std::string header = read_header(mtf::stream::kHeaderSize);
      tag = ByteView(header)[mtf::kTag];
      read_stream(header, block);
      misalignment = header.size() + ByteView(header)[mtf::stream::kLength];
    }
    return std::exchange(block, {});
  }

  void read_stream(ByteView header, MtfBlock& block) {
    namespace stream = mtf::stream;
    const mtf::Tag tag = header[mtf::kTag];
    const u64 length = header[stream::kLength];
    if (header[stream::kEncryption] != 0 || header[stream::kCompression] != 0) {
      throw Unsupported("{} was encrypted or compressed by third-party software", file_->path());
    }
    if (tag == stream::kRecords || tag == stream::kStripe) {
      if (length > kMostHeaderRecordBytes - block.records.size()) {
        throw_damaged("its header records are impossibly long");
      }
      block.records += read_bytes(length);
    } else if ((tag == stream::kExtents || tag == stream::kLogBytes) && length >= kSectorSize) {
      const size_t lead = length % kSectorSize;
      if (lead != 0 && lead != stream::kLeadBytes) {
        throw_damaged("its data does not fill whole sectors");
      }
      tape_->skip(lead);
      if (!block.payload) {
        block.payload = new_payload();
      }
      block.payload->add_piece(tape_->peek(length - lead), length - lead);
      tape_->skip_bulk(length - lead);
    } else if (tag == stream::kPayloadSum && length == sizeof(u32) && block.payload) {
      block.payload->add_sum(ByteView(read_bytes(length)).get<u32>(0));
    } else {
      tape_->skip(length);
    }
  }

  std::shared_ptr<Payload> new_payload() const {
    return std::make_shared<Payload>(file_->path(), tape_->compression() != Compression::none);
  }

  void read_label() {
    const MtfBlock label = read_block();
    if (label.records.empty()) {
      throw Unsupported("{} is a tape image, but not a native SQL Server backup", file_->path());
    }
    parse([&] {
      device_block_ = ByteView(label.fields)[mtf::tape::kDeviceBlockSectors] * kSectorSize;
      blank_.number = ByteView(label.records)[mtf::stripe::kNumber];
      blank_.count = ByteView(label.records)[mtf::stripe::kCount];
    });
    constexpr u16 kMostStripes = 64;
    if (label.tag() != mtf::block::kTape || device_block_ == 0 || blank_.number == 0 ||
        blank_.number > blank_.count || blank_.count > kMostStripes) {
      throw_damaged("its media label is impossible");
    }
    blank_.file = file_;
    blank_.compression = tape_->compression();
    tape_->pass_filemark(device_block_);
  }

  void read_set() {
    const u64 start = tape_->file_offset();
    Stripe& stripe = open_stripe_ = blank_;
    MtfBlock block = read_block();
    if (block.tag() != mtf::block::kSetStart) {
      throw_damaged("no backup set starts there");
    }
    parse([&] {
      stripe.header.major_version = ByteView(block.fields)[mtf::sset::kMajorVersion];
      if (stripe.header.major_version >= kOldestMajorVersion) {
        stripe.header.read_set_start(block.fields);
      }
    });
    if (stripe.header.major_version < kOldestMajorVersion) {
      throw Unsupported("{} was written by SQL Server 2000 or older, which is not supported",
                        file_->path());
    }
    do {
      block = read_block();
      parse([&] { take_block(block, stripe); });
    } while (block.tag() != mtf::block::kLastHeader);
    tape_->pass_filemark(device_block_);
    read_block();  // ESET, twice
    read_block();
    tape_->pass_filemark(device_block_);
    stripe.stored_bytes = tape_->file_offset() - start;
    result_.stripes.push_back(std::make_shared<const Stripe>(std::move(stripe)));
    unfinished_.reset();
  }

  void take_block(const MtfBlock& block, Stripe& stripe) {
    const mtf::Tag tag = block.tag();
    if (tag == mtf::block::kFirstHeader || tag == mtf::block::kLastHeader) {
      stripe.header.read_records(block.records, tag == mtf::block::kFirstHeader);
      unfinished_ = stripe.header;
    } else if (tag == mtf::block::kData) {
      stripe.passes.push_back(block.payload ? block.payload : new_payload());
    } else if (tag == mtf::block::kLog) {
      take_vlf(block, stripe);
    }
  }

  void take_vlf(const MtfBlock& block, Stripe& stripe) const {
    namespace mstl = mtf::mstl;
    const ByteView fields(block.fields);
    const ByteView vlf = fields.from(fields[mstl::kVlfDescription].offset);
    const u64 start = fields[mstl::kStart];
    const u64 end = fields[mstl::kEnd];
    if (start == end && !block.payload) {
      return;
    }
    const u64 origin = vlf[mstl::kVlfOffset];
    if (start < origin || end <= start || end - origin > vlf[mstl::kVlfSize] ||
        (start | end | origin) % kSectorSize != 0 || (end - origin) / kSectorSize > ~u32{0}) {
      throw InputError("the place of its log in a VLF is impossible");
    }
    stripe.vlfs.push_back({vlf[mstl::kVlfSequence],
                           static_cast<u32>((start - origin) / kSectorSize), end - start,
                           vlf[mstl::kVlfParity], block.payload ? block.payload : new_payload()});
  }

  // The server claims space ahead for a compressed backup, so zeros can follow the last set.
  bool at_end() const {
    const u64 offset = tape_->file_offset();
    const u64 tail = std::max(offset, file_->size() - std::min(file_->size(), 2 * kTransferUnit));
    return is_all_zero(file_->read_some(offset, kSectorSize)) &&
           is_all_zero(file_->read_some(tail, 2 * kTransferUnit));
  }

  void give_up(Flaw flaw) {
    // Copying often starts by giving a file its full length, in zeros.
    const std::optional<u64> closing = closing_filemark(*file_);
    const u64 tail = file_->size() - std::min<u64>(file_->size(), kSectorSize);
    if (flaw.kind == Flaw::Kind::damaged && !closing &&
        is_all_zero(file_->read_some(tail, kSectorSize))) {
      flaw = {Flaw::Kind::incomplete, flaw.file,
              fmt::format("{} is unfinished: it ends in zeros where its last backup should go on",
                          flaw.file)};
    }
    if (unfinished_) {
      Stripe stripe = blank_;
      stripe.header = *unfinished_;
      stripe.flaw = flaw;
      stripe.vlfs = vlfs_so_far();
      result_.stripes.push_back(std::make_shared<const Stripe>(std::move(stripe)));
    }
    if (!unfinished_ || (flaw.kind != Flaw::Kind::incomplete && may_hold_more_sets(closing))) {
      result_.flaw = std::move(flaw);
    }
  }

  std::vector<CopiedVlf> vlfs_so_far() {
    try {
      if (open_block_.payload && open_block_.tag() == mtf::block::kLog) {
        take_vlf(open_block_, open_stripe_);
      }
    } catch (const InputError&) {  // that block is the damage
    }
    return std::move(open_stripe_.vlfs);
  }

  // The closing filemark counts those before it: two for each set.
  bool may_hold_more_sets(std::optional<u64> closing) const {
    return !closing || ByteView(file_->read_some(*closing, kSectorSize))[mtf::filemark::kCount] !=
                           2 * result_.stripes.size();
  }

  InputFilePtr file_;
  std::unique_ptr<Tape> tape_;
  size_t device_block_ = 0;
  Stripe blank_;  // what the label says of every set
  std::optional<SetHeader> unfinished_;
  Stripe open_stripe_;
  MtfBlock open_block_;
  BackupFile result_;
};

}  // namespace

Flaw Flaw::of(const InputError& error, std::string file) {
  Kind kind = Kind::damaged;
  if (dynamic_cast<const EndsEarly*>(&error) != nullptr) {
    kind = Kind::incomplete;
  } else if (dynamic_cast<const Unsupported*>(&error) != nullptr) {
    kind = Kind::unsupported;
  }
  return {kind, std::move(file), error.what()};
}

BackupFile read_backup_file(const InputFilePtr& file) { return BackupWalker(file).walk(); }

}  // namespace trnkit

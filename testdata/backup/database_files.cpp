#include "backupreader/vlf_layout.hpp"
#include "testdata/backup/backups.hpp"

namespace trnkit::testdata {

std::string Backups::file_name(u16 file, bool is_log) const {
  const std::string number = file <= 2 ? "" : std::to_string(file);
  return options_.database +
         (is_log ? "_log" + number + ".ldf" : number + (file == 1 ? ".mdf" : ".ndf"));
}

std::string Backups::copy_data_file(u16 file) {
  NewFile out(folder_ + "/" + file_name(file, false));
  for (const PageId extent : chosen_extents(false)) {
    if (extent.file == file) {
      out.skip_to(u64{extent.page} * kPageSize);
      out.write(copy_extent(extent));
    }
  }
  const u64 size = u64{journal_.pages.page_counts.at(file)} * kPageSize;
  if (out.size() < size) {
    out.skip_to(size - 1);
    out.write(Bytes(1, '\0'));
  }
  out.flush();
  return out.path();
}

std::string Backups::copy_log_file(u16 file) {
  using namespace vlf_header;
  NewFile out(folder_ + "/" + file_name(file, true));
  PageBytes first;
  journal_.pages[{1, 0}].copy_to(first);
  put(first, page::kId, {file, 0});
  put(first, page::kChecksum, page::checksum(first));
  out.write(first);
  for (const VirtualLogFile& vlf : journal_.log.vlfs()) {
    if (vlf.file != file) {
      continue;
    }
    Bytes bytes = vlf.content ? Bytes(ByteView(vlf.content->bytes()).chars())
                              : Bytes(options_.vlf_size, '\0');
    set(bytes, kSignature, kSignatureValue);
    set(bytes, kParity, vlf.content ? vlf.parity : 0);
    set(bytes, kVersion, kCurrentVersion);
    set(bytes, kSequence, vlf.sequence);
    set(bytes, kWriteCount, vlf.content ? 1 : 0);
    set(bytes, kSize, options_.vlf_size);
    set(bytes, kOffset, vlf.offset);
    out.write(bytes);
  }
  out.flush();
  return out.path();
}

std::vector<std::string> Backups::copy_files() {
  std::vector<std::string> paths;
  paths.reserve(journal_.pages.page_counts.size());
  for (const auto& [file, count] : journal_.pages.page_counts) {
    paths.push_back(copy_data_file(file));
  }
  for (const u16 file : journal_.log.file_ids()) {
    if (journal_.log.file_size(file) > kPageSize) {
      paths.push_back(copy_log_file(file));
    }
  }
  return paths;
}

}  // namespace trnkit::testdata

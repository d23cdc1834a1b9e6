#include "apply/targets/files/export.hpp"

namespace trnkit {

void export_table(const TableScan& scan, TableFileFactory factory, const TableFileSpec& spec,
                  const Services& services) {
  const std::unique_ptr<TableFile> file = factory(spec);
  RowDecoder decoder;
  size_t taken = 0;
  run_ordered(
      services.workers,
      [&] {
        services.observer.progress("reading rows", taken, scan.parts());
        return taken < scan.parts() ? std::optional(taken++) : std::nullopt;
      },
      [&](size_t part) { return scan.read(part); },
      [&](const ChangeBatch& batch) {
        for (const Change& change : batch.changes) {
          file->add({}, decoder.decode(*change.layout, change.after));
        }
      });
  file->finish();
}

}  // namespace trnkit

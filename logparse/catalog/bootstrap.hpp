#pragma once

#include "logparse/catalog/system_rows.hpp"
#include "logparse/pages/page_store.hpp"

namespace trnkit {

// Reads the system tables from the store's pages, starting at the boot page. Returns false if
// some rows are unknown. Throws InputError if the pages hold no catalog.
bool read_system_rows(const PageStore& store, SystemRows& rows);

}  // namespace trnkit

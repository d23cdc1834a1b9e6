#pragma once

#include "logparse/catalog/system_rows.hpp"
#include "logparse/pages/page_store.hpp"

namespace trnkit {

struct CatalogGaps {
  bool any = false;
  std::string unknown_page;  // which is the first, and why
};

// Reads the system tables from the store's pages, starting at the boot page. Throws InputError if
// the pages hold no catalog.
CatalogGaps read_system_rows(const PageStore& store, SystemRows& rows);

}  // namespace trnkit

#pragma once

#include "backupreader/backup_file.hpp"

namespace trnkit {

// One backup, however many files and copies it has.
struct BackupSet {
  SetHeader header;
  std::vector<StripePtr> stripes;   // by number; null where one is missing
  std::vector<std::string> copies;  // further files that hold one of the stripes
  std::vector<LogSegment> log;
  std::optional<Flaw> flaw;  // then neither its log nor its pages can be read

  // What a flawed log backup still has of its log. Any part of it may be unreadable.
  std::vector<LogSegment> flawed_log() const;

  const Stripe& any_stripe() const;
  const std::string& file() const { return any_stripe().file->path(); }
  std::vector<std::string> files() const;
  std::vector<u16> missing_stripes() const;
};

using BackupSetPtr = std::shared_ptr<const BackupSet>;

// Joins stripes into sets, which it orders by their last LSN.
std::vector<BackupSetPtr> assemble_sets(const std::vector<StripePtr>& stripes);

}  // namespace trnkit

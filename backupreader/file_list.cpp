#include "backupreader/file_list.hpp"

#include <memory>
#include <set>

#include <dirent.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

class FileLister {
 public:
  std::vector<ListedFile> list(const std::vector<std::string>& paths, bool must_exist) {
    for (const std::string& path : paths) {
      ListedFile listed{path, {}, true};
      if (stat(path.c_str(), &listed.facts) != 0) {
        if (must_exist) {
          throw UsageError("cannot find {}: {}", path, errno_text());
        }
      } else if (!add(listed)) {
        throw UsageError("{} is neither a file nor a folder; save it to a file first", path);
      }
    }
    while (!folders_.empty()) {
      const std::string folder = std::move(folders_.back());
      folders_.pop_back();
      list_folder(folder);
    }
    return std::move(files_);
  }

 private:
  // Links can lead to the same thing twice, or in a circle.
  bool add(const ListedFile& listed) {
    const bool is_folder = S_ISDIR(listed.facts.st_mode);
    if (!is_folder && !S_ISREG(listed.facts.st_mode)) {
      return false;
    }
    if (seen_.emplace(listed.facts.st_dev, listed.facts.st_ino).second) {
      if (is_folder) {
        folders_.push_back(listed.path);
      } else {
        files_.push_back(listed);
      }
    }
    return true;
  }

  void list_folder(const std::string& folder) {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
    if (!stream) {
      if (!folder.ends_with("/lost+found") && !folder.ends_with("/System Volume Information")) {
        files_.push_back({folder, {}, false, errno_text()});
      }
      return;
    }
    std::set<std::string> names;
    while (const dirent* entry = readdir(stream.get())) {
      names.insert(entry->d_name);
    }
    names.erase(".");
    names.erase("..");
    const std::string prefix = folder.ends_with('/') ? folder : folder + '/';
    for (const std::string& name : names) {
      ListedFile listed{prefix + name};
      if (stat(listed.path.c_str(), &listed.facts) == 0) {
        add(listed);
      } else if (errno != ENOENT && errno != ELOOP) {
        files_.push_back({listed.path, {}, false, errno_text()});
      }
    }
  }

  std::vector<ListedFile> files_;
  std::vector<std::string> folders_;
  std::set<std::pair<dev_t, ino_t>> seen_;
};

}  // namespace

std::vector<ListedFile> list_files(const std::vector<std::string>& paths, bool must_exist) {
  return FileLister().list(paths, must_exist);
}

}  // namespace trnkit

#include "apply/late_library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace trnkit {

void* find_late_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY);
  void* function = handle == nullptr ? nullptr : dlsym(handle, name);
  if (function == nullptr) {
    throw Error("this target needs {}: {}", library, dlerror());
  }
  return function;
}

}  // namespace trnkit

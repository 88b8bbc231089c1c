#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace allot {

// A library that is loaded on demand and stays loaded. Throws with the loader's own message.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error(dlerror());
  }

  template <class Function>
  Function* symbol(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw std::runtime_error(std::string("missing function ") + name);
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_;
};

}  // namespace allot

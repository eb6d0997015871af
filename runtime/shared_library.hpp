// A library that is loaded on first use, so that jobs without it neither need it nor wait for it. It is never unloaded.
#pragma once

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace invert {

class SharedLibrary {
 public:
  // The loader's search path comes before `directory`, so that the process shares a copy that it has loaded already.
  SharedLibrary(const std::string& file_name, const std::string& directory) {
    for (const std::string& path : {file_name, directory + "/" + file_name}) {
      handle_ = dlopen(path.c_str(), RTLD_NOW);
      if (handle_ != nullptr) return;
    }
    throw std::runtime_error(
        fmt::format("cannot load {} ({}); add its directory to LD_LIBRARY_PATH", file_name, dlerror()));
  }

  template <class Function>
  Function* get_function(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_ = nullptr;
};

// Declares a member that points to `name` in the SharedLibrary `library`, with the type that its header declares.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator
#define INVERT_IMPORT_FUNCTION(library, name) decltype(::name)* name = (library).get_function<decltype(::name)>(#name)

}  // namespace invert

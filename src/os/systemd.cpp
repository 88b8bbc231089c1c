#include "os/systemd.hpp"

#include <cstdlib>

#include "os/shared_library.hpp"

namespace allot {

void tell_systemd_ready() {
  if (std::getenv("NOTIFY_SOCKET") == nullptr) return;
  SharedLibrary("libsystemd.so.0").symbol<int(int, const char*)>("sd_notify")(0, "READY=1");
}

}  // namespace allot

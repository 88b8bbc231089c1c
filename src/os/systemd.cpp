#include "os/systemd.hpp"

#include "os/process.hpp"
#include "os/shared_library.hpp"

namespace allot {

void tell_systemd_ready() {
  if (variable("NOTIFY_SOCKET").empty()) return;
  SharedLibrary("libsystemd.so.0").symbol<int(int, const char*)>("sd_notify")(0, "READY=1");
}

}  // namespace allot

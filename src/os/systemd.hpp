#pragma once

namespace allot {

// Lets `systemctl start` return, if a unit of `Type=notify` started this process.
void tell_systemd_ready();

}  // namespace allot

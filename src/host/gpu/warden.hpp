#pragma once

#include <memory>

#include "host/gpu/equipment.hpp"
#include "host/outages.hpp"

namespace allot {

class Patrol;

// Watches the GPUs, and acts on what it sees.
class Warden {
 public:
  // Throws InputError for settings that do not suit this machine.
  Warden(EventLoop& loop, Site& site, Equipment& equipment, Jobs& jobs, Outages& outages);
  Warden(const Warden&) = delete;
  Warden& operator=(const Warden&) = delete;
  ~Warden();

  // The site's settings have changed.
  void reconfigure();
  // Null with pretend GPUs, which need no watching.
  const Patrol* patrol() const { return patrol_.get(); }
  Patrol* patrol() { return patrol_.get(); }

 private:
  void leave_unmanaged();

  Site* site_;
  Outages* outages_;
  std::unique_ptr<Patrol> patrol_;
};

}  // namespace allot

#pragma once

#include "host/site.hpp"
#include "os/event_loop.hpp"

namespace allot {

class Host;

class Books {
 public:
  Books(EventLoop& /*loop*/, Site& /*site*/) {}
  void tend(Host& /*host*/) {}
};

}  // namespace allot

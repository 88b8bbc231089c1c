#pragma once

#include <functional>
#include <string>

#include "kube/base/field.hpp"
#include "kube/client/client.hpp"

namespace allot::kube {

// Keeps its owner told of all objects of one kind: a paged list, then a watch, for as long as it
// lives. After a gap it lists again, and reports what went meanwhile.
class Informer {
 public:
  struct Source {
    std::string path;  // "/apis/batch/v1/jobs", without a query
    bool only_metadata = false;
    // The kind may be unknown to the cluster, or forbidden. It then has no objects, and is looked
    // for again now and then.
    bool optional = false;
  };
  struct Handlers {
    std::function<void(Field object)> put;
    // `last` is absent if the deletion itself was not seen. Within one list, all that went is
    // reported after all that is there.
    std::function<void(const std::string& uid, Field last)> drop;
  };

  Informer(EventLoop& loop, Client& client, Source source, Handlers handlers);
  Informer(const Informer&) = delete;
  Informer& operator=(const Informer&) = delete;
  ~Informer();

  // Whether a list is complete and no later one is half read. A broken watch does not change it.
  bool synced() const;
  // Whether the cluster serves this kind to allot.
  bool served() const;
  // Why it is not up to date; empty if it is.
  const std::string& trouble() const;
  // There is cause to think that an unserved kind has appeared. At most one look a second.
  void look_again();
};

}  // namespace allot::kube

#pragma once

#include "kube/driver/scene.hpp"

namespace allot::kube {

// A pod, and what it needs by itself.
struct Draft {
  Member* member = nullptr;
  Shape shape;
};

// For a gang whose pods have rules about each other that the core cannot express: a spread over
// zones, say. It finds nodes that meet them all, and narrows each shape to the nodes that are as
// good as its own. The core then places, evicts or holds within those. Free room is tried first,
// then that of preemptible jobs, then all. The search is greedy, from up to 16 starting points.
// With `exactly`, no other node counts as being as good. Returns whether it found any.
bool arrange(Scene& scene, std::vector<Draft>& drafts, const std::vector<PartitionId>& within,
             bool exactly);

}  // namespace allot::kube

#pragma once

#include "kube/driver/scene.hpp"

namespace allot::kube {

// Asks the core for room for the gang's waiting pods, or else notes in the gang why not.
void apply(Scene& scene, Gang& gang);
// Takes that back. The next `apply` asks anew.
void withdraw(Scene& scene, Gang& gang);

}  // namespace allot::kube

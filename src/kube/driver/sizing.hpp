#pragma once

#include "kube/driver/scene.hpp"

// A gang's sizes, which are numbers of pods. The core may start a gang at any of them and shrink it
// to a smaller one. It never grows one: the pods that wait beside it apply for themselves.
namespace allot::kube {

// Relative to its full size.
double speed_at(const Gang& gang, int pods);

// The most of these pods with which it can start.
int largest_size(const Gang& gang, int pods);

// Completes a request whose needs are those of `pods` pods. If `alike`, the core may choose a size
// with fewer, down to `least`.
void offer_sizes(const Gang& gang, int pods, int least, bool alike, JobRequest& request);

// "its gang train runs with 2 of its 4 pods"
std::string size_words(const Gang& gang);

// How many pods a running gang with sizes should add next, or else why none.
struct Step {
  int pods = 0;
  std::string why_none;
  bool pressing = false;  // it is late as it is, and a larger size would be on time
};
Step next_step(const Scene& scene, const Gang& gang, int running);

}  // namespace allot::kube

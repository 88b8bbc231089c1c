#pragma once

#include <string>

#include "eval/kube/session.hpp"

// A stand-in for the kubelets of a scenario's nodes, which do not exist. It only reports.
namespace allot::eval {

// Bound, and neither ended nor told to end.
bool holds_place(kube::Field pod);
// Starts a pod that is bound, and removes one that is told to end.
void tend(Session& session, kube::Field pod);
void report_success(Session& session, kube::Field pod);
// As Kubernetes does to a pod whose node has gone.
void report_loss(Session& session, kube::Field pod);
void report_alive(Session& session, const std::string& node);

}  // namespace allot::eval

#include "api/cluster_orders.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/withdrawal.hpp"
#include "core/tenure.hpp"
#include "spec/job.hpp"
#include "spec/nodes.hpp"
#include "spec/units.hpp"

namespace allot {
namespace {

constexpr const char* withdraw_path = "/v1/withdraw";
constexpr Millis patience{5000};

Value resumed_in(const Value& body) {
  body.check_keys({"target"});
  const Value* target = stated(body, "target");
  if (target == nullptr) throw InputError("give a target: the name of the node");
  return *target;
}

NodeId node_for(const Value& target, const State& state, const Person& person) {
  const std::vector<Node>& nodes = state.cluster().nodes;
  const std::string name = read_name(target);
  const auto node =
      static_cast<NodeId>(std::ranges::find(nodes, name, &Node::name) - nodes.begin());
  // Others are not told which nodes there are.
  const Tenure* tenure = tenure_of(state, node);
  if (!person.admin && (tenure == nullptr || !is_owner(tenure->owner, person))) {
    throw Forbidden("only a node's owner and those who may patch nodes may do that, and " +
                    person.name + " is neither for " + name);
  }
  if (node == nodes.size() && read_target(target, state.cluster()).gpu)
    target.fail("is one GPU, and only a whole node can be withdrawn");
  return node;
}

}  // namespace

bool NodeOrder::is_one(const Request& request) {
  return request.method == "POST" &&
         (request.path == withdraw_path || request.path == "/v1/resume");
}

void NodeOrder::identify(std::string user, std::vector<std::string> groups, bool admin) {
  const auto in_group = [groups = std::move(groups)](const std::string& group) {
    return std::ranges::count(groups, group) > 0;
  };
  person_ = {std::move(user), "", in_group, admin};
}

void NodeOrder::send(kube::Leader& leader, const Request& request) {
  kube::Scene& scene = leader.scene();
  const Value body = body_of(request);
  const bool withdraws = request.path == withdraw_path;
  const WithdrawalOrder order =
      withdraws ? read_withdrawal(body) : WithdrawalOrder{resumed_in(body)};
  const NodeId node = node_for(order.target, scene.board().state(), person_);
  node_ = scene.board().cluster.nodes[node].name;
  const kube::Machine* machine = scene.world.machines.find(node_);
  if (machine == nullptr) order.target.fail("has just left the cluster");
  if (withdraws) {
    // The cluster keeps whole seconds.
    const Time now = scene.clock();
    const Time by = in_whole_seconds(now + order.grace);
    wanted_ = {person_.name, order.reason, by};
    const std::set<kube::Gang*> gangs = leader.steward().gangs_on(node);
    Millis longest;
    for (const kube::Gang* gang : gangs) longest = std::max(longest, gang->spec.stop_grace);
    success_ = dump(withdrawal_answer(node_, gangs.size(), now, std::min(longest, order.grace)));
  } else {
    const bool cordoned = std::ranges::any_of(machine->taints, kube::is_outage);
    success_ = dump(
        {{"target", node_}, {"changed", machine->withdrawal.has_value()}, {"cordoned", cordoned}});
  }
  reply_ = std::make_shared<std::optional<kube::Reply>>();
  give_up_at_ = scene.clock() + patience;
  scene.at(give_up_at_, [] {});
  scene.client.send({"PATCH", "/api/v1/nodes/" + kube::url_encoded(node_),
                     kube::withdrawal_patch(wanted_), kube::merge_patch},
                    [reply = reply_](const kube::Reply& answer) { *reply = answer; });
}

std::optional<Response> NodeOrder::outcome(kube::Scene& scene) const {
  const std::optional<kube::Reply>& reply = *reply_;
  if (!reply) return std::nullopt;
  if (!reply->ok())
    return error_response(502, "the cluster did not take the change: " + reply->message());
  const kube::Machine* machine = scene.world.machines.find(node_);
  const bool seen = machine == nullptr ||
                    (machine->withdrawal == wanted_ && !scene.stale && !scene.world.news.layout);
  if (!seen && scene.clock() < give_up_at_) return std::nullopt;
  return Response{200, success_};
}

std::optional<Response> NodeOrder::answer(kube::Leader& leader, const Request& request) {
  if (leader.scene().options->shadow)
    return error_response(405, "this allot only shadows, and changes nothing");
  try {
    if (!reply_) send(leader, request);
    return outcome(leader.scene());
  } catch (const Forbidden& error) {
    return error_response(403, error.what());
  } catch (const InputError& error) {
    return error_response(400, error.what());
  }
}

}  // namespace allot

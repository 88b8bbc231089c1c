#include "kube/dra/search.hpp"

#include <algorithm>

namespace allot::kube::dra {
namespace {

// The problem is NP-hard, and decisions wait for it. A step tests one candidate.
constexpr std::size_t most_steps = 100'000;

// Two versions that differ only in their build are different here, as in Kubernetes.
bool same(const cel::Value& left, const cel::Value& right) {
  return left.type == right.type && left.whole == right.whole && left.text == right.text;
}

const cel::Value* value_for(const Constraint& constraint, const Device& device) {
  return device.subject.find(cel::Table::Attributes, constraint.domain, constraint.attribute);
}

// A request for several may have them all of one shareable device, unless it asks for all.
bool repeats(const Offer& offer, const Candidate& candidate) {
  return candidate.device->subject.shareable && !offer.option->all;
}

void append(std::string& list, const char* separator, const std::string& item) {
  list += (list.empty() ? "" : separator) + item;
}

}  // namespace

Search::Search(Inventory::Specs specs, const NodeDevices& devices, Stock& stock, MilliGpus most)
    : specs_(specs), stock_(stock), most_(most) {
  for (std::size_t claim = 0; claim < specs.size(); ++claim) {
    for (const Request& request : specs[claim]->requests) {
      Need need{claim};
      for (const Option& option : request.options) need.offers.push_back(devices.offer_for(option));
      needs_.push_back(std::move(need));
    }
  }
}

bool Search::run() { return meet(0); }

bool Search::meet(std::size_t need) {
  if (need == needs_.size()) return true;
  const auto earlier =
      static_cast<std::size_t>(std::ranges::count(picks_, needs_[need].claim, &Pick::claim));
  for (const Offer& offer : needs_[need].offers) {
    if (earlier + offer.count > most_devices) {
      too_many_ = true;
      continue;
    }
    if (fill({needs_[need], offer, 0, offer.count})) return true;
    if (failure_.empty()) failure_ = offer.failure;
    if (!failure_.empty()) break;
  }
  return false;
}

// Nothing depends on the order of a request's devices, so each set of them is tried once.
bool Search::fill(const Place& place) {
  if (place.left == 0) return meet(static_cast<std::size_t>(&place.need - needs_.data()) + 1);
  const std::vector<Candidate>& candidates = place.offer.candidates;
  for (std::size_t at = place.from; at < candidates.size() && failure_.empty(); ++at) {
    const Candidate& candidate = candidates[at];
    if (!allows(place, candidate)) continue;
    // The first try nearly always works, so only later ones pay for looking ahead.
    if (backtracked_ && !hopeful({place.need, place.offer, at, place.left})) break;
    picks_.push_back({place.need.claim, place.offer.option, &candidate});
    stock_.change(candidate, 1);
    drawn_ += candidate.gpus;
    const std::size_t next = repeats(place.offer, candidate) ? at : at + 1;
    if (fill({place.need, place.offer, next, place.left - 1})) return true;
    drawn_ -= candidate.gpus;
    stock_.change(candidate, -1);
    picks_.pop_back();
    backtracked_ = true;
  }
  return false;
}

// False if this need or a later one cannot be met even alone, or they outnumber their candidates.
bool Search::hopeful(const Place& place) {
  seen_.clear();
  std::optional<Floor> sum = floor_of(place);
  if (!sum) return false;
  for (const Need* need = &place.need + 1; need != needs_.data() + needs_.size(); ++need) {
    std::optional<Floor> least;
    for (const Offer& offer : need->offers) {
      const std::optional<Floor> floor = floor_of({*need, offer, 0, offer.count});
      if (!floor) continue;
      const Floor known = least.value_or(*floor);
      least = {std::min(known.devices, floor->devices), std::min(known.gpus, floor->gpus)};
    }
    if (!least) return false;
    sum->devices += least->devices;
    sum->gpus += least->gpus;
  }
  std::ranges::sort(seen_);
  const auto different =
      static_cast<std::size_t>(std::ranges::unique(seen_).begin() - seen_.begin());
  const bool affordable = drawn_ + sum->gpus <= most_;
  too_much_ = too_much_ || !affordable;
  return affordable && sum->devices <= different;
}

std::optional<Search::Floor> Search::floor_of(const Place& place) {
  const std::vector<Candidate>& candidates = place.offer.candidates;
  std::size_t allowed = 0;
  bool exclusive = !place.offer.option->admin;
  MilliGpus cheapest{unlimited};
  for (std::size_t at = place.from; at < candidates.size(); ++at) {
    if (!allows(place, candidates[at])) continue;
    allowed += repeats(place.offer, candidates[at]) ? place.left : 1;
    exclusive = exclusive && !candidates[at].device->subject.shareable;
    cheapest = std::min(cheapest, candidates[at].gpus);
    seen_.push_back(candidates[at].device);
  }
  if (allowed < place.left) return std::nullopt;
  return Floor{exclusive ? place.left : 0, cheapest * static_cast<std::int64_t>(place.left)};
}

bool Search::allows(const Place& place, const Candidate& candidate) {
  if (++steps_ > most_steps) {
    failure_ = "no way to combine its requests was found in allot's limit of " +
               std::to_string(most_steps) + " steps";
    return false;
  }
  const bool admin = place.offer.option->admin;
  if (stock_.lack_of(candidate, admin) != Stock::Lack::Nothing) return false;
  const auto in_claim = [&](const Pick& pick) {
    return pick.claim == place.need.claim && pick.candidate->device == candidate.device;
  };
  if (admin && !candidate.device->subject.shareable && std::ranges::any_of(picks_, in_claim))
    return false;
  if (!constraints_allow(place, *candidate.device)) return false;
  const bool affordable = drawn_ + candidate.gpus <= most_;
  too_much_ = too_much_ || !affordable;
  return affordable;
}

bool Search::constraints_allow(const Place& place, const Device& device) const {
  for (const Constraint& constraint : specs_[place.need.claim]->constraints) {
    if (!place.offer.option->named_in(constraint.requests)) continue;
    const cel::Value* value = value_for(constraint, device);
    if (value == nullptr) return false;
    for (const Pick& pick : picks_) {
      if (pick.claim != place.need.claim || !pick.option->named_in(constraint.requests)) continue;
      if (same(*value, *value_for(constraint, *pick.candidate->device)) == constraint.distinct)
        return false;
      if (!constraint.distinct) break;  // the earlier ones match each other
    }
  }
  return true;
}

// Empty if some option has enough candidates.
std::string Search::lone_refusal(const Need& need) {
  std::string words;
  for (const Offer& offer : need.offers) {
    const auto repeatable = [&](const Candidate& candidate) { return repeats(offer, candidate); };
    if (offer.candidates.size() >= offer.count || std::ranges::any_of(offer.candidates, repeatable))
      return "";
    if (!offer.failure.empty()) return offer.failure;
    append(words, "; or ", offer.words());
  }
  return words;
}

std::string Search::refusal() const {
  for (const Need& need : needs_) {
    std::string words = lone_refusal(need);
    if (!words.empty()) return words;
  }
  if (!failure_.empty()) return failure_;
  std::string requests;
  for (const Need& need : needs_) {
    std::string options;
    for (const Offer& offer : need.offers) append(options, "; or ", offer.words());
    append(requests, "; ", options);
  }
  std::string limits;
  for (const ClaimSpec* spec : specs_) {
    for (const Constraint& constraint : spec->constraints)
      append(limits, " and ", constraint.words());
  }
  if (too_many_) append(limits, " and ", "the limit of 32 devices in a claim");
  if (too_much_) append(limits, " and ", "the GPUs that the pod was admitted with");
  return "the devices cannot be had together" + (limits.empty() ? "" : ", given " + limits) + ": " +
         requests;
}

}  // namespace allot::kube::dra

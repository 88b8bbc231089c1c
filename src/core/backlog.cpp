#include "core/backlog.hpp"

namespace allot {

void Backlog::add(const Ticket& ticket) {
  Lines& lines = lines_[ticket.shape];
  std::set<Ticket>& line = lines.by_queue[ticket.queue];
  if (!lines.asleep && !line.empty()) withdraw(*line.begin());
  line.insert(ticket);
  if (!lines.asleep) candidates_[ticket.queue].insert(*line.begin());
}

void Backlog::remove(const Ticket& ticket) {
  Lines& lines = lines_.at(ticket.shape);
  std::set<Ticket>& line = lines.by_queue.at(ticket.queue);
  if (!lines.asleep) withdraw(*line.begin());
  line.erase(ticket);
  if (line.empty()) {
    lines.by_queue.erase(ticket.queue);
    if (lines.by_queue.empty()) lines_.erase(ticket.shape);
  } else if (!lines.asleep) {
    candidates_[ticket.queue].insert(*line.begin());
  }
}

void Backlog::put_to_sleep(ShapeId shape) {
  Lines& lines = lines_.at(shape);
  lines.asleep = true;
  for (const auto& [queue, line] : lines.by_queue) withdraw(*line.begin());
}

void Backlog::wake_if(const std::function<bool(ShapeId)>& could_fit) {
  for (auto& [shape, lines] : lines_) {
    if (!lines.asleep || !could_fit(shape)) continue;
    lines.asleep = false;
    for (const auto& [queue, line] : lines.by_queue) candidates_[queue].insert(*line.begin());
  }
}

std::vector<ShapeId> Backlog::shapes() const {
  std::vector<ShapeId> shapes;
  shapes.reserve(lines_.size());
  for (const auto& [shape, lines] : lines_) shapes.push_back(shape);
  return shapes;
}

void Backlog::withdraw(const Ticket& head) {
  const auto queue = candidates_.find(head.queue);
  queue->second.erase(head);
  if (queue->second.empty()) candidates_.erase(queue);
}

}  // namespace allot

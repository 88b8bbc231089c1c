#include "core/sizing/layout.hpp"

#include <algorithm>
#include <array>

namespace allot {

void Layouts::add(const Berths& berths) {
  std::array<std::uint16_t, all_slices + 1> known{};  // by what is taken: an index into the cuts
  const std::size_t end = cuts_.size();
  for (std::size_t before = first_; before < end; ++before) {
    for (const Berth& berth : berths) {
      if ((cuts_[before].taken & berth.taken) != 0) continue;
      const Cut next{cuts_[before].taken | berth.taken, cuts_[before].worth + berth.worth, before,
                     berth};
      std::uint16_t& place = known[next.taken];
      if (place == 0) {
        place = static_cast<std::uint16_t>(cuts_.size());
        cuts_.push_back(next);
      } else if (next.worth > cuts_[place].worth) {
        cuts_[place] = next;
      }
    }
  }
  first_ = end;
}

// Among equals, the first half is best left free, since only it takes a 4g, and then whole pairs.
double Layouts::room_worth(Slices taken) const {
  constexpr double tie = 1e-5;
  int room = (taken & 0x0FU) == 0 ? 4 : 0;
  room += (taken & 0xF0U) == 0 ? 3 : 0;
  for (const Slices pair : {0x03U, 0x0CU, 0x30U}) room += (taken & pair) == 0 ? 1 : 0;
  return room * tie - (taken == 0 ? 0 : rent_);
}

std::optional<Layouts::Best> Layouts::best() const {
  static const Berths nobody{Berth{}};
  return best_with(nobody);
}

std::optional<Layouts::Best> Layouts::best_with(const Berths& newcomer) const {
  std::optional<Best> best;
  for (std::size_t index = first_; index < cuts_.size(); ++index) {
    const Cut& cut = cuts_[index];
    for (const Berth& berth : newcomer) {
      if ((cut.taken & berth.taken) != 0) continue;
      const double worth = cut.worth + berth.worth + room_worth(cut.taken | berth.taken);
      if (!best || worth > best->worth) best = {worth, index, &berth};
    }
  }
  return best;
}

Berths Layouts::berths_of(const Best& best) const {
  Berths berths;
  for (std::size_t index = best.cut; index != 0; index = cuts_[index].before)
    berths.push_back(cuts_[index].berth);
  std::ranges::reverse(berths);
  return berths;
}

}  // namespace allot

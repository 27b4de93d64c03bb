#include "sim/check/ordering.hpp"

#include <algorithm>
#include <limits>

namespace etsim::sim::check {

void Ordering::synchronise(const Event& event) {
  const uint16_t hart = event.site.hart;
  const auto partner = static_cast<unsigned>(event.operand);
  switch (event.type) {
    case Event::credit_sent: credits_[{partner, event.number}].push_back({event.site, event.cycle}); break;
    case Event::credit_taken: {
      std::deque<Signal>& sent = credits_[{hart, event.number}];
      if (sent.empty()) break;
      link({sent.front().site.hart, sent.front().cycle}, {hart, event.cycle});
      sent.pop_front();
      break;
    }
    case Event::message_sent:
      messages_[{hart, partner}][0].push_back(event.cycle);
      match_message({hart, partner});
      break;
    case Event::message_received:
      messages_[{partner, hart}][1].push_back(event.cycle);
      match_message({partner, hart});
      break;
    default: arrive(event);
  }
}

// Only the hart that comes last learns anything from a barrier.
void Ordering::arrive(const Event& event) {
  std::vector<Event>& round = barriers_[{shire_of(event.site.hart), event.number}];
  if (round.size() < event.operand) return round.push_back(event);
  for (const Event& earlier : round) link({earlier.site.hart, earlier.cycle}, {event.site.hart, event.cycle});
  round.clear();
}

void Ordering::match_message(Pair sender_and_receiver) {
  auto& [sends, receives] = messages_[sender_and_receiver];
  if (sends.empty() || receives.empty()) return;
  link({static_cast<uint16_t>(sender_and_receiver.first), sends.front()},
       {static_cast<uint16_t>(sender_and_receiver.second), receives.front()});
  sends.pop_front();
  receives.pop_front();
}

void Ordering::link(Moment from, Moment to) {
  Moment& last = last_heard_[to.hart];
  if (from.hart == to.hart || (last.hart == from.hart && last.cycle >= from.cycle)) return;
  last = from;
  links_.push_back({from, {to.hart, std::max(from.cycle, to.cycle)}});
}

void Ordering::close() {
  std::ranges::stable_sort(links_, {}, [](const Link& link) { return link.to.cycle; });
}

bool Ordering::precedes(Moment earlier, Moment later) const {
  if (earlier.hart == later.hart) return earlier.cycle <= later.cycle;
  std::array<uint32_t, kHarts> knows_from;
  knows_from.fill(std::numeric_limits<uint32_t>::max());
  knows_from[earlier.hart] = earlier.cycle;
  auto link = std::ranges::lower_bound(links_, earlier.cycle, {}, [](const Link& l) { return l.to.cycle; });
  for (; link != links_.end() && link->to.cycle <= later.cycle; ++link) {
    if (knows_from[link->from.hart] > link->from.cycle) continue;
    if (link->to.hart == later.hart) return true;
    knows_from[link->to.hart] = std::min(knows_from[link->to.hart], link->to.cycle);
  }
  return false;
}

std::optional<soc::Site> Ordering::unanswered_sender(unsigned hart, unsigned counter) const {
  const auto sent = credits_.find({hart, counter});
  if (sent == credits_.end() || sent->second.empty()) return std::nullopt;
  return sent->second.back().site;
}

std::span<const Event> Ordering::arrivals(unsigned shire, unsigned barrier) const {
  const auto round = barriers_.find({shire, barrier});
  return round == barriers_.end() ? std::span<const Event>{} : round->second;
}

}  // namespace etsim::sim::check

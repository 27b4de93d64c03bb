#include "sim/check/ordering.hpp"

#include <algorithm>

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

void Ordering::sort() {
  std::ranges::stable_sort(links_, {}, [](const Link& link) { return link.to.cycle; });
}

void Ordering::prune(uint32_t horizon, std::vector<Moment> moments) {
  const auto recent =
      std::ranges::lower_bound(links_, horizon, {}, [](const Link& link) { return link.to.cycle; });
  const auto has_news = links_with_news({links_.begin(), recent}, std::move(moments));
  if (!has_news) return;
  auto kept = links_.begin();
  for (size_t i = 0; i < has_news->size(); ++i) {
    if ((*has_news)[i]) *kept++ = links_[i];
  }
  links_.erase(kept, recent);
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

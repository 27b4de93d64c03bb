// Who had heard from whom: the credits, barriers, messages and values that order one hart's work after
// another's.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sim/check/event.hpp"
#include "sim/check/hazard.hpp"
#include "sim/check/precedence.hpp"

namespace etsim::sim::check {

// Links are only collected here; `Precedence` follows them.
class Ordering {
 public:
  // For the events from `credit_sent` to `message_received`.
  void synchronise(const Event& event);
  void link(Moment from, Moment to);

  // Call it before following the links.
  void sort();
  std::span<const Link> links() const { return links_; }
  // Of the sorted links that end before `horizon`, keeps those that a question about these moments may need.
  void prune(uint32_t horizon, std::vector<Moment> moments);

  // The last instruction that sent a credit which was never taken.
  std::optional<soc::Site> unanswered_sender(unsigned hart, unsigned counter) const;
  // The arrivals of the round that is still open.
  std::span<const Event> arrivals(unsigned shire, unsigned barrier) const;

 private:
  struct Signal {
    soc::Site site;
    uint32_t cycle;
  };
  using Pair = std::pair<unsigned, unsigned>;

  void arrive(const Event& event);
  void match_message(Pair sender_and_receiver);

  std::vector<Link> links_;
  std::vector<Moment> last_heard_ = std::vector<Moment>(kHarts, {kHarts, 0});
  std::map<Pair, std::deque<Signal>> credits_;                    // by receiver and counter
  std::map<Pair, std::vector<Event>> barriers_;                   // by shire and number
  std::map<Pair, std::array<std::deque<uint32_t>, 2>> messages_;  // the cycles of sends and of receives
};

}  // namespace etsim::sim::check

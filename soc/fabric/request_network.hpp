// The way of a request from a bank of its own shire to a bank of its home, through finite buffers.
//
// It leaves its bank in order, for the port and the lane of the home's bank. A request that finds the next
// buffer full holds up all behind it, so a busy home slows whoever shares a link with its callers.
#pragma once

#include <array>
#include <boost/container/static_vector.hpp>
#include <functional>
#include <vector>

#include "soc/fabric/links.hpp"
#include "soc/fabric/message.hpp"

namespace etsim::soc {

class RequestNetwork {
 public:
  // `waited` is what the request lost on its way.
  using Delivery = std::function<void(Packet& packet, unsigned home, Cycle arrival, Cycle waited)>;

  RequestNetwork(const Config& config, Links& links, Delivery deliver);

  void reset();

  // Neither may lie before the end of the last `run_until`.
  void send(const Message& request, unsigned source);
  // The reply makes room at the home as it leaves.
  void note_reply(const Message& reply, unsigned home);

  void run_until(Cycle end) {
    if (events_ != 0) run_events(end);
    now_ = std::max(now_, end);
  }
  Cycle next_time() const;

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};
  static constexpr unsigned kSlots = 512;

  struct Request {
    Packet* packet;
    const Links::Path* path;
    Tick ready;  // to leave the buffer that it is in
    Cycle departure;
    uint32_t next;
    uint8_t source;
    uint8_t home;
    uint8_t lane;
    uint8_t data_bytes;
    uint8_t moves;  // the first takes it to the port, and the last to the home
  };

  // A home's requests have left the network, and only take its room.
  struct Buffer {
    uint32_t head = kNone;
    uint32_t tail = kNone;
    uint32_t room = 0;
    Tick input_free_at = 0;
    boost::container::static_vector<uint16_t, 5> held_up;  // the buffers whose heads wait for room
  };

  // For a home, a reply leaves. For any other buffer, its head is ready.
  struct Event {
    Cycle time;
    uint16_t buffer;
  };

  void run_events(Cycle end);
  void schedule(unsigned buffer, Cycle time);
  void push(unsigned buffer, uint32_t request);
  void offer_head(unsigned from);
  void move_head(unsigned from, unsigned to);
  void make_room(unsigned buffer);

  const Config& config_;
  Links& links_;
  Delivery deliver_;
  Cycle now_ = 0;
  uint32_t events_ = 0;
  uint32_t unused_ = kNone;
  std::vector<Request> requests_;
  std::vector<Buffer> buffers_;
  std::array<std::vector<Event>, kSlots> wheel_;
};

}  // namespace etsim::soc

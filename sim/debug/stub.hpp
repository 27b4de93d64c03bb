// Answers GDB for one launch. A hart is the thread with its number plus one. Nothing can be written.
#pragma once

#include "sim/debug/packets.hpp"
#include "sim/debug/run_control.hpp"

namespace etsim::sim::debug {

// Once GDB has gone, however it went, the launch runs on by itself. Its `kill` throws Killed.
class Stub final : private RunControl::Client {
 public:
  struct Killed : std::runtime_error {
    Killed() : std::runtime_error("GDB has ended the run") {}
  };

  // `displacement` is the kernel's address on the card less its link address.
  Stub(std::unique_ptr<Channel> channel, std::vector<unsigned> harts, uint64_t displacement,
       std::vector<PlannedStop> planned);

  soc::LaunchObserver& observer() { return control_; }

 private:
  void serve(const Stop& stop) override;
  bool is_interrupted() override;
  void ended(bool has_findings) override;

  void while_connected(const std::function<void()>& talk);
  void report(const Stop& stop);
  void print(std::string_view text);
  std::string answer(std::string_view packet);
  std::string answer_query(std::string_view packet);
  std::string change_point(std::string_view packet);
  std::string monitor(std::string_view hex);
  std::string thread_list() const;
  std::optional<Resumption> resumption_of(std::string_view packet) const;
  std::optional<unsigned> hart_of(std::string_view thread) const;

  std::unique_ptr<Channel> channel_;  // null once GDB has gone
  Packets packets_{*channel_};
  RunControl control_;
  uint64_t displacement_;
  std::string last_stop_;  // empty before the first, which GDB asks for
  std::string document_;   // that is being read in parts
  unsigned selected_ = 0;
};

}  // namespace etsim::sim::debug

// The part of a random program that drives the tensor unit.
#pragma once

#include <functional>
#include <string_view>

#include "tests/soc/random/memory.hpp"
#include "tests/soc/random/source.hpp"
#include "tests/soc/random/team.hpp"
#include "tests/soc/random/values.hpp"

namespace etsim::test {

// Every episode waits for all that it starts, and leaves its results where the hash will find them.
class RandomTensor {
 public:
  RandomTensor(RandomSource& source, RandomMemory& memory, RandomTeam& team)
      : source_(source), memory_(memory), team_(team) {}

  void write_episode();
  void write_row_mask();

 private:
  struct Load {
    int first_line = 0;
    int lines = 16;
    int id = 0;
    int transform = 0;
    bool masked = false;
    bool to_tenb = false;
  };

  void on_first_thread(const std::function<void()>& write_body);
  void wait(std::string_view event, int id = 0);
  Load any_load();
  void start_load(const Load& load, std::string_view base, int available_lines, bool cooperative);
  void start_load_of_values(const Load& load, Values values);
  void start_store_of_lines(int first_line, int lines);

  void write_load_and_store();
  void write_load_to_l2();
  void write_products();
  void write_quantisation();
  void write_register_store();
  void write_cooperative_store();
  void write_send_and_receive();
  void write_tree();
  void write_mistake();
  void write_with_scratchpad_off();

  RandomSource& source_;
  RandomMemory& memory_;
  RandomTeam& team_;
};

}  // namespace etsim::test

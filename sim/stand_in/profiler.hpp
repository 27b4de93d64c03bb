// The stand-in's rt::IProfiler. Its JSON is what the vendor's runtime writes with cereal.
#pragma once

#include <runtime/IProfiler.h>

#include <boost/json/object.hpp>

#include "sim/stand_in/command.hpp"

namespace etsim::sim::stand_in {

class CallProfiler final : public rt::IProfiler {
 public:
  void start(std::ostream& output, OutputType type) override;
  void stop() override;

  void note_command(const Command& command, std::string_view function);
  void note_wait(std::string_view function, uint64_t since);

 private:
  void add(std::string_view type, std::string_view name, uint64_t cycle, boost::json::array extra = {});

  std::ostream* output_ = nullptr;
  std::multimap<uint64_t, boost::json::object> events_;  // by cycle
};

}  // namespace etsim::sim::stand_in

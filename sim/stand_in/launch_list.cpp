#include "sim/stand_in/launch_list.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <utility>

#include "sim/stand_in/session.hpp"

namespace etsim::sim::stand_in {

void LaunchList::start(std::ostream& output, OutputType type) {
  Session& session = Session::get();
  const auto held = session.lock();
  if (type != OutputType::Json) session.refuse_outside_subset("IProfiler::start with OutputType::Binary");
  output_ = &output;
  first_ = session.launches().size();
}

void LaunchList::stop() {
  Session& session = Session::get();
  const auto held = session.lock();
  if (output_ == nullptr) return;
  boost::json::array list;
  for (const runtime::LaunchRecord& launch : session.launches().subspan(first_)) {
    boost::json::object entry{{"kernel", launch.kernel}, {"instructions", launch.device.instructions}};
    if (session.timed()) entry["kernel_cycles"] = launch.device.cycles;
    list.push_back(std::move(entry));
  }
  *std::exchange(output_, nullptr) << boost::json::serialize(list) << '\n';
}

}  // namespace etsim::sim::stand_in

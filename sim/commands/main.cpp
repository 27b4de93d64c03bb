// From whatever a command throws to a message and an exit status.
#include <cstdio>
#include <new>
#include <system_error>

#include "runtime/os/interruption.hpp"
#include "runtime/os/output_file.hpp"
#include "sim/commands/command_line.hpp"
#include "sim/options/options.hpp"
#include "sim/text/terminal.hpp"

namespace etsim::sim {
namespace {

void complain(const char* message) {
  std::fprintf(stderr, "%s %s\n", coloured(stderr, Colour::red, "etsim:").c_str(), message);
}

}  // namespace
}  // namespace etsim::sim

int main(int argc, char** argv) {
  etsim::runtime::clear_up_on_interruption();
  try {
    const int status = etsim::sim::dispatch(argc, argv);
    etsim::runtime::print_whole("");  // a report that was cut short must not pass for a success
    return status;
  } catch (const std::bad_alloc&) {
    etsim::sim::complain(
        "the host is out of memory; fewer --layers take less, and so does a run without --check");
  } catch (const std::system_error& error) {
    etsim::sim::complain(
        error.code() == std::errc::resource_unavailable_try_again
            ? "the host cannot start another thread or process; lower --threads, or raise its limits"
            : error.what());
  } catch (const std::exception& error) {
    etsim::sim::complain(error.what());
  }
  return etsim::sim::kBadInput;
}

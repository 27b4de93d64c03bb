#include "sim/result/provenance.hpp"

#include <boost/json/array.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <sstream>

#include "runtime/os/files.hpp"
#include "runtime/os/hash.hpp"
#include "sim/options/configuration.hpp"
#include "sim/result/build_info.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {
namespace json = boost::json;

json::object revision_json(std::string_view commit, std::string_view uncommitted_tree,
                           std::string_view stack) {
  const auto id = [](std::string_view text) { return text.empty() ? json::value() : json::value(text); };
  json::array commits;
  std::istringstream lines{std::string(stack)};
  for (std::string member, subject; lines >> member; subject.clear()) {
    lines.ignore();
    std::getline(lines, subject);
    commits.push_back(json::object{{"commit", member}, {"subject", printable(subject)}});
  }
  return {{"commit", id(commit)}, {"uncommitted_tree", id(uncommitted_tree)}, {"stack", commits}};
}

json::object provenance(const soc::Config& config) {
  json::object fields = revision_json(kBuildInfo.commit, kBuildInfo.uncommitted_tree, kBuildInfo.stack);
  fields["compiler"] = kBuildInfo.compiler;
  fields["kernel_compiler"] = kBuildInfo.kernel_compiler;
  fields["simulator_sha256"] = kBuildInfo.simulator_sha256;
  fields["program_sha256"] = runtime::sha256(runtime::MappedFile("/proc/self/exe").bytes());
  fields["config_sha256"] = runtime::sha256(json::serialize(to_json(config)));
  return fields;
}

}  // namespace etsim::sim

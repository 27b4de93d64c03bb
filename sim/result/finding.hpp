// Something that went wrong, whether the chip, the checker, validation or a comparison found it.
#pragma once

#include <boost/json/object.hpp>
#include <optional>
#include <string>
#include <vector>

#include "runtime/code_map.hpp"
#include "runtime/launch/launch_record.hpp"
#include "sim/result/result_fields.hpp"

namespace etsim::sim {

// Text that is not known is empty.
struct Finding {
  struct Party {
    uint64_t hart = 0;
    std::string pc;  // as linked
    std::string source;
    std::string function = {};              // the innermost, inlined or not
    std::vector<std::string> callers = {};  // as in runtime::CodePlace

    std::string lines() const { return runtime::with_callers(source, callers); }
    std::string position() const { return "at " + pc + (source.empty() ? "" : " (" + lines() + ")"); }
  };

  std::string kind;
  std::string kernel = {};
  std::string launch = {};   // the first that had it
  std::string message = {};  // its clauses are lines, until it is stored
  std::optional<Party> party = {};
  uint64_t harts = 1;

  std::string missing = {};  // the cure. Only findings that have one let a run go on

  // The checker's.
  std::optional<Party> other = {};
  std::string address = {};
  std::string place = {};  // the tensor or symbol at that address
  int64_t offset = 0;
  uint64_t launches = 0;
  bool is_note = false;
};

Finding::Party party_at(unsigned hart, uint64_t link_address, const runtime::CodeMap& code);

// The chip's, or else a wrong result.
std::vector<Finding> findings_of(const runtime::LaunchRecord& record);

std::string describe(const Finding& finding);
boost::json::object to_json(const Finding& finding);
Finding read_finding(const workloads::JsonField& field);

}  // namespace etsim::sim

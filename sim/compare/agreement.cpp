#include "sim/compare/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/reference/likeness.hpp"

namespace etsim::sim {
namespace {

using workloads::Value;

// The sides run apart, so a difference in rounding is carried along, and grows. A value may differ by this
// many times what its inputs did. A wrong kernel shows at its first launch, where that is still little.
constexpr double kGrowthOfDrift = 100;
constexpr double kGrowthInAttention = 1e4;  // by the square of its scores
constexpr double kMostDrift = 1e-3;
constexpr double kMostCoarseDrift = 0.1;
constexpr double kDriftInAChain = 1e-4;
constexpr double kDriftOfTheCpu = 1e-5;  // it rounds activations to 8 bits

class ValueWalk {
 public:
  ValueWalk(const Result& base, const Result& head, bool allow_lower_precision)
      : base_(base.values->list),
        head_(head.values->list),
        base_launches_(base.launches),
        launches_(head.launches),
        partners_(head_.size()),
        base_partners_(base_.size()),
        drifts_(head_.size(), base.cpu_fallbacks == head.cpu_fallbacks ? 0 : kDriftOfTheCpu),
        least_(allow_lower_precision ? runtime::kLowerPrecisionNmse : runtime::kLikeNmse),
        most_(allow_lower_precision ? kMostCoarseDrift : kMostDrift) {
    pair_by([](const Value& value) {
      return fmt::format("{} {} {}", static_cast<int>(value.kind), value.identity, value.type);
    });
    if (base.cpu_fallbacks != head.cpu_fallbacks) {
      // The CPU of one side has computed what the card of the other has.
      pair_by([](const Value& value) {
        return value.kind == Value::Kind::read || value.name.empty() ? "" : value.name + ' ' + value.type;
      });
    } else if (base.cpu_fallbacks.empty()) {
      pair_by([](const Value& value) { return value.kind == Value::Kind::read ? "read" : ""; });
    }
  }

  Agreement walk() {
    std::set<size_t> unconfirmed;
    for (size_t i = 0; i < head_.size(); ++i) {
      const Value& value = head_[i];
      if (const std::string problem = compare(i); !problem.empty()) return fail(value, problem);
      if (value.kind == Value::Kind::computed)
        (partners_[i] ? found_.confirmed : unconfirmed).insert(value.launch);
      if (value.kind == Value::Kind::read && partners_[i]) found_.read_back_up_to = value.launch;
    }
    for (const size_t launch : unconfirmed) found_.confirmed.erase(launch);
    require_the_last_values();
    return found_;
  }

 private:
  // In order, where both sides have as many with that key and size.
  template <class Key>
  void pair_by(Key key) {
    std::map<std::pair<std::string, size_t>, std::pair<std::vector<size_t>, std::vector<size_t>>> places;
    for (size_t i = 0; i < base_.size(); ++i) {
      if (!base_partners_[i]) places[{key(base_[i]), base_[i].contents.size()}].first.push_back(i);
    }
    for (size_t i = 0; i < head_.size(); ++i) {
      if (!partners_[i]) places[{key(head_[i]), head_[i].contents.size()}].second.push_back(i);
    }
    for (const auto& [both, sides] : places) {
      const auto& [in_base, in_head] = sides;
      for (size_t i = 0; !both.first.empty() && in_base.size() == in_head.size() && i < in_base.size(); ++i) {
        partners_[in_head[i]] = in_base[i];
        base_partners_[in_base[i]] = in_head[i];
      }
    }
  }

  static std::string title_of(const Value& value) {
    return !value.name.empty()                ? fmt::format("'{}'", value.name)
           : value.kind == Value::Kind::given ? "a copy of " + value.identity
           : value.kind == Value::Kind::read  ? fmt::format("a read-back of {} bytes", value.contents.size())
                                              : "what it wrote";
  }

  // What the host has validated on both sides may hold attention too, and is right for its own inputs.
  double growth_in(const Value& value, const Value& other) const {
    const auto is_validated = [](const Value& of, const std::vector<Result::Launch>& launches) {
      return of.kind == Value::Kind::computed && of.launch < launches.size() &&
             launches[of.launch].evidence == "reference";
    };
    const auto has = [&](const char* op) { return value.identity.find(op) != std::string::npos; };
    const bool may_attend = has("= SOFT_MAX") || has("= FLASH_ATTN_EXT") ||
                            (is_validated(value, launches_) && is_validated(other, base_launches_));
    return may_attend ? kGrowthInAttention : kGrowthOfDrift;
  }

  // Returns how a value that the card has computed differs.
  std::string compare(size_t index) {
    const Value& value = head_[index];
    double& drift = drifts_[index];
    if (value.inputs) {
      for (const size_t input : *value.inputs) drift = std::max(drift, drifts_[input]);
    }
    const double before = value.inputs ? drift : std::max(drift, largest_drift_);
    const bool is_input = value.kind == Value::Kind::given;
    if (!is_input) drift = before;
    if (!partners_[index]) {
      if (is_input && value.name.empty() && !found_.different_input) found_.different_input = title_of(value);
      return "";
    }
    const Value& other = base_[*partners_[index]];
    double limit =
        std::clamp(growth_in(value, other) * before + 16 * (value.error + other.error), least_, most_);
    if (value.ends_chain || other.ends_chain) limit = std::max(limit, kDriftInAChain);
    if (is_input && before > 0) limit = most_;  // the CPU may have computed it from what it read back
    const runtime::Comparison found =
        runtime::compare_alike(value.type == other.type ? value.type : "", value.row_length, other.contents,
                               value.contents, limit, "the base");
    if (is_input && (found.mismatch || value.sha256 != other.sha256 || (before == 0 && found.nmse > 0))) {
      if (!found_.different_input) found_.different_input = title_of(value);
      return "";
    }
    // It may all lie in a few elements, as when one of them was rounded the other way.
    drift = std::max({drift, found.nmse, std::pow(found.worst_element / runtime::kElementDeviations, 2)});
    largest_drift_ = std::max(largest_drift_, drift);
    return found.mismatch ? found.mismatch->problem : "";
  }

  Agreement fail(const Value& value, const std::string& problem) {
    Finding finding{"different-result"};
    if (value.kind == Value::Kind::computed && value.launch < launches_.size()) {
      finding.kernel = launches_[value.launch].kernel;
      finding.launch = launches_[value.launch].name;
    }
    const char* const how =
        value.kind == Value::Kind::read && !value.name.empty() ? ", as it was read back," : "";
    if (found_.different_input) {
      finding.kind = "different-inputs";
      finding.message = fmt::format(
          "the sides' inputs differ, first in {}, so {}{} differs too and proves nothing; give both the same "
          "inputs and seed",
          *found_.different_input, title_of(value), how);
      found_.unproven = finding;
    } else {
      finding.message =
          fmt::format("{}{} is the first that differs from the base's: {}", title_of(value), how, problem);
      found_.wrong = finding;
    }
    return found_;
  }

  // Else a head could pass by leaving out the end of its work.
  void require_the_last_values() {
    const auto goes_on_in_head = [&](size_t index) {
      return base_partners_[index] && std::ranges::any_of(head_, [&](const Value& value) {
               return value.kind == Value::Kind::computed && value.inputs &&
                      std::ranges::count(*value.inputs, *base_partners_[index]) != 0;
             });
    };
    bool has_read = false;
    for (size_t i = base_.size(); i-- > 0;) {
      const Value& value = base_[i];
      const bool is_read = value.kind == Value::Kind::read;
      if (value.kind == Value::Kind::given || (!is_read && value.contents.empty())) continue;
      if (!is_read && has_read) return;
      if (!base_partners_[i] && !(is_read && value.inputs && goes_on_in_head(value.inputs->front()))) {
        found_.unproven = {
            found_.different_input ? "different-inputs" : "missing-result", "", "",
            fmt::format(
                "the base ends with {}, which the head has not {} as often{}",
                value.name.empty() && !is_read ? "a launch's bytes" : title_of(value),
                is_read ? "read back" : "computed",
                found_.different_input ? "; their inputs differ, first in " + *found_.different_input : "")};
        return;
      }
      if (!is_read) return;
      has_read = true;
    }
  }

  const std::vector<Value>& base_;
  const std::vector<Value>& head_;
  const std::vector<Result::Launch>& base_launches_;
  const std::vector<Result::Launch>& launches_;
  std::vector<std::optional<size_t>> partners_;  // in the base, of each of the head's
  std::vector<std::optional<size_t>> base_partners_;
  std::vector<double> drifts_;  // the NMSE that each of the head's carries
  double largest_drift_ = 0;
  double least_;
  double most_;
  Agreement found_;
};

}  // namespace

const Agreement& agreement_of(const Result& base, const Result& head, bool allow_lower_precision) {
  // The verdict is asked for many times, and the values may take gigabytes.
  static std::map<std::string, Agreement> known{{"", {}}};
  if (!base.values || !head.values || base.wrong || head.wrong) return known.at("");
  const std::string key =
      fmt::format("{}/{}/{}", base.values->sha256, head.values->sha256, allow_lower_precision);
  if (!known.contains(key)) known.emplace(key, ValueWalk(base, head, allow_lower_precision).walk());
  return known.at(key);
}

boost::json::object count_evidence(const Result& head, const Agreement& agreement) {
  boost::json::object counts{{"reference", 0}, {"recording", 0}, {"base", 0}, {"read_back", 0}, {"none", 0}};
  for (size_t i = 0; i < head.launches.size(); ++i) {
    const std::string& own = head.launches[i].evidence;
    ++counts[own == "reference" || own == "recording" ? own
             : agreement.confirmed.contains(i)        ? "base"
             : i < agreement.read_back_up_to          ? "read_back"
                                                      : "none"]
          .as_int64();
  }
  return counts;
}

std::optional<Finding> work_off_the_card(const Result& base, const Result& head, const Agreement& agreement) {
  if (base.wrong || head.wrong) return std::nullopt;
  std::map<std::string, int64_t> lost;
  std::set<std::string> without_tensors;
  for (const auto& [side, step] : {std::pair{&base, 1}, {&head, -1}}) {
    for (const Result::Launch& launch : side->launches) {
      for (const std::string& node : launch.nodes) lost[node] += step;
      if (launch.nodes.empty()) lost[*without_tensors.insert(launch.kernel).first] += step;
    }
  }
  std::vector<std::string> added;
  std::ranges::copy_if(head.cpu_fallbacks, std::back_inserter(added), [&](const std::string& fallback) {
    return std::ranges::count(base.cpu_fallbacks, fallback) == 0;
  });
  for (const auto& [name, count] : lost) {
    const bool has_other_inputs = agreement.different_input && without_tensors.contains(name);
    if (count <= 0 || (added.empty() && head.bytes_read_back <= base.bytes_read_back && !has_other_inputs))
      continue;
    return Finding{
        "off-card", "", "",
        fmt::format(
            "the card no longer computes '{}', and {}. The CPU's time is not simulated, so this is no gain",
            name,
            !added.empty()     ? fmt::format("the CPU now computes {}", fmt::join(added, "; "))
            : has_other_inputs ? "the host copies other bytes in"
                               : "the host reads more back")};
  }
  return std::nullopt;
}

}  // namespace etsim::sim

#include "sim/batch/cached_runs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "sim/result/result.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

// The run's own entry for one of a result's `kernel_files`; null for a built-in kernel.
const json::value* own_file(const Run& run, const json::value& listed) {
  if (!run.kernel_files || listed.at("origin") == "built in") return nullptr;
  return run.kernel_files->if_contains(listed.at("name").as_string());
}

}  // namespace

void CachedRuns::complete(std::span<Run> runs) {
  simulate_missing(runs);
  // Lines that moved are shown, and none do between runs that all load the same bytes.
  std::set<std::string> loaded;
  for (const Run& run : runs) {
    if (!run.kernel_files) continue;
    std::string hashes;
    for (const auto& [name, file] : *run.kernel_files) hashes += json::serialize(file.at("loaded_sha256"));
    loaded.insert(hashes);
  }
  const bool shows_lines = keeps_profiles_ || loaded.size() > 1;
  for (Run& run : runs) {
    if (!run.kernel_files || failure(run) || !quotes_other_names(run, shows_lines)) continue;
    std::vector<std::string> facts{run.key};
    for (const auto& [name, file] : *run.kernel_files)
      facts.push_back(json::serialize(file.at("names_sha256")));
    run.key = key_of(facts);
  }
  simulate_missing(runs);
  for (const Run& run : runs) show_prints(run);
}

// Runs that differ only in their placement print the same.
void CachedRuns::show_prints(const Run& run) {
  if (failure(run)) return;
  const json::object result = read_document(cache_.result(run.key)).as_object();
  if (!result.contains("printed")) return;
  std::multiset<std::string> lines;
  for (const json::value& line : result.at("printed").as_array()) lines.emplace(line.as_string());
  if (!shown_prints_.insert(std::move(lines)).second) return;
  for (const json::value& line : result.at("printed").as_array())
    fmt::print(stderr, "Printed: {}\n", printable(line.as_string()));
}

void CachedRuns::simulate_missing(std::span<const Run> runs) {
  std::vector<Run> missing;
  for (const Run& run : runs) {
    if (!keys_.insert(run.key).second) continue;
    if (afresh_) std::filesystem::remove(cache_.result(run.key));
    if (!is_cached(cache_, run.key)) missing.push_back(run);
  }
  attempted_ += missing.size();
  failures_.merge(simulate_(missing));
}

bool CachedRuns::quotes_other_names(const Run& run, bool shows_lines) const {
  const json::object result = read_document(cache_.result(run.key)).as_object();
  const auto has_any = [&](const char* key) {
    return result.contains(key) && !result.at(key).as_array().empty();
  };
  const bool quotes = has_any("findings") || has_any("notes") || (shows_lines && result.contains("profile"));
  return quotes && std::ranges::any_of(result.at("kernel_files").as_array(), [&](const json::value& listed) {
           const json::value* own = own_file(run, listed);
           return own != nullptr && own->at("names_sha256") != listed.at("names_sha256");
         });
}

std::optional<std::string> CachedRuns::failure(const Run& run) const {
  const auto found = failures_.find(run.key);
  return found != failures_.end() ? std::optional(found->second) : std::nullopt;
}

json::value CachedRuns::result(const Run& run) const {
  json::value result = read_document(cache_.result(run.key));
  if (!run.kernel_files) return result;
  for (json::value& listed : result.at("kernel_files").as_array()) {
    if (const json::value* own = own_file(run, listed)) listed = *own;
  }
  return result;
}

void CachedRuns::print_counts(size_t programs) const {
  fmt::print(stderr, "Runs: {} simulated, {} from the cache{}\n", attempted_ + programs - failures_.size(),
             keys_.size() - attempted_,
             failures_.empty() ? "" : fmt::format(", {} failed", failures_.size()));
}

}  // namespace etsim::sim

#include "soc/untimed/shire_view.hpp"

#include <algorithm>

#include "soc/isa/access.hpp"
#include "soc/support/prefetch.hpp"

namespace etsim::soc::untimed {

const Line& ShireView::read(uint64_t address) {
  if (const Line* line = recent(address)) return *line;
  const uint64_t key = line_of(address);
  if (is_foreign(address)) return memory_.line(canonical(key, shire_));
  const Line* line = &memory_.line(canonical(key, shire_));
  if (const auto found = by_address_.empty() ? by_address_.end() : by_address_.find(key);
      found != by_address_.end()) {
    line = &found->second->data;
  } else if (!in_scratchpad(key)) {
    traffic_.push_back(key);
    prefetch_bytes(line + 4);
  }
  lookups_[slot_of(key)] = {key, line};
  return *line;
}

Line& ShireView::write(uint64_t address, uint64_t bytes) {
  const uint64_t key = line_of(address);
  if (is_own_stack(key) && !written_stack_[stack_line(key)]) {
    written_stack_.set(stack_line(key));
    traffic_.push_back(key | 1);
  }
  if (in_scratchpad(key) || in_stacks(key)) return memory_.line(canonical(key, shire_));
  const auto [found, is_new] = by_address_.try_emplace(key);
  if (is_new) {
    found->second = &private_lines_.emplace_back(PrivateLine{memory_.line(key), 0});
    lookups_[slot_of(key)] = {key, &found->second->data};
    lowest_held_ = std::min(lowest_held_, key);
    highest_held_ = std::max(highest_held_, key);
  }
  found->second->written |= bytes;
  return found->second->data;
}

void ShireView::write_back(uint64_t key, const PrivateLine& line) {
  memory_.use_line(key, [&](Line& home) { isa::copy_bytes(home.at(0), line.data.at(0), line.written); });
  traffic_.push_back(key | 1);
}

void ShireView::publish(uint64_t address) {
  const uint64_t key = line_of(address);
  const auto found = by_address_.find(key);
  if (found == by_address_.end()) return;
  write_back(key, *found->second);
  by_address_.erase(found);
  lookups_[slot_of(key)].address = kNoLine;
}

void ShireView::publish_all() {
  if (private_lines_.empty()) return;
  const size_t first = traffic_.size();
  for (const auto& [key, line] : by_address_) write_back(key, *line);
  std::sort(traffic_.begin() + static_cast<ptrdiff_t>(first),
            traffic_.end());  // a hash's order is not portable
  by_address_.clear();
  private_lines_.clear();
  forget_lookups();
}

}  // namespace etsim::soc::untimed

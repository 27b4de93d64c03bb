#include "sim/check/shadow_memory.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "soc/arch/kernel_abi.hpp"

namespace etsim::sim::check {
namespace {

using soc::Copy;

template <class Visit>
void for_each_byte(uint64_t bytes, Visit visit) {
  for (; bytes != 0; bytes &= bytes - 1) visit(std::countr_zero(bytes));
}

template <class Test>
uint64_t bytes_where(uint64_t bytes, Test test) {
  uint64_t chosen = 0;
  for_each_byte(bytes, [&](unsigned byte) { chosen |= uint64_t{test(byte)} << byte; });
  return chosen;
}

Access access_of(const Event& event) { return {event.site, event.cycle}; }

}  // namespace

void ShadowMemory::apply(const Event& event, unsigned shire) {
  switch (event.type) {
    case Event::load: return load(event, shire);
    case Event::store: return store(event, shire);
    case Event::move: return move(event, shire);
    case Event::line_sent: return send_line(event);
    case Event::waited: return wait(event);
    case Event::credit_taken:
    case Event::message_received: ++harts_[event.site.hart].progress; break;
    default: signal(event);
  }
  ordering_.synchronise(event);
}

ShadowMemory::Record& ShadowMemory::record_of(uint64_t line) {
  const auto [entry, is_new] = records_.try_emplace(line);
  Record& record = entry->second;
  if (is_new) {
    written_.insert(line);
    record.initialised = layout_.initialised_bytes(line);
    if (const auto earlier = scratchpads_.find(line); earlier != scratchpads_.end())
      record.initialised |= earlier->second;
  }
  return record;
}

// A copy that was last seen with another line was filled before this one's first write.
ShadowMemory::Shadow& ShadowMemory::shadow_of(Record& record, uint64_t line, Copy copy, unsigned shire) {
  if (copy.place == Copy::home) return record.home;
  Shadow& shadow = copy.place == Copy::coalescing_buffer ? coalescing_[{shire, line}] : copies_[copy.storage];
  if (shadow.line != line) shadow = {.line = line};
  return shadow;
}

// A float that differs only in its upper bytes is still named by its start.
unsigned ShadowMemory::first_byte_of_write(const Record& record, uint64_t accessed, uint64_t wrong) {
  const WriteId write = record.latest[std::countr_zero(wrong)];
  return std::countr_zero(bytes_where(accessed, [&](unsigned byte) { return record.latest[byte] == write; }));
}

void ShadowMemory::load(const Event& event, unsigned shire) {
  const auto found = records_.find(event.line);
  if (found == records_.end() && (event.operand & ~layout_.initialised_bytes(event.line)) == 0) return;
  Record& record = found != records_.end() ? found->second : record_of(event.line);
  check_sending(event, record);
  if ((event.operand & record.written) == 0) return check_initialised(event, record);

  const Shadow& shadow = shadow_of(record, event.line, event.copy, shire);
  uint64_t stale = 0;
  WriteId previous = 0;
  for_each_byte(event.operand & record.written, [&](unsigned byte) {
    const WriteId seen = shadow.tags[byte];
    if (seen != record.latest[byte] && event.data[byte] != record.values[byte]) stale |= uint64_t{1} << byte;
    if (seen != 0 && seen != previous) ordering_.link(writes_[seen].moment(), access_of(event).moment());
    previous = seen;
  });
  if (!record.open_reads.empty()) catch_up(event, record, shadow, stale);
  stale &= ~record.lost;  // that is reported as what it is
  if (stale != 0) suspect_stale(event, record, shadow, first_byte_of_write(record, event.operand, stale));
}

// A load that gets some written bytes is let off: the rest may be padding, or lanes that it does not use.
void ShadowMemory::check_initialised(const Event& event, Record& record) {
  const bool swaps = event.number != 0;
  if (swaps || (event.operand & record.initialised) != 0) return;
  const uint64_t address = event.line + std::countr_zero(event.operand);
  const bool repeated = std::ranges::any_of(record.uninitialised_reads, [&](size_t index) {
    const soc::Site earlier = suspects_.uninitialised_reads[index].site;
    return earlier.hart == event.site.hart && earlier.pc == event.site.pc;
  });
  if (repeated) return;
  record.uninitialised_reads.push_back(suspects_.uninitialised_reads.size());
  suspects_.uninitialised_reads.push_back({event.site, address, event.cycle});
}

void ShadowMemory::check_sending(const Event& event, const Record& record) {
  if (!record.sending) return;
  const Sending& sending = suspects_.sendings[*record.sending];
  // A hart's own L1 is up to date with what it flushes.
  const bool needs_it = sending.wait == isa::Wait::store || event.copy.place != Copy::l1;
  const bool early = sending.command.site.hart == event.site.hart
                         ? needs_it && event.cycle > sending.command.cycle && event.cycle < sending.waited_at
                         : sending.signalled_early;
  if (early)
    suspects_.early_uses.push_back(
        {access_of(event), *record.sending, event.line + std::countr_zero(event.operand)});
}

void ShadowMemory::catch_up(const Event& event, Record& record, const Shadow& shadow, uint64_t stale) {
  for (auto [entry, end] = record.open_reads.equal_range(event.site.hart); entry != end;) {
    const OpenRead& open = entry->second;
    StaleRead& suspect = suspects_.stale_reads[open.suspect];
    const unsigned byte = suspect.address % soc::kLineBytes;
    if (!isa::bit(event.operand, byte) || (stale != 0 && shadow.tags[byte] < open.missed)) {
      ++entry;
      continue;
    }
    suspect.caught_up = true;
    suspect.polled =
        suspect.read.site.pc == event.site.pc && open.progress == harts_[event.site.hart].progress;
    entry = record.open_reads.erase(entry);
  }
}

void ShadowMemory::suspect_stale(const Event& event, Record& record, const Shadow& shadow, unsigned byte) {
  const Write& write = writes_[record.latest[byte]];
  const Place read_from = event.copy.place == Copy::in_flight ? shadow.source : event.copy.place;
  const bool through_home = shire_of(write.site.hart) != shire_of(event.site.hart) ||
                            (read_from == Copy::home && event.copy.place != Copy::in_flight) ||
                            write.origin == Copy::home ||
                            (write.origin == Copy::in_flight && write.reached > Copy::l2) ||
                            (read_from == Copy::home && write.reached == Copy::l2);
  const bool in_scratchpad = soc::in_scratchpad(event.line);
  const bool published = write.reached >= (through_home || in_scratchpad ? Copy::home : Copy::l2);
  const StaleRead suspect{.read = access_of(event),
                          .write = write,
                          .address = event.line + byte,
                          .fault = published ? StaleRead::reader : StaleRead::writer,
                          .needs_l3 = through_home && !in_scratchpad,
                          .write_bypassed = write.origin == Copy::in_flight};

  // A loop that keeps missing the write is one suspect, whose cause is what it is at the last turn.
  for (auto [entry, end] = record.open_reads.equal_range(event.site.hart); entry != end; ++entry) {
    StaleRead& earlier = suspects_.stale_reads[entry->second.suspect];
    if (earlier.read.site.pc != event.site.pc) continue;
    earlier.read = suspect.read;
    if (entry->second.missed == record.latest[byte]) earlier = suspect;
    return;
  }
  record.open_reads.emplace(event.site.hart, OpenRead{suspects_.stale_reads.size(), record.latest[byte],
                                                      harts_[event.site.hart].progress});
  suspects_.stale_reads.push_back(suspect);
}

void ShadowMemory::store(const Event& event, unsigned shire) {
  Record& record = record_of(event.line);
  Shadow& shadow = shadow_of(record, event.line, event.copy, shire);
  if (event.copy.place == Copy::in_flight) shadow = {.line = event.line, .source = Copy::in_flight};
  check_collision(event, record, shadow);
  check_seam(event, record);
  excuse(event, record);

  const WriteId id = add_write(event, record);
  for_each_byte(event.operand, [&](unsigned byte) {
    shadow.tags[byte] = record.latest[byte] = id;
    record.values[byte] = event.data[byte];
  });
  shadow.dirtied_by = id;
  record.written |= event.operand;
  record.lost &= ~event.operand;

  if (!layout_.in_stacks(event.line)) ++harts_[event.site.hart].progress;
  // A store past the L1 can be a flag, unless it is a row of the tensor store itself.
  const bool is_row = record.sending && suspects_.sendings[*record.sending].command.site.pc == event.site.pc;
  if (event.copy.place != Copy::l1 && !is_row) signal(event);
}

// Stores that meet at one place, in whichever order, lose nothing. Those to different copies do.
void ShadowMemory::check_collision(const Event& event, const Record& record, const Shadow& shadow) {
  const uint64_t unseen = bytes_where(event.operand & record.written, [&](unsigned byte) {
    const Write& earlier = writes_[record.latest[byte]];
    if (shadow.tags[byte] == record.latest[byte] || earlier.site.hart == event.site.hart) return false;
    const bool other_l2 =
        event.copy.place == Copy::l2 && shire_of(earlier.site.hart) != shire_of(event.site.hart);
    return event.copy.place == Copy::l1 || earlier.origin == Copy::l1 || other_l2;
  });
  if (unseen == 0) return;
  const uint64_t differing =
      bytes_where(unseen, [&](unsigned byte) { return event.data[byte] != record.values[byte]; });
  const unsigned byte = first_byte_of_write(record, unseen, differing != 0 ? differing : unseen);
  // Two atomics that reach the same value in two L2s have still lost an update.
  suspects_.collisions.push_back({.second = access_of(event),
                                  .first = writes_[record.latest[byte]],
                                  .address = event.line + byte,
                                  .identical = differing == 0 && event.number == 0,
                                  .in_place = layout_.region_of(event.line).in_place});
}

void ShadowMemory::check_seam(const Event& event, Record& record) {
  const unsigned hart = event.site.hart;
  const unsigned other = record.last_store.site.hart;
  record.repeated |= bytes_where(event.operand & record.written & ~record.repeated, [&](unsigned byte) {
    return writes_[record.latest[byte]].site.hart != hart;
  });
  if (other != hart) {
    const Place nearest = std::min(event.dirties, record.last_dirtied);
    const bool is_one_l1 = event.copy.serves_both_harts && event.dirties == record.last_dirtied &&
                           hart / soc::kHartsPerMinion == other / soc::kHartsPerMinion;
    const bool are_apart =
        nearest == Copy::l1 ? !is_one_l1 : nearest == Copy::l2 && shire_of(hart) != shire_of(other);
    const uint64_t others = std::exchange(record.last_stored, 0) & ~record.repeated;
    if (are_apart && others != 0)
      suspects_.seams.push_back(
          {access_of(event), record.last_store, event.line + std::bit_width(others) - 1});
  }
  record.last_store = access_of(event);
  record.last_stored |= event.operand;
  record.last_dirtied = event.dirties;
}

// Harts that store the same bytes are judged as collisions.
void ShadowMemory::excuse_repeated(std::vector<Seam>& seams) const {
  std::erase_if(seams, [&](const Seam& seam) {
    return isa::bit(records_.at(soc::line_of(seam.address)).repeated, seam.address % soc::kLineBytes);
  });
}

// Harts that repeat each other's work in place read old bytes and write old bytes back, to no effect.
void ShadowMemory::excuse(const Event& event, Record& record) {
  const auto repeats = [&](uint64_t address) {
    const auto differs = [&](unsigned byte) { return event.data[byte] != record.values[byte]; };
    return isa::bit(event.operand, address % soc::kLineBytes) &&
           bytes_where(event.operand & record.written, differs) == 0;
  };
  for (auto [entry, end] = record.open_reads.equal_range(event.site.hart); entry != end; ++entry) {
    StaleRead& suspect = suspects_.stale_reads[entry->second.suspect];
    suspect.caught_up |= repeats(suspect.address);
  }
  std::erase_if(record.overwrites, [&](size_t index) {
    Overwrite& suspect = suspects_.overwrites[index];
    suspect.repaired = shire_of(suspect.culprit.site.hart) == shire_of(event.site.hart) &&
                       shire_of(suspect.write.site.hart) != shire_of(event.site.hart) &&
                       repeats(suspect.address);
    return suspect.repaired || isa::bit(event.operand, suspect.address % soc::kLineBytes);
  });
  for (const size_t index : record.uninitialised_reads) {
    UninitialisedRead& suspect = suspects_.uninitialised_reads[index];
    suspect.written_later |=
        suspect.site.hart != event.site.hart && isa::bit(event.operand, suspect.address % soc::kLineBytes);
  }
}

// A store that replaces one which nobody can have seen or heard of takes its entry, so that a long loop over
// the same bytes needs no memory.
ShadowMemory::WriteId ShadowMemory::add_write(const Event& event, const Record& record) {
  const Write write{access_of(event), event.operand, event.copy.place, event.copy.place};
  const WriteId previous = record.latest[std::countr_zero(event.operand)];
  Write& replaced = writes_[previous];
  if (write.origin == Copy::l1 && replaced.reached == Copy::l1 && replaced.site.hart == write.site.hart &&
      replaced.bytes == write.bytes && replaced.cycle > harts_[write.site.hart].last_signal) {
    replaced.site = write.site;
    return previous;
  }
  writes_.push_back(write);
  return writes_.size() - 1;
}

void ShadowMemory::move(const Event& event, unsigned shire) {
  const auto found = records_.find(event.line);
  if (found == records_.end()) return;
  Record& record = found->second;
  const Shadow& from = shadow_of(record, event.line, event.from, shire);
  Shadow& to = shadow_of(record, event.line, event.copy, shire);
  const bool passes_on = event.from.place == Copy::in_flight || event.from.place == Copy::coalescing_buffer;
  const Place source = passes_on ? from.source : event.from.place;
  const bool outward = source <= Copy::in_flight || event.copy.place == Copy::home;
  if (outward) {
    if (event.copy.place == Copy::l2 || event.copy.place == Copy::home)
      arrive(event, record, from, to, source);
    for_each_byte(event.operand, [&](unsigned byte) {
      Place& reached = writes_[from.tags[byte]].reached;
      reached = std::max(reached, event.copy.place);
    });
  }
  if (event.operand == soc::kWholeLine) {
    to.tags = from.tags;
  } else {
    for_each_byte(event.operand, [&](unsigned byte) { to.tags[byte] = from.tags[byte]; });
  }
  to.dirtied_by = from.dirtied_by;
  to.source = source;
}

void ShadowMemory::arrive(const Event& event, Record& record, const Shadow& from, const Shadow& to,
                          Place source) {
  const uint64_t displaced = bytes_where(event.operand & record.written, [&](unsigned byte) {
    return to.tags[byte] == record.latest[byte] && from.tags[byte] != record.latest[byte];
  });
  // Stores that pass the L1 by take effect in the order of their arrival, and equal bytes undo nothing.
  const uint64_t lost = source == Copy::in_flight ? 0 : bytes_where(displaced, [&](unsigned byte) {
    return event.data[byte] != record.values[byte];
  });
  if (const uint64_t newly_lost = lost & ~record.lost; newly_lost != 0) {
    const unsigned byte = first_byte_of_write(record, event.operand, newly_lost);
    record.overwrites.push_back(suspects_.overwrites.size());
    suspects_.overwrites.push_back(
        {writes_[from.dirtied_by], writes_[record.latest[byte]], event.line + byte});
    record.lost |= lost;
  }
  if (source != Copy::in_flight) return;
  for_each_byte(displaced, [&](unsigned byte) {
    record.latest[byte] = from.tags[byte];
    record.values[byte] = event.data[byte];
  });
}

void ShadowMemory::send_line(const Event& event) {
  const auto wait = static_cast<isa::Wait>(event.number);
  if (wait != isa::Wait::store) {
    // Only a write-back of the hart's own data can keep others waiting.
    const auto found = records_.find(event.line);
    if (found == records_.end()) return;
    const auto is_own = [&](WriteId id) {
      return writes_[id].site.hart == event.site.hart && writes_[id].reached == Copy::l1;
    };
    const auto is_own_in_l2 = [&](WriteId id) {
      return writes_[id].site.hart == event.site.hart && writes_[id].reached == Copy::l2;
    };
    const Tags& latest = found->second.latest;
    const bool to_l3 = event.operand != 0;
    if (!std::ranges::any_of(latest, is_own) && !(to_l3 && std::ranges::any_of(latest, is_own_in_l2))) return;
  }
  record_of(event.line).sending = suspects_.sendings.size();
  harts_[event.site.hart].sendings.push_back(suspects_.sendings.size());
  suspects_.sendings.push_back({access_of(event), wait});
}

void ShadowMemory::wait(const Event& event) {
  std::erase_if(harts_[event.site.hart].sendings, [&](size_t index) {
    Sending& sending = suspects_.sendings[index];
    if (sending.wait != static_cast<isa::Wait>(event.number)) return false;
    sending.waited_at = event.cycle;
    return true;
  });
}

void ShadowMemory::signal(const Event& event) {
  Hart& hart = harts_[event.site.hart];
  ++hart.progress;
  hart.last_signal = event.cycle;
  // From the newest back to the first that an earlier signal has marked.
  for (size_t count = hart.sendings.size(); count > 0; --count) {
    if (std::exchange(suspects_.sendings[hart.sendings[count - 1]].signalled_early, true)) break;
  }
}

void ShadowMemory::finish(bool complete, HazardList& hazards) {
  excuse_repeated(suspects_.seams);
  suspects_.judge(ordering_, hazards);
  std::map<uint64_t, soc::Site> discarded;  // in order, so that the wording does not depend on a hash
  for (const auto& [line, record] : records_) {
    if (soc::in_scratchpad(line)) scratchpads_[line] |= record.written;
    const uint64_t in_l1 = bytes_where(
        complete ? record.written : 0,
        [&, &latest = record.latest](unsigned byte) { return writes_[latest[byte]].reached == Copy::l1; });
    if (in_l1 == 0) continue;
    const unsigned byte = std::countr_zero(in_l1);
    discarded.emplace(line + byte, writes_[record.latest[byte]].site);
  }
  for (const auto& [address, site] : discarded) {
    hazards.add({.kind = Kind::lost_write,
                 .site = site,
                 .address = address,
                 .what = "loses its store: the L1 dropped the line without writing it back",
                 .missing = "evict the L1 before changing its mode"});
  }
}

}  // namespace etsim::sim::check

#include "sim/check/suspects.hpp"

#include <fmt/core.h>

namespace etsim::sim::check {
namespace {

// Far longer than a flush takes to arrive. A hart that misses a write for this long, and never sees it, has
// not just lost a race.
constexpr uint32_t kPatienceCycles = 5000;

std::string cache_step(std::string_view operation, bool to_l3) {
  return fmt::format("fence, {} to the {}, tensor_wait 6", operation, to_l3 ? "L3" : "L2");
}

std::string missing_step(const StaleRead& suspect, bool ordered) {
  const unsigned reader = suspect.read.site.hart;
  const unsigned writer = suspect.write.site.hart;
  if (suspect.fault == StaleRead::reader) {
    return fmt::format("hart {} must evict its old copy before it reads ({}){}", reader,
                       cache_step("evict_va", suspect.needs_l3), ordered ? "" : ", or poll with an atomic");
  }
  if (suspect.write_bypassed) {
    return fmt::format(
        "hart {} must let its store arrive first (fence, or tensor_wait 8 for a tensor store), "
        "and a local store needs {} to leave the shire",
        writer, "flush_va to the L3");
  }
  return fmt::format("hart {} must flush the line after it writes ({})", writer,
                     cache_step("flush_va", suspect.needs_l3));
}

Question in_order(const Access& earlier, const Access& later) { return {earlier.moment(), later.moment()}; }

Question waited_before(const Sending& sending, const Access& read) {
  return {{sending.command.site.hart, sending.waited_at}, read.moment()};
}

std::vector<Question> questions_about(const Suspects& suspects) {
  std::vector<Question> questions;
  for (const StaleRead& each : suspects.stale_reads) questions.push_back(in_order(each.write, each.read));
  for (const Collision& each : suspects.collisions) questions.push_back(in_order(each.first, each.second));
  for (const Seam& each : suspects.seams) questions.push_back(in_order(each.first, each.second));
  for (const EarlyUse& each : suspects.early_uses) {
    const Sending& sending = suspects.sendings[each.sending];
    questions.push_back(waited_before(sending, each.read));
    questions.push_back(in_order(sending.command, each.read));
  }
  return questions;
}

// Once an instruction is known to be wrong, its other harts are counted without a search for each.
void judge_one(const StaleRead& suspect, Precedence& precedence, HazardList& hazards) {
  const auto& [read, write] = std::tie(suspect.read, suspect.write);
  if (suspect.polled || hazards.merge(Kind::stale_read, read.site, write.site.pc)) return;
  const bool ordered = precedence.holds(in_order(write, read));
  if (!ordered && (suspect.caught_up || read.cycle < write.cycle + kPatienceCycles)) return;
  const std::string_view where = suspect.fault == StaleRead::reader ? "its cache holds an older copy"
                                 : suspect.write_bypassed           ? "the new one has not arrived"
                                                          : "the new one is still in the writer's cache";
  hazards.add({.kind = Kind::stale_read,
               .site = read.site,
               .address = suspect.address,
               .what = fmt::format("reads an old value {} cycles after the write: {}",
                                   read.cycle - write.cycle, where),
               .missing = missing_step(suspect, ordered),
               .other = write.site,
               .other_role = "written by",
               .cycle = read.cycle});
}

std::string separate_or_hand_over(soc::Site one, soc::Site other) {
  const bool to_l3 = shire_of(one.hart) != shire_of(other.hart);
  return fmt::format(
      "give each hart whole 64-byte lines, use {} stores, or hand the line over: both evict "
      "({}), with a credit or barrier between them",
      to_l3 ? "global" : "local", cache_step("evict_va", to_l3));
}

void judge_one(const Overwrite& suspect, HazardList& hazards) {
  const auto& [culprit, write] = std::tie(suspect.culprit.site, suspect.write.site);
  if (suspect.repaired || hazards.merge(Kind::lost_write, write, culprit.pc)) return;
  hazards.add({.kind = Kind::lost_write,
               .site = write,
               .address = suspect.address,
               .what = "loses its store: another copy of the line is written back over it",
               .missing = culprit.hart == write.hart
                              ? "evict the line between a plain store and one that passes the cache by"
                              : separate_or_hand_over(write, culprit),
               .other = culprit,
               .other_role = "that copy was made dirty by",
               .cycle = suspect.write.cycle});
}

// Each hart has read what the other replaces, and only the caches' delay keeps them apart.
void judge_in_place(const Collision& suspect, Precedence& precedence, HazardList& hazards) {
  const auto& [first, second] = std::tie(suspect.first, suspect.second);
  if (hazards.merge(Kind::in_place_race, first.site, second.site.pc) ||
      precedence.holds(in_order(first, second))) {
    return;
  }
  hazards.add({.kind = Kind::in_place_race,
               .site = first.site,
               .address = suspect.address,
               .what =
                   "repeats another hart's work in place, in no order; that is right only while neither's "
                   "store leaves its cache before the other has read the input",
               .missing = "let one hart do it, or write the result elsewhere",
               .other = second.site,
               .other_role = "also written by"});
}

void judge_one(const Collision& suspect, Precedence& precedence, HazardList& hazards) {
  if (suspect.identical && suspect.in_place) judge_in_place(suspect, precedence, hazards);
  const Kind kind = suspect.identical ? Kind::identical_writes : Kind::lost_write;
  const auto& [first, second] = std::tie(suspect.first, suspect.second);
  if (hazards.merge(kind, first.site, second.site.pc) || precedence.holds(in_order(first, second))) return;
  hazards.add(
      {.kind = kind,
       .site = first.site,
       .address = suspect.address,
       .what = suspect.identical
                   ? "stores the same bytes as another hart, in no order; that is safe while they agree"
                   : "stores to the same bytes as another hart, in no order, so one store is lost",
       .missing = suspect.identical ? "let one hart do it"
                                    : "one owner for the bytes, global atomics, or a barrier and evicts "
                                      "between the two",
       .other = second.site,
       .other_role = "also written by",
       .cycle = first.cycle});
}

void judge_one(const Seam& suspect, Precedence& precedence, HazardList& hazards) {
  const auto& [first, second] = std::tie(suspect.first.site, suspect.second.site);
  if (first.pc != second.pc && hazards.contains(Kind::lost_write, second.pc, first.pc)) return;
  if (precedence.holds(in_order(suspect.first, suspect.second)) ||
      hazards.merge(Kind::lost_write, first, second.pc))
    return;
  hazards.add(
      {.kind = Kind::lost_write,
       .site = first,
       .address = suspect.address,
       .what = "shares a line with another hart's store, in no order; with other timing one of them is lost",
       .missing = separate_or_hand_over(first, second),
       .other = second,
       .other_role = "the line is also written by",
       .cycle = suspect.first.cycle});
}

void judge_one(const EarlyUse& suspect, const Sending& sending, Precedence& precedence, HazardList& hazards) {
  const Access& command = sending.command;
  const Access& read = suspect.read;
  if (hazards.merge(Kind::missing_wait, read.site, command.site.pc)) return;
  if (precedence.holds(waited_before(sending, read)) || !precedence.holds(in_order(command, read))) return;
  hazards.add({.kind = Kind::missing_wait,
               .site = read.site,
               .address = suspect.address,
               .what = fmt::format("reads a line whose {} may not have finished",
                                   sending.wait == isa::Wait::store ? "tensor store" : "write-back"),
               .missing = fmt::format("hart {} must do tensor_wait {} before it {}", command.site.hart,
                                      static_cast<unsigned>(sending.wait),
                                      command.site.hart == read.site.hart ? "reads" : "signals"),
               .other = command.site,
               .other_role = "sent by",
               .cycle = read.cycle});
}

void judge_one(const UninitialisedRead& suspect, HazardList& hazards) {
  const bool may_be_poll = suspect.written_later && soc::in_scratchpad(suspect.address);
  const Kind kind = may_be_poll ? Kind::early_read : Kind::uninitialised_read;
  if (hazards.merge(kind, suspect.site)) return;
  hazards.add({.kind = kind,
               .site = suspect.site,
               .address = suspect.address,
               .what = suspect.written_later ? "reads memory before another hart first writes it"
                                             : "reads memory that nothing has written",
               .missing =
                   "a store before this load, with a credit or barrier if another hart makes it; on the "
                   "card these bytes hold whatever ran before",
               .cycle = suspect.cycle});
}

}  // namespace

void Suspects::judge(const Ordering& ordering, HazardList& hazards) const {
  Precedence precedence(ordering.links(), questions_about(*this));
  for (const StaleRead& suspect : stale_reads) judge_one(suspect, precedence, hazards);
  for (const Overwrite& suspect : overwrites) judge_one(suspect, hazards);
  for (const Collision& suspect : collisions) judge_one(suspect, precedence, hazards);
  for (const Seam& suspect : seams) judge_one(suspect, precedence, hazards);
  for (const EarlyUse& suspect : early_uses)
    judge_one(suspect, sendings[suspect.sending], precedence, hazards);
  for (const UninitialisedRead& suspect : uninitialised_reads) judge_one(suspect, hazards);
}

}  // namespace etsim::sim::check
